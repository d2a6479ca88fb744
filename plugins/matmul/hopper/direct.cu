// Launches the direct kernel.
#include "hopper/direct.cuh"
#include "tuned/launch.cuh"

namespace matmul {
namespace {

template <class T, int width>
kp::Launcher prepare_tile(const Recipe& recipe) {
  const Tiling tiling(tall(recipe.step.product), direct_rows, width);
  const kp::Grid grid{.blocks = dim3(kp::blocks_for(tiling.count(), 1), recipe.plan.slices.count),
                      .threads = direct_threads,
                      .pdl = true};
  const std::string name =
      "multiply_directly<" + name_of(typeid(T)) + ", " + std::to_string(width) + ">";
  auto* const kernel =
      with_epilogue(multiply_directly<T, width>, recipe, "hopper/direct.cuh", name, grid);
  return [=](const kp::Call& call) {
    kp::launch(call, kernel, grid, tall(job_of<T>(call, recipe)), tiling);
  };
}

template <class T>
kp::Launcher prepare_width(const Recipe& recipe) {
  if (recipe.plan.width == 8) return prepare_tile<T, 8>(recipe);
  return recipe.plan.width == 16 ? prepare_tile<T, 16>(recipe) : prepare_tile<T, 32>(recipe);
}

}  // namespace

kp::Launcher prepare_direct(const Recipe& recipe) {
  return recipe.step.dtype == kp::DType::float64 ? prepare_width<double>(recipe)
                                                 : prepare_width<float>(recipe);
}

}  // namespace matmul
