// Launches the kernels that run on any GPU.
#include <bit>

#include "tuned/launch.cuh"
#include "tuned/register_tiled.cuh"
#include "tuned/repair.cuh"
#include "tuned/sum_slices.cuh"

namespace matmul {
namespace {

template <Kernel kind, class T>
kp::Launcher prepare_tiles(const Recipe& recipe) {
  using Worker = RegisterTile<T, kind>;
  constexpr bool is_thin = kind == Kernel::thin_tiles;
  const Product& product = recipe.step.product;
  const TileOrder order(is_thin ? tall(product) : product, recipe.plan.slices, Worker::shape);
  // No PDL: blocks placed early would crowd onto whichever multiprocessors came free first.
  const kp::Grid grid{kp::blocks_for(order.count(), 1), Worker::threads,
                      sizeof(typename Worker::Shared)};
  const std::string name = "multiply_tiles<" + name_of(typeid(T)) + ", matmul::Kernel{" +
                           std::to_string(static_cast<int>(kind)) + "}>";
  auto* const kernel =
      with_epilogue(multiply_tiles<T, kind>, recipe, "tuned/register_tiled.cuh", name, grid);
  return [=](const kp::Call& call) {
    const Job<T> job = job_of<T>(call, recipe);
    kp::launch(call, kernel, grid, is_thin ? tall(job) : job, order);
  };
}

kp::Grid team_for_each_element(Int64 elements, int team, int slices = 1) {
  return {.blocks = dim3(kp::blocks_for(elements * team, dots_block_threads), slices),
          .threads = dots_block_threads,
          .pdl = true};
}

template <class T>
kp::Launcher prepare_dots(const Recipe& recipe) {
  const Plan& plan = recipe.plan;
  const kp::Grid grid =
      team_for_each_element(recipe.step.product.elements(), plan.team, plan.slices.count);
  auto* const kernel = with_epilogue(multiply_dots<T>, recipe, "tuned/dots.cuh",
                                     "multiply_dots<" + name_of(typeid(T)) + ">", grid);
  return [=](const kp::Call& call) {
    kp::launch(call, kernel, grid, tall(job_of<T>(call, recipe)), recipe.plan.team);
  };
}

template <class T>
void launch_sums(const kp::Call& call, const Job<T>& job, const Rescaling& rescaling = {},
                 void (*kernel)(Job<T>, Rescaling, int) = sum_slices<T>, Int64 whole_elements = 0) {
  const Int64 elements = job.slices.elements(job);
  const Int64 all = std::max(elements, whole_elements);
  const unsigned most = all < 4096 ? 32 : all < 65536 ? 4 : 1;
  const int team = std::clamp(std::bit_floor(job.slices.count / 4U), 1U, most);
  kp::launch(call, kernel, team_for_each_element(elements, team), job, rescaling, team);
}

}  // namespace

kp::Launcher prepare_plain(const Recipe& recipe) {
  const Kernel kernel = recipe.plan.kernel;
  if (kernel == Kernel::large_tiles) return prepare_tiles<Kernel::large_tiles, float>(recipe);
  return kp::visit(recipe.step.dtype, [&]<class T>(T) {
    if (kernel == Kernel::small_tiles) return prepare_tiles<Kernel::small_tiles, T>(recipe);
    if (kernel == Kernel::thin_tiles) return prepare_tiles<Kernel::thin_tiles, T>(recipe);
    return prepare_dots<T>(recipe);
  });
}

kp::Launcher prepare_repair(const Recipe& recipe) {
  // It seldom has anything to do, so it starts no more blocks than fit at once.
  const kp::Grid grid{.blocks = static_cast<unsigned>(recipe.device.multiprocessors),
                      .threads = dim3(WholeSquare::threads, repair_teams),
                      .shared_bytes = sizeof(RepairShared),
                      .pdl = true};
  auto* const kernel =
      with_epilogue(repair_tiles<float>, recipe, "tuned/repair.cuh", "repair_tiles<float>", grid);
  return [=](const kp::Call& call) {
    // Its loads in flight each need room in the L1 cache.
    kp::check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                   cudaSharedmemCarveoutMaxL1),
              "sizing the L1 cache");
    const Job<float> job = job_of<float>(call, recipe.step);
    kp::launch(call, kernel, grid, job, rescaling_of(call, recipe.plan, job).doubts);
  };
}

kp::Launcher prepare_sum_slices(const Recipe& recipe) {
  return kp::visit(recipe.step.dtype, [&]<class T>(T) -> kp::Launcher {
    auto* const kernel =
        with_epilogue(sum_slices<T>, recipe, "tuned/sum_slices.cuh",
                      "sum_slices<" + name_of(typeid(T)) + ">", {.threads = dots_block_threads});
    return [=](const kp::Call& call) {
      Job<T> job = job_of<T>(call, recipe);
      job.slices.count *= recipe.plan.parts;
      launch_sums(call, job, rescaling_of(call, recipe.plan, job), kernel,
                  recipe.plan.whole_elements);
    };
  });
}

void launch_finish(const kp::Call& call, std::byte* sums) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    Job<T> job{operands_of<T>(call)};
    job.partials = reinterpret_cast<kp::Compute<T>*>(sums);
    launch_sums(call, job);
  });
}

void launch_addend(const kp::Call& call, double beta) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    Job<T> job{operands_of<T>(call), {.count = 0}};
    job.beta = static_cast<kp::Compute<T>>(beta);
    launch_sums(call, job);
  });
}

}  // namespace matmul
