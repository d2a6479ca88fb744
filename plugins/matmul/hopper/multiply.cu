// Launches the tensor-core kernel with the method and tile that the plan chose.
#include <numeric>

#include "hopper/methods.cuh"
#include "hopper/plan.hpp"
#include "tuned/launch.cuh"

namespace matmul {
namespace {

// Side 0 gives a tile's rows.
Source source_of(const kp::Call& call, const Recipe& recipe, int side, int stored_bytes) {
  const Plan& plan = recipe.plan;
  const int input = plan.is_transposed ? 1 - side : side;
  Factor factor = plan.factors[input];
  const Copy& copy = plan.copies[input];
  if (plan.planes > 0) factor.along_k = true;
  const Int64 pitch = copy.pitch > 0 ? copy.pitch : factor.inner();
  const int tile_lines = side == 0 ? plan.height : plan.width;
  const int sharers = side == 0 ? plan.cluster_columns : plan.cluster_rows;
  unsigned first_sharers = 0;
  for (int i = 0; i < sharers; ++i) first_sharers |= 1U << (side == 0 ? i * plan.cluster_rows : i);
  // Across k a tile lies in squares: as many lines as fill 128 bytes, by one step of k. A box is a
  // square, or so much of one that the sharers get as many each.
  const int depth = step_bytes / stored_bytes;
  const int squares = static_cast<int>(kp::ceil_div(tile_lines, depth));
  const int box_rows =
      factor.along_k ? tile_lines / sharers : depth * std::gcd(squares, sharers) / sharers;
  const kp::tma::Boxes boxes{
      .data = copy.pitch > 0 ? call.workspace() + copy.values
                             : recipe.step.data<std::byte>(call, input),
      .element_bytes = stored_bytes,
      .extents = {factor.inner(), factor.outer(), factor.matrices * std::max(plan.planes, 1)},
      .strides = {pitch, factor.outer() * pitch},
      .box = {depth, box_rows, 1},
      .is_swizzled = true,
      .rounds_to_tf32 = !plan.in_float64 && stored_bytes == 4,
      // Rows that straddle lines already ask for two.
      .reads_ahead = plan.row_alignment(input, stored_bytes) == step_bytes};
  return {kp::tma::map_of(boxes), static_cast<int>(factor.lines),    box_rows,      sharers,
          first_sharers,          static_cast<int>(factor.matrices), factor.along_k};
}

bool leaves_in_boxes(const Step& step) {
  return step.product.n * step.element_bytes() % 16 == 0 &&
         (!step.has_c() || step.product.c.column == 1);
}

template <class T>
Arguments<T> arguments_of(const kp::Call& call, const Recipe& recipe, int part, int stored_bytes) {
  const Job<T> job = job_of<T>(call, recipe, part);
  const bool in_boxes = leaves_in_boxes(recipe.step);
  const kp::tma::Boxes out{.data = job.out,
                           .element_bytes = sizeof(T),
                           .extents = {job.n, job.m, job.batches},
                           .strides = {job.n, Int64{job.m} * job.n},
                           .box = {box_bytes / warp_rows / sizeof(T), warp_rows, 1},
                           .is_swizzled = true};
  return {source_of(call, recipe, 0, stored_bytes),
          source_of(call, recipe, 1, stored_bytes),
          in_boxes && !recipe.step.epilogue ? kp::tma::map_of(out) : kp::tma::Map{},
          in_boxes,
          recipe.plan.runs,
          job,
          rescaling_of(call, recipe.plan, job),
          Schedule(job, recipe.plan),
          prefetch_of(recipe)};
}

template <class Method>
kp::Launcher prepare(const Recipe& recipe, int part) {
  const Schedule schedule(recipe.step.product, recipe.plan);
  const unsigned cluster_blocks = schedule.cluster_blocks();
  const unsigned clusters =
      std::clamp(recipe.device.multiprocessors / cluster_blocks, 1U, schedule.count());
  const kp::Grid grid{.blocks = clusters * cluster_blocks,
                      .threads = kernel_threads,
                      .shared_bytes = kernel_shared_bytes,
                      .pdl = true,
                      .cluster_blocks = cluster_blocks};
  const bool only_boxes = leaves_in_boxes(recipe.step) && recipe.plan.slices.count == 1;
  auto* const kernel = with_epilogue(multiply_on_tensor_cores<Method>, recipe, "hopper/methods.cuh",
                                     "multiply_on_tensor_cores<" + name_of(typeid(Method)) + ">",
                                     grid, only_boxes ? "#define MATMUL_ONLY_BOXES\n" : "");
  return [=](const kp::Call& call) {
    kp::launch(call, kernel, grid,
               arguments_of<typename Method::Element>(call, recipe, part,
                                                      sizeof(typename Method::Stored)));
  };
}

// Calls `prepare_tile` with the planned one of these tiles as its template argument.
template <const auto& tiles, std::size_t index = 0, class PrepareTile>
kp::Launcher for_planned_tile(const Plan& plan, PrepareTile prepare_tile) {
  if (tiles[index] == RingTile{plan.height, plan.width, plan.is_transposed})
    return prepare_tile.template operator()<tiles[index]>();
  if constexpr (index + 1 < tiles.size())
    return for_planned_tile<tiles, index + 1>(plan, prepare_tile);
  throw std::logic_error("matmul planned a tile that it lacks");
}

template <class T>
kp::Launcher prepare_one_product(const Recipe& recipe, int part) {
  return for_planned_tile<one_product_tiles>(recipe.plan, [&]<RingTile tile>() -> kp::Launcher {
    if constexpr (sizeof(T) == 2 || tile.suits_float32())
      return prepare<OneProduct<T, tile.height, tile.width, tile.is_transposed>>(recipe, part);
    throw std::logic_error("matmul planned a tile that it lacks for float32");
  });
}

kp::Launcher prepare_tf32_in_place(const Recipe& recipe, int part) {
  return for_planned_tile<tf32_tiles>(recipe.plan, [&]<RingTile tile>() {
    return prepare<Tf32Product<tile.height, tile.width, tile.is_transposed>>(recipe, part);
  });
}

}  // namespace

kp::Launcher prepare_tensor_cores(const Recipe& recipe, int part) {
  const bool narrow = recipe.plan.width == 64;
  switch (recipe.step.dtype) {
    case kp::DType::float16: return prepare_one_product<kp::Half>(recipe, part);
    case kp::DType::bfloat16: return prepare_one_product<kp::BFloat16>(recipe, part);
    case kp::DType::float64:
      return narrow ? prepare<Doubles<double, 64>>(recipe, part)
                    : prepare<Doubles<double, 128>>(recipe, part);
    default:
      if (recipe.plan.in_float64) return prepare<Doubles<float, 64>>(recipe, part);
      if (recipe.plan.planes == 0) return prepare_tf32_in_place(recipe, part);
      if (recipe.plan.planes == 1) return prepare_one_product<float>(recipe, part);
      return narrow ? prepare<ThreeProducts<64>>(recipe, part)
                    : prepare<ThreeProducts<128>>(recipe, part);
  }
}

}  // namespace matmul
