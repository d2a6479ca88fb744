// Scatter by global atomics: one thread an update. Updates to one cell take turns in the L2 cache,
// so this is quick when they are spread over a large base, and slow for a histogram.
#include "totals.cuh"

namespace scatter {
namespace {

template <class Total>
__global__ void update_each(const __grid_constant__ Updates updates, Total* totals) {
  const Int64 threads = Int64{gridDim.x} * blockDim.x;
  for (Int64 i = Int64{blockIdx.x} * blockDim.x + threadIdx.x; i < updates.count(); i += threads) {
    const Int64 row = i / updates.width;
    const Int64 column = i % updates.width;
    const auto value = updates.value_at<Total>(row, column);
    const Int64 target = updates.target_of(row);
    if (target == skipped) continue;
    combine_atomically(updates.kind, &totals[target * updates.width + column], value);
  }
}

void launch(const kp::Call& call) {
  with_totals(call, [&]<class Total>(const Updates& updates, Total* totals) {
    kp::launch(call, update_each<Total>, one_thread_each(updates.count()), updates, totals);
  });
}

const kp::Implementation naive({
    .operation = "scatter",
    .name = "naive",
    .summary = "one thread an update, with atomics in global memory",
    .device = kp::gpu,
    .flags = kp::loop_safe | kp::in_place,
    .supports = [](const kp::Problem&) { return kp::Support{10, base_only}; },
    .workspace = totals_bytes,
    .launch = launch,
});

}  // namespace
}  // namespace scatter
