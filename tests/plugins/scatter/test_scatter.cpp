#include <cmath>
#include <random>

#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

struct Shapes {
  Shape base;
  Shape values;
  std::vector<Shape> indices;
  Shape updates;  ///< the indices' broadcast shape, then base's other axes
};

// The element of a broadcast operand at `position`, whose last axes it lines up with.
double element_at(const std::vector<double>& operand, const Shape& shape, const Shape& position) {
  Int64 flat = 0;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    flat = flat * shape[k] + position[position.size() - shape.size() + k] % shape[k];
  }
  return operand[flat];
}

// numpy.add.at, one position at a time.
std::vector<double> expected(const Shapes& shapes, const std::vector<HostTensor>& inputs,
                             const std::string& kind) {
  std::vector<std::vector<double>> data(inputs.size());
  std::ranges::transform(inputs, data.begin(), [](const Tensor& each) { return values_of(each); });
  const std::size_t indexed = shapes.indices.size();
  const std::size_t index_rank = shapes.updates.size() + indexed - shapes.base.size();
  Shape position(shapes.updates.size());
  for (Int64 flat = 0; flat < element_count(shapes.updates); ++flat) {
    Int64 rest = flat;
    for (std::size_t k = position.size(); k-- > 0; rest /= shapes.updates[k]) {
      position[k] = rest % shapes.updates[k];
    }
    const Shape row(position.begin(), position.begin() + index_rank);
    Int64 cell = 0;
    bool inside = true;
    for (std::size_t k = 0; k < shapes.base.size(); ++k) {
      const auto i = k < indexed ? std::llround(element_at(data[2 + k], shapes.indices[k], row))
                                 : position[index_rank + k - indexed];
      inside = inside && i >= 0 && i < shapes.base[k];
      cell = cell * shapes.base[k] + i;
    }
    if (!inside) continue;
    const double value = element_at(data[1], shapes.values, position);
    double& total = data[0][cell];
    total = kind == "add"   ? total + value
            : kind == "min" ? std::min(total, value)
                            : std::max(total, value);
  }
  return data[0];
}

// Small whole numbers, so that any order of sums gives the exact answer.
HostTensor whole_numbers(const TensorType& type, Int64 low, Int64 high, std::mt19937_64& random) {
  std::vector<double> values(type.size());
  for (double& value : values) value = static_cast<double>(low + Int64(random() % (high - low)));
  return tensor_of(type, values);
}

void check_shapes(StepCase step, const Shapes& shapes, DType dtype, const std::string& kind) {
  CAPTURE(step.impl, to_string(dtype), kind, to_string(shapes.base), to_string(shapes.updates));
  std::mt19937_64 random(element_count(shapes.updates));
  std::vector<HostTensor> inputs{whole_numbers({dtype, shapes.base}, -9, 10, random),
                                 whole_numbers({dtype, shapes.values}, -99, 100, random)};
  for (std::size_t k = 0; k < shapes.indices.size(); ++k) {
    inputs.push_back(whole_numbers({k == 1 ? DType::int64 : DType::int32, shapes.indices[k]}, -1,
                                   shapes.base[k] + 1, random));
  }
  step.parameters = "kind: " + kind;
  CHECK(largest_difference(run_step(step, inputs),
                           tensor_of(inputs[0], expected(shapes, inputs, kind))) == 0);
}

void check_special_values(const StepCase& step) {
  const auto run = [&](const char* kind, const HostTensor& base, const HostTensor& values,
                       const std::vector<double>& index) {
    StepCase with_kind = step;
    with_kind.parameters = std::string("kind: ") + kind;
    return values_of(
        run_step(with_kind, {base, values, tensor_of({DType::int64, {std::ssize(index)}}, index)}));
  };
  const TensorType three{DType::float32, {3}};
  for (const char* kind : {"add", "min", "max"}) {
    const auto got =
        run(kind, tensor_of(three, {NAN, 1, 2}), tensor_of(three, {5, NAN, 5}), {0, 1, 1});
    CHECK((std::isnan(got[0]) && std::isnan(got[1]) && got[2] == 2));
  }
  // An index whose low 32 bits are inside; an infinity that reaches one cell alone.
  CHECK(run("add", tensor_of(three, {0, 0, 0}), tensor_of({DType::float64, {}}, {INFINITY}),
            {0x1p32, 1, -0x1p63}) == std::vector<double>{0, INFINITY, 0});
  CHECK(run("add", tensor_of({DType::int32, {1}}, {2147483647}),
            tensor_of({DType::float64, {}}, {1}), {0, 0}) == std::vector<double>{-2147483647});
  // Summed in bfloat16, the count would stop at 256.
  CHECK(run("add", tensor_of({DType::bfloat16, {1}}, {0}), tensor_of({DType::int32, {1}}, {1}),
            std::vector<double>(512, 0)) == std::vector<double>{512});
}

