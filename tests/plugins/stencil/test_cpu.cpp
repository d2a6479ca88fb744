// The operation itself, and the implementations that need no GPU.
#include "problems.hpp"
#include "support/scratch.hpp"

namespace kp::test {
namespace {

std::string refusal(const std::string& parameters, const std::vector<TensorType>& types) {
  std::vector<HostTensor> inputs;
  inputs.reserve(types.size());
  for (const TensorType& type : types) inputs.push_back(random_tensor(type, 1));
  return error_from([&] { run_step({"stencil", "reference", parameters}, inputs); });
}

TEST_CASE("each boundary extends a row as SciPy's manual draws it", "[stencil]") {
  for (const char* impl : {"reference", "cpu"}) {
    const auto shifted = [&](const std::string& boundary, const std::vector<double>& want) {
      check_cells({"stencil", impl, "weights: [1, 0, 0, 0, 0, 0, 0], boundary: " + boundary},
                  DType::int32, {1, 2, 3, 4}, want);
    };
    shifted("constant, cval: 9", {9, 9, 9, 1});
    shifted("nearest", {1, 1, 1, 1});
    shifted("wrap", {2, 3, 4, 1});
    shifted("reflect", {3, 2, 1, 1});
    shifted("mirror", {4, 3, 2, 1});
    shifted("fixed", {1, 2, 3, 4});
  }
}

TEST_CASE("radius sums a window, zero weights read nothing, and integers wrap", "[stencil]") {
  for (const char* impl : {"reference", "cpu"}) {
    check_cells({"stencil", impl, "radius: 1, boundary: fixed"}, DType::int64, {1, 2, 3, 4, 5},
                {1, 6, 9, 12, 5});
    check_cells({"stencil", impl, "weights: [0, 0, 0]"}, DType::float32, {1, NAN}, {0, 0});
    check_cells({"stencil", impl, "weights: [2]"}, DType::int32, {0x1p30}, {-0x1p31});
    check_cells({"stencil", impl, "radius: 2, boundary: wrap"}, DType::float32, {}, {});
    check_zero_weights_read_nothing(impl);
  }
}

TEST_CASE("reference and cpu agree with the oracle on random problems", "[stencil]") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    const StencilTrial trial(random_problem(seed, 600));
    trial.check("reference");
    trial.check("cpu");
  }
}

TEST_CASE("cpu is right where its boxes meet, over several passes", "[stencil]") {
  for (const std::string& boundary : boundaries) {
    StencilTrial({{DType::int64, {60'001}}, {0}, {2}, Weights::box, boundary, 9}).check("cpu");
    StencilTrial({{DType::int64, {130, 211}}, {0, 1}, {2, 1}, Weights::star, boundary, 13, true})
        .check("cpu");
    StencilTrial({{DType::int64, {21, 25, 50}}, {0, 1, 2}, {1, 1, 1}, Weights::star, boundary, 5})
        .check("cpu");
    StencilTrial({{DType::int64, {30, 20, 70}}, {1, 0}, {1, 1}, Weights::star, boundary, 3})
        .check("cpu");
  }
}

TEST_CASE("naive and shared agree with the oracle on the emulator", "[stencil][emulator]") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const StencilTrial trial(random_problem(seed, 200));
    trial.check("naive", "", "emulator");
    trial.check("shared", "", "emulator");
  }
}

TEST_CASE("shared takes a window that is too wide for shared memory in parts",
          "[stencil][emulator]") {
  StencilTrial({{DType::int32, {5, 9}}, {0, 1}, {40, 30}, Weights::star, "mirror"})
      .check("shared", "", "emulator");
}

TEST_CASE("mistakes in a stencil step are named", "[stencil]") {
  const TensorType row{DType::float32, {5}};
  const TensorType plate{DType::float32, {4, 5}};
  const TensorType counts{DType::int32, {5}};
  CHECK_CONTAINS(refusal("", {row}), "needs `weights`");
  CHECK_CONTAINS(refusal("radius: 1, weights: [1]", {row}), "not both");
  CHECK_CONTAINS(refusal("radius: -1", {row}), "negative");
  CHECK_CONTAINS(refusal("radius: 1e9", {plate}), "at most");
  CHECK_CONTAINS(refusal("weights: [1, 1]", {row}), "odd");
  CHECK_CONTAINS(refusal("weights: [1, 2, 1]", {plate}), "axes: [0]");
  CHECK_CONTAINS(refusal("weights: [[1]]", {row}), "float32[5]");
  CHECK_CONTAINS(refusal("weights: [1], axes: [0, 1]", {plate}), "`axes` names 2");
  CHECK_CONTAINS(refusal("radius: 1, axes: [0, -2]", {plate}), "twice");
  CHECK_CONTAINS(refusal("radius: 1, axes: 2", {plate}), "no axis 2");
  CHECK_CONTAINS(refusal("radius: 1", {{DType::float32, {2, 2, 2, 2}}}), "at most 3 axes");
  CHECK_CONTAINS(refusal("radius: 1", {{DType::float32, {}}}), "at least one axis");
  CHECK_CONTAINS(refusal("radius: 1, iterations: -1", {row}), "iterations");
  CHECK_CONTAINS(refusal("weights: [0.5]", {counts}), "integer weights");
  CHECK_CONTAINS(refusal("weights: [1e300]", {row}), "too large");
  CHECK_CONTAINS(refusal("radius: 1, cval: 0.5", {counts}), "cannot hold 0.5");
  CHECK_CONTAINS(refusal("radius: 1, cval: 2^40", {counts}), "cannot hold");
  CHECK_CONTAINS(refusal("radius: 1", {plate, row}), "the source needs the grid's shape");
  CHECK_CONTAINS(refusal("radius: 1", {row, counts}), "int32");
}

TEST_CASE("tuned compiles for old and new GPUs", "[stencil]") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const std::string heat = "weights: [[0, 1, 0], [1, 2, 1], [0, 1, 0]], iterations: 3, boundary: ";
  const TensorType halves{DType::bfloat16, {300, 301}};
  const TensorType doubles{DType::float64, {300, 300}};
  CHECK_NOTHROW(
      compile_step({"stencil", "tuned", heat + "mirror", "kernel=march"}, {doubles, doubles}, 90));
  CHECK_NOTHROW(compile_step({"stencil", "tuned", heat + "fixed", "kernel=march"}, {halves}, 75));
  CHECK_NOTHROW(
      compile_step({"stencil", "tuned", heat + "wrap", "kernel=resident"}, {doubles}, 80));
  CHECK_NOTHROW(
      compile_step({"stencil", "tuned", heat + "constant", "kernel=direct"}, {halves}, 75));
  const std::string blur = "radius: 1, iterations: 4";
  for (const int capability : {75, 86, 120}) {
    for (const Shape& shape : {Shape{200, 200, 200}, Shape{3000, 3000}, Shape{3000, 3001}}) {
      CHECK_NOTHROW(compile_step({"stencil", "tuned", blur, "kernel=march"},
                                 {{DType::float32, shape}}, capability));
    }
  }
}

}  // namespace
}  // namespace kp::test
