#include "verify/expectations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "verify/compare.hpp"

namespace kp::host {
namespace {

using Failure = std::optional<std::string>;

double default_rtol(DType dtype) {
  if (!is_float(dtype)) return 0;
  if (size_of(dtype) == 2) return 2e-2;
  return dtype == DType::float32 ? 1e-4 : 1e-10;
}

Failure check_close(const Expectation& expected, const Tensor& got, const Tensor& want,
                    bool one_for_all, double fallback_rtol) {
  if (got.shape != want.shape && !one_for_all) {
    return fmt::format("its shape is {}, expected {}", kp::to_string(got.shape),
                       kp::to_string(want.shape));
  }
  const double rtol = expected.rtol.value_or(fallback_rtol);
  const Comparison comparison =
      compare(got, want, {rtol, expected.atol.value_or(rtol * largest_magnitude(want))});
  return comparison.passed() ? Failure() : comparison.summary();
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// Whole numbers stay integers, which float64 could not hold exactly.
HostTensor literal_for(const Node& value, DType dtype) {
  const auto is_whole = [](const Node* scalar) {
    return to_integer(as_number(*scalar)).has_value();
  };
  const bool exact = !is_float(dtype) && std::ranges::all_of(flatten(value).second, is_whole);
  return as_tensor(value, exact ? DType::int64 : DType::float64);
}

// `sign` is -1 for a lower bound. A bound's tolerance comes from itself, not from the other bound.
Failure check_bound(const Expectation& expected, const Tensor& got, const Number& bound, int sign) {
  const double relative = expected.rtol.value_or(default_rtol(got.dtype));
  const double slack =
      expected.atol.value_or(0) + (std::isfinite(bound.real) ? relative * std::abs(bound.real) : 0);
  const long double limit =
      (bound.is_integer ? static_cast<long double>(bound.integer) : bound.real) + sign * slack;
  return visit(got.dtype, [&]<class T>(T) -> Failure {
    for (Int64 i = 0, size = got.size(); i < size; ++i) {
      if (sign * cast<long double>(got.as<T>()[i]) <= sign * limit) continue;
      return fmt::format("{}, expected at {} {}", describe_element(got, i),
                         sign < 0 ? "least" : "most", bound.real);
    }
    return std::nullopt;
  });
}

}  // namespace

Failure check_expectation(const Expectation& expected,
                          const std::map<std::string, HostTensor>& results) {
  const Tensor& got = results.at(expected.name.text);
  const double rtol = default_rtol(got.dtype);
  Failure failure;
  if (expected.value) {
    const HostTensor want = literal_for(*expected.value, got.dtype);
    failure = check_close(expected, got, want, want.rank() == 0, rtol);
  }
  if (const auto& file = expected.file; file && !failure) {
    HostTensor want = read_all(*open_tensor(file->path, file->reading(expected.name.text)));
    // A text file cannot tell a scalar from a list of one, or a list from a row or a column.
    if (without_ones(want.shape) == without_ones(got.shape)) want.shape = got.shape;
    failure = check_close(expected, got, want, false, rtol);
  }
  if (expected.equals && !failure) {
    const Tensor& other = results.at(expected.equals->text);
    failure = check_close(expected, got, other, false, std::max(rtol, default_rtol(other.dtype)));
  }
  if (expected.min && !failure) failure = check_bound(expected, got, *expected.min, -1);
  if (expected.max && !failure) failure = check_bound(expected, got, *expected.max, 1);
  return failure;
}

}  // namespace kp::host
