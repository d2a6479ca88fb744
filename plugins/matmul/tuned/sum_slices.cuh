// Finishes a product whose k was sliced: adds the partial sums, always in the same order.
#pragma once

#include "tuned/dots.cuh"
#include "tuned/rescale.hpp"

namespace matmul {

template <class T>
__global__ void sum_slices(const __grid_constant__ Job<T> job, const Rescaling rescaling,
                           int team) {
  const Int64 element = (Int64{blockIdx.x} * blockDim.x + threadIdx.x) >> (__ffs(team) - 1);
  const int member = threadIdx.x & (team - 1);
  const Int64 elements = job.slices.elements(job);
  const Int64 line = element / job.n;
  const Int64 batch = line / job.slices.rows(job);
  const Int64 row = job.slices.first_row + line - batch * job.slices.rows(job);
  const Int64 column = element - line * job.n;
  const int slices = element < elements ? job.slices.count : 0;
  join_chain();

  kp::Wide<T> total = 0;
#pragma unroll 4
  for (int slice = member; slice < slices; slice += team) {
    total += job.partials[slice * elements + element];
  }
  auto sum = static_cast<kp::Compute<T>>(team_sum(total, team));
  if (member != 0 || element >= elements) return;

  if constexpr (std::is_same_v<T, float>) {
    if (rescaling.rows != nullptr && !rescale(sum, rescaling.rows_of(job, batch)[row],
                                              rescaling.columns_of(job, batch)[column])) {
      rescaling.doubts.mark(batch, row, column);
    }
  }
  const kp::Compute<T> sums[] = {sum};
  Sink<T>(job, batch, all_of_k).write(sums, row, 1, column);
}

}  // namespace matmul
