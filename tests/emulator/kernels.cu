// Makes each kernel an implementation of its own name. The kernels are on purpose not in an
// anonymous namespace: the two copies of each must stay apart all the same.
#include "bugs.cuh"
#include "programs/dynamic.cuh"
#include "sound.cuh"

namespace {

using Kernel = void (*)(const float*, float*, int);

kp::Implementation implement(const char* operation, const char* name,
                             void (*launch)(const kp::Call&)) {
  return kp::Implementation({
      .operation = operation,
      .name = name,
      .device = kp::gpu,
      .workspace = [](const kp::Problem&) { return std::size_t{4096}; },
      .launch = launch,
  });
}

template <Kernel kernel>
void launch_bug(const kp::Call& call) {
  const kp::Int64 n = call.input(0).size();
  kp::launch(call, kernel,
             {kp::blocks_for(n, bugs::threads), bugs::threads, bugs::threads * sizeof(float)},
             call.in<float>(0), call.out<float>(), n);
}

template <Kernel kernel>
void launch_sum(const kp::Call& call) {
  kp::zero_bytes(call, call.out<float>(), sizeof(float));
  kp::launch(call, kernel, {3, sound::threads, sound::threads * sizeof(float)}, call.in<float>(0),
             call.out<float>(), call.input(0).size());
}

#define BUG(name) implement("like", #name, launch_bug<bugs::name>)
#define SUM(name) implement("total", #name, launch_sum<sound::name>)

const kp::Implementation implementations[] = {
    BUG(barrier_in_branch),
    BUG(barrier_in_bounds_check),
    BUG(two_barriers),
    BUG(missing_barrier),
    BUG(tile_reused_early),
    BUG(warp_in_lockstep),
    BUG(blocks_share_a_sum),
    BUG(atomic_meets_store),
    BUG(bytes_collide),
    BUG(halo_past_the_array),
    BUG(size_must_divide),
    BUG(past_a_row),
    BUG(past_shared_by_pointer),
    BUG(past_dynamic_shared),
    BUG(copies_too_much),
    BUG(writes_its_input),
    BUG(unwritten_shared),
    BUG(misaligned),
    BUG(narrow_index),
    BUG(shuffle_after_exit),
    BUG(shuffle_in_branch),
    implement("like", "length_as_float",
              [](const kp::Call& call) {
                kp::launch(call, bugs::length_as_float, {}, call.out<float>(), (1 << 24) + 1);
              }),
    implement("like", "tall_grid",
              [](const kp::Call& call) {
                kp::launch(call, bugs::length_as_float, {{1, 65536}, 1}, call.out<float>(), 0);
              }),
    implement("like", "huge_block",
              [](const kp::Call& call) {
                kp::launch(call, bugs::length_as_float, {1, {64, 32}}, call.out<float>(), 0);
              }),
    implement("like", "clears_too_much",
              [](const kp::Call& call) {
                kp::zero_bytes(call, call.workspace(), call.workspace_bytes() + 1);
              }),
    implement("like", "chevrons",
              [](const kp::Call& call) {
                const auto stream = static_cast<cudaStream_t>(call.stream());
                cudaMemcpyAsync(call.workspace(), call.in<float>(0), 64 * sizeof(float),
                                cudaMemcpyDeviceToDevice, stream);
                reverse<<<1, 64, 64 * sizeof(float), stream>>>(call.workspace<float>(),
                                                               call.out<float>());
              }),
    SUM(shuffles),
    SUM(synced_warps),
    SUM(shared_atomics),
    implement("total", "last_block",
              [](const kp::Call& call) {
                kp::zero_bytes(call, call.workspace(), sizeof(unsigned));
                kp::copy_bytes(call, call.out<float>(), call.workspace(), sizeof(float));
                kp::launch(call, sound::last_block, {3, sound::threads}, call.in<float>(0),
                           call.out<float>(), call.input(0).size(), call.workspace<unsigned>(),
                           call.workspace<float>() + 1);
              }),
    implement("like", "intrinsics",
              [](const kp::Call& call) {
                kp::launch(call, sound::intrinsics, {1, {8, 4, 2}}, call.out<float>());
              }),
};

}  // namespace