void check_implementation(const StepCase& step, Int64 n) {
  const Shapes cases[] = {{{13}, {}, {{n}}, {n}},                       // a histogram
                          {{5, 7}, {n / 7, 7}, {{n / 7}}, {n / 7, 7}},  // k-means
                          {{70'001}, {n}, {{n}}, {n}},                  // past shared memory
                          {{4, 6, 2, 3}, {9, 1, 1, 3}, {{9, 1}, {11}}, {9, 11, 2, 3}},
                          {{3, 1031}, {1031}, {{}}, {1031}},
                          {{3, 2}, {0, 2}, {{0}}, {0, 2}}};
  for (const Shapes& shapes : cases) check_shapes(step, shapes, DType::float32, "add");
  for (const DType dtype : all_dtypes) check_shapes(step, cases[1], dtype, "add");
  for (const char* kind : {"min", "max"}) {
    check_shapes(step, cases[0], DType::float64, kind);
    check_shapes(step, cases[3], DType::int32, kind);
  }
  check_special_values(step);
}

}  // namespace

TEST_CASE("scatter on the CPU") {
  check_implementation({"scatter", GENERATE("reference", "cpu")}, 1031);
  check_shapes({"scatter", "cpu"}, {{5, 3}, {23'001, 3}, {{23'001}}, {23'001, 3}}, DType::float32,
               "add");
  check_shapes({"scatter", "cpu"}, {{9001}, {70'001}, {{70'001}}, {70'001}}, DType::int64, "max");
}

TEST_CASE("scatter on the emulator") {
  const StepCase step{.op = "scatter", .impl = GENERATE("naive", "shared"), .device = "emulator"};
  check_implementation(step, 331);
  check_shapes(step, {{3, 33}, {601, 33}, {{601}}, {601, 33}}, DType::float32,
               "add");  // two blocks
}

TEST_CASE("scatter on a GPU", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_implementation({"scatter", GENERATE("naive", "shared")}, 40'003);
}

TEST_CASE("scatter past 2^31 updates", "[gpu][huge]") {
  REQUIRE_GPU();
  CHECK(run_pipeline(R"(
inputs: {zeros: {shape: [2], fill: 0, dtype: int64}, one: 1}
steps:
  - {op: map, out: i, shape: [2^31 + 1001], dtype: int32, expr: index(0) >= 2^31}
  - {op: scatter, in: [zeros, one, i], out: counts}
expect: {counts: {value: [2^31, 1001]}}
)",
                     "cuda")
            .failures.empty());
}

TEST_CASE("scatter in a loop updates its base in place, but not one that is also its values") {
  CHECK(run_pipeline(R"(
inputs: {x: {values: [1, 2, 4]}, y: {values: [0, 0, 0]}, i: {values: [1, 2, 0], dtype: int32}}
steps:
  - repeat: 2
    steps: [{op: scatter, in: [x, x, i], out: x}, {op: scatter, in: [y, x, i], out: y}]
expect: {x: {value: [11, 8, 9]}, y: {value: [15, 16, 11]}}
)")
            .failures.empty());
}

TEST_CASE("scatter says which input does not fit") {
  const auto error_for = [](const std::vector<TensorType>& types) {
    std::vector<HostTensor> inputs;
    inputs.reserve(types.size());
    for (const TensorType& type : types) inputs.push_back(random_tensor(type, 1));
    return error_from([&] { run_step({"scatter", "cpu"}, inputs); });
  };
  const TensorType floats{DType::float32, {4}};
  const TensorType integers{DType::int32, {4}};
  const TensorType matrix{DType::float32, {4, 3}};
  CHECK_CONTAINS(error_for({floats, integers, floats}), "indices must be integers");
  CHECK_CONTAINS(error_for({floats, floats, integers, integers}), "for each leading axis");
  CHECK_CONTAINS(error_for({matrix, floats, integers}), "must broadcast to [4, 3]");
  CHECK_CONTAINS(error_for({matrix, floats, integers, {DType::int32, {3}}}), "broadcast together");
  CHECK_CONTAINS(error_for({integers, floats, integers}), "give the base a float dtype");
}

}  // namespace kp::test
