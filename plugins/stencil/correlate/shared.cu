// Correlation from shared memory: a block loads its tile, the halo and the weights once, and all
// its multiply-adds read those. The boundary is applied while loading, so the sums need no tests.
#include "correlate/tile.cuh"
#include "correlate/weights.cuh"

namespace stencil::correlate {
namespace {

constexpr int block_threads = 256;
constexpr int cells_a_thread = 4;  // which share each weight that is read
constexpr int block_cells = block_threads * cells_a_thread;

template <class T, class Number = kp::Compute<T>>
__global__ void sum_from_tile(const __grid_constant__ Tiling tiling, const T* grid,
                              const Number* weights, Number cval, T* out) {
  const View& view = tiling.view;
  auto* held_weights = kp::dynamic_shared<Number>();
  Number* tile = held_weights + tiling.weight_cells();
  const Place place = place_of_block(tiling);
  int rows[cells_a_thread];
  int columns[cells_a_thread];
  for (int j = 0; j < cells_a_thread; ++j) {
    rows[j] = (j * block_threads + threadIdx.x) / tiling.width;
    columns[j] = (j * block_threads + threadIdx.x) % tiling.width;
  }

  Number sums[cells_a_thread]{};
  for (int index = 0, parts = tiling.parts(); index < parts; ++index) {
    const Part part = part_of(tiling, place, index);
    load_weights(tiling, part, weights, held_weights, block_threads);
    load_tile<1, 1>(tiling, place, part, grid, cval, tile, block_threads);
    __syncthreads();
    for (int x = 0; x < tiling.part_x; ++x) {
      for (int y = 0; y < tiling.part_y; ++y) {
        const Number weight = held_weights[x * tiling.weight_pitch() + y];
        if (weight == 0) continue;
        const Number* under = tile + y * tiling.tile_width() + x * view.channels;
        for (int j = 0; j < cells_a_thread; ++j) {
          sums[j] += weight * under[rows[j] * tiling.tile_width() + columns[j]];
        }
      }
    }
    __syncthreads();  // the next part overwrites what slower warps may still be reading
  }

  for (int j = 0; j < cells_a_thread; ++j) {
    const Int64 y = place.y + rows[j];
    const Int64 x = place.x + columns[j];
    if (y < view.y.extent && x < view.line()) {
      out[place.plane_offset + y * view.y.stride + x] = kp::cast<T>(sums[j]);
    }
  }
}

// Tiles are 32 x 32, or flatter on a grid of few rows.
Tiling square_tiling(const Correlation& correlation) {
  constexpr std::size_t most_bytes = std::size_t{48} * 1024;
  int height = 32;
  while (height > 1 && height / 2 >= correlation.view.y.extent &&
         correlation.view.y.taps <= height / 2) {
    height /= 2;
  }
  return tiling_for(correlation.view, height, block_cells / height,
                    number_bytes(correlation.frame.dtype), most_bytes);
}

kp::Support supports(const kp::Problem& problem) {
  const Int64 tiles = square_tiling(correlation_of(problem)).tiles();
  if (tiles > most_blocks) throw kp::Refusal("the grid has more than 2^31 tiles");
  const bool is_mostly_idle = tiles > 4 * problem.input(0).size() / block_cells + 1;
  return {.priority = is_mostly_idle ? 5 : 20};
}

kp::Launcher prepare(const kp::Problem& problem) {
  const Correlation correlation = correlation_of(problem);
  return [frame = correlation.frame, tiling = square_tiling(correlation)](const kp::Call& call) {
    if (frame.grid.cells == 0) return;
    kp::visit(frame.dtype, [&]<class T>(T) {
      using Number = kp::Compute<T>;
      const kp::Grid grid{static_cast<unsigned>(tiling.tiles()), block_threads,
                          shared_bytes(tiling, sizeof(Number))};
      kp::launch(call, sum_from_tile<T>, grid, tiling, call.in<T>(0), weights_as<Number>(call),
                 frame.cval_as<Number>(), call.out<T>());
    });
  };
}

const kp::Implementation shared({
    .operation = "correlate",
    .name = "shared",
    .summary = "a tile, its halo and the weights in shared memory",
    .device = kp::gpu,
    .flags = kp::loop_safe | kp::repeatable,
    .supports = supports,
    .workspace = converted_bytes,
    .prepare = prepare,
});

}  // namespace
}  // namespace stencil::correlate
