// A transpose through shared memory: a block reads a tile by rows and writes it by rows, and turns
// it in between. Shared memory has 32 banks, so a column of a tile that is 32 words wide lies all
// in one, and a warp that reads it takes 32 turns. One word of padding spreads it over every bank.
#include "transpose/general.cuh"

namespace expr::transpose {
namespace {

constexpr int side = 32;
constexpr int block_rows = 8;  // of threads, so each moves four elements

template <class T, int pad>
__global__ void flip(const T* in, T* out, int rows, int columns) {
  __shared__ T tile[side][side + pad];
  const int top = blockIdx.y * side;
  const int left = blockIdx.x * side;
  const int x = threadIdx.x;
  for (int step = 0; step < side; step += block_rows) {
    const int y = step + threadIdx.y;
    if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  }
  __syncthreads();  // each thread goes on with elements that others brought
  for (int step = 0; step < side; step += block_rows) {
    const int y = step + threadIdx.y;
    if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
  }
}

kp::Launcher prepare(const kp::Problem& problem) {
  return launcher_of(problem,
                     []<class T>(const kp::Call& call, const T* in, T* out, int rows, int columns) {
                       const dim3 blocks(kp::blocks_for(columns, side), kp::blocks_for(rows, side));
                       kp::launch(call, call.config() == "pad=0" ? flip<T, 0> : flip<T, 1>,
                                  {blocks, dim3(side, block_rows)}, in, out, rows, columns);
                     });
}

const kp::Implementation shared({
    .operation = "transpose",
    .name = "shared",
    .summary = "a matrix by tiles in shared memory, and other orders of axes as naive",
    .device = kp::gpu,
    .priority = 20,
    .flags = kp::loop_safe | kp::repeatable,
    .configs = {"pad=0", "pad=1"},
    .prepare = prepare,
});

}  // namespace
}  // namespace expr::transpose
