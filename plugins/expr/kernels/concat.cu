// Threads follow the result, so that it is written in whole lines however narrow the inputs are.
#include "kernels/access.cuh"

namespace expr {

template <class To, int lanes, class From>
Packet<To, lanes> read_as(const From* first) {
  const Packet<From, lanes> from = read_packet<lanes>(first);
  Packet<To, lanes> to;
#pragma unroll
  for (int lane = 0; lane < lanes; ++lane) promote(from.values[lane], to.values[lane]);
  return to;
}

}  // namespace expr

// Defines Pieces. The result is a matrix, in which each input has some of the columns.
#include "generated.cuh"

using namespace expr;
using Index = Pieces::Index;
using Out = Packet<Pieces::Element, Pieces::lanes>;

extern "C" __global__ void __launch_bounds__(block_threads, resident_blocks)
    concat(const Pieces::Tensors tensors) {
  constexpr Index size = Pieces::rows * Pieces::width;
  const auto start = [](int k) -> Index {
    return ((Index(blockIdx.x) * Pieces::depth + k) * block_threads + threadIdx.x) * Pieces::lanes;
  };
  wait_for_previous_kernel();
  Out packets[Pieces::depth];
#pragma unroll
  for (int k = 0; k < Pieces::depth; ++k) {
    if (start(k) < size)
      packets[k] = Pieces::fetch(tensors, start(k) / Pieces::width, start(k) % Pieces::width);
  }
#pragma unroll
  for (int k = 0; k < Pieces::depth; ++k) {
    if (start(k) < size) *reinterpret_cast<Out*>(tensors.out + start(k)) = packets[k];
  }
}
