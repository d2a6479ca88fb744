// A transpose through global memory alone. A warp reads along a row, which is 4 sectors of 32 bytes
// in float32, and writes down a column, which is 32 sectors that it fills an eighth of.
#include "transpose/general.cuh"

namespace expr::transpose {
namespace {

template <class T>
__global__ void flip(const T* in, T* out, int rows, int columns) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows || column >= columns) return;
  const T value = in[row * columns + column];
  out[column * rows + row] = value;
}

kp::Launcher prepare(const kp::Problem& problem) {
  return launcher_of(
      problem, []<class T>(const kp::Call& call, const T* in, T* out, int rows, int columns) {
        const dim3 threads(32, 8);
        const dim3 blocks(kp::blocks_for(columns, threads.x), kp::blocks_for(rows, threads.y));
        kp::launch(call, flip<T>, {blocks, threads}, in, out, rows, columns);
      });
}

const kp::Implementation naive({
    .operation = "transpose",
    .name = "naive",
    .summary = "one thread an element, through global memory",
    .device = kp::gpu,
    .priority = 10,
    .flags = kp::loop_safe | kp::repeatable,
    .prepare = prepare,
});

}  // namespace
}  // namespace expr::transpose
