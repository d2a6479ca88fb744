// Many passes of a small loop in one kernel. Every block stays resident, tensors stay in the
// second-level cache, and each block keeps its own copy of the scalars in shared memory. Where
// there would be a launch between two stages, there is only an exchange of totals.
#include "kernels/exchange.cuh"
#include "kernels/sweep.cuh"

namespace expr {

template <class Body>
void run_stage(const typename Body::Tensors& tensors, Exchange& exchange) {
  const typename Body::Totals totals = exchange.join(sweep<Body>(tensors, blockIdx.x));
  if constexpr (Body::has_scalars) {
    if (threadIdx.x == 0) finish<Body>(tensors, totals);
    __syncthreads();
  }
}

template <class T>
void copy_out(T* to, const T* from, Int64 count) {
  for (Int64 i = blockIdx.x * block_threads + threadIdx.x; i < count;
       i += gridDim.x * block_threads) {
    to[i] = from[i];
  }
}

}  // namespace expr

// Defines the stages, Tensors and run_passes.
#include "generated.cuh"

using namespace expr;

extern "C" __global__ void __launch_bounds__(block_threads, 1)
    loop(const Tensors tensors, Exchange::Word* mailboxes, char* slots, Int64 passes) {
  Exchange exchange(mailboxes);
  run_passes(tensors, slots, passes, exchange);
}
