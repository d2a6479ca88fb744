#include "verify/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>

#include "base/threads.hpp"

namespace kp::host {
namespace {

// Integers are subtracted exactly: past 2^53 neighbours are the same double.
template <class Got, class Want>
double difference(Got got, Want want) {
  if constexpr (is_integer<Got> && is_integer<Want>) {
    return static_cast<double>(std::abs(static_cast<long double>(got) - want));
  } else {
    const auto a = cast<double>(got);
    const auto b = cast<double>(want);
    if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
    return std::isnan(a - b) ? std::numeric_limits<double>::infinity() : std::abs(a - b);
  }
}

template <class Got, class Want>
Comparison compare_as(const Tensor& got, const Tensor& want, Tolerance tolerance,
                      std::span<const Int64> indices, Int64 begin, Int64 end) {
  Comparison result;
  const Int64 want_stride = want.size() == 1 ? 0 : 1;
  for (Int64 i = begin; i < end; ++i) {
    const Int64 index = indices.empty() ? i : indices[i];
    const Want wanted = want.as<Want>()[i * want_stride];
    const double error = difference(got.as<Got>()[index], wanted);
    const double magnitude =
        std::isfinite(cast<double>(wanted)) ? std::abs(cast<double>(wanted)) : 0;
    result.largest_error = std::max(result.largest_error, error);
    if (std::isfinite(error))
      result.largest_finite_error = std::max(result.largest_finite_error, error);
    result.largest_wanted = std::max(result.largest_wanted, magnitude);
    const double allowed = tolerance.absolute + tolerance.relative * magnitude;
    if ((error <= allowed && std::isfinite(error)) || result.wrong++ > 0) continue;
    result.first_wrong = fmt::format("{}, expected {} within {:.2g}", describe_element(got, index),
                                     format_element(want, i * want_stride), allowed);
  }
  return result;
}

}  // namespace

std::string Comparison::summary() const {
  if (checked == 1) return first_wrong;
  return fmt::format("{} of {} elements are wrong; the first: {}", wrong, checked, first_wrong);
}

Comparison compare(const Tensor& got, const Tensor& want, Tolerance tolerance,
                   std::span<const Int64> indices) {
  Comparison whole{.checked = indices.empty() ? got.size() : std::ssize(indices)};
  std::map<Int64, Comparison> parts;
  std::mutex adding;
  parallel_for(whole.checked, 1 << 18, [&](Int64 begin, Int64 end) {
    Comparison part = visit(got.dtype, [&]<class Got>(Got) {
      return visit(want.dtype, [&]<class Want>(Want) {
        return compare_as<Got, Want>(got, want, tolerance, indices, begin, end);
      });
    });
    const std::lock_guard lock(adding);
    parts[begin] = std::move(part);
  });
  for (const auto& [begin, part] : parts) {
    if (whole.passed()) whole.first_wrong = part.first_wrong;
    whole.wrong += part.wrong;
    whole.largest_error = std::max(whole.largest_error, part.largest_error);
    whole.largest_finite_error = std::max(whole.largest_finite_error, part.largest_finite_error);
    whole.largest_wanted = std::max(whole.largest_wanted, part.largest_wanted);
  }
  return whole;
}

std::string describe_element(const Tensor& tensor, Int64 index) {
  Shape position(tensor.shape.size());
  Int64 rest = index;
  for (std::size_t axis = position.size(); axis-- > 0; rest /= tensor.shape[axis]) {
    position[axis] = rest % tensor.shape[axis];
  }
  return fmt::format("{} is {}", position.empty() ? "it" : kp::to_string(position),
                     format_element(tensor, index));
}

}  // namespace kp::host
