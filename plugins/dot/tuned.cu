// Dot at the speed of memory: one pass of 16-byte loads, several in flight for each thread.
#include <charconv>
#include <kernelpipe/cuda.hpp>

#include "dot.hpp"

namespace dot {
namespace {

using kp::Int64;

constexpr int block_threads = 512;
constexpr int warp_threads = 32;
constexpr int loads_in_flight = 4;  // of each operand
constexpr int tile_packets = block_threads * loads_in_flight;

template <class T>
struct alignas(16) Packet {
  static constexpr int size = 16 / sizeof(T);
  T values[size];
};

// Nothing is read twice, so nothing needs to stay in a cache.
template <class T>
__device__ Packet<T> load_streaming(const T* tensor, Int64 packet) {
  return kp::bits_as<Packet<T>>(__ldcs(reinterpret_cast<const int4*>(tensor) + packet));
}

// Conversion to float64 is slow enough to hold up 16-bit data, so those few products, each
// exact in float32, are summed there first.
template <class T>
__device__ kp::Wide<T> packet_sum(const Packet<T>& a, const Packet<T>& b) {
  using Sum = std::conditional_t<kp::is_16_bit<T>, float, kp::Wide<T>>;
  Sum sum = 0;
#pragma unroll
  for (int i = 0; i < Packet<T>::size; ++i) {
    sum += kp::cast<Sum>(a.values[i]) * kp::cast<Sum>(b.values[i]);
  }
  return sum;
}

template <class Sum>
__device__ Sum warp_sum(Sum value) {
  for (int lanes = warp_threads / 2; lanes > 0; lanes /= 2) {
    value += __shfl_down_sync(~0U, value, lanes);
  }
  return value;
}

// The result is thread 0's.
template <class Sum>
__device__ Sum block_sum(Sum value) {
  constexpr int warps = block_threads / warp_threads;
  __shared__ Sum warp_sums[warps];
  value = warp_sum(value);
  if (threadIdx.x % warp_threads == 0) warp_sums[threadIdx.x / warp_threads] = value;
  __syncthreads();
  return warp_sum(threadIdx.x < warps ? warp_sums[threadIdx.x] : 0);
}

template <class T, class Out>
__global__ void __launch_bounds__(block_threads, 2)
    sum_tiles(const T* a, const T* b, Int64 n, Out* partials) {
  kp::let_next_kernel_start();
  constexpr Int64 tile_length = Int64{tile_packets} * Packet<T>::size;
  const Int64 whole_tiles = n / tile_length;
  kp::Wide<T> sum = 0;
  for (Int64 tile = blockIdx.x; tile < whole_tiles; tile += gridDim.x) {
    Packet<T> from_a[loads_in_flight];
    Packet<T> from_b[loads_in_flight];
#pragma unroll
    for (int i = 0; i < loads_in_flight; ++i) {
      const Int64 packet = tile * tile_packets + i * block_threads + threadIdx.x;
      from_a[i] = load_streaming(a, packet);
      from_b[i] = load_streaming(b, packet);
    }
#pragma unroll
    for (int i = 0; i < loads_in_flight; ++i) sum += packet_sum(from_a[i], from_b[i]);
  }

  const Int64 first_left = whole_tiles * tile_length + Int64{blockIdx.x} * block_threads;
  for (Int64 i = first_left + threadIdx.x; i < n; i += Int64{gridDim.x} * block_threads) {
    sum += product(a[i], b[i]);
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) partials[blockIdx.x] = static_cast<Out>(sum);
}

template <class T>
__global__ void sum_partials(const kp::Wide<T>* partials, unsigned count, Result<T>* result) {
  kp::wait_for_previous_kernel();
  kp::Wide<T> sum = 0;
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < count; i += block_threads) sum += partials[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *result = static_cast<Result<T>>(sum);
}

unsigned block_count(const kp::Problem& problem) {
  Int64 waves = 16;  // many short blocks even out multiprocessors of unequal speed
  const std::string_view config = problem.config();
  if (!config.empty()) std::from_chars(config.data() + config.find('=') + 1, config.end(), waves);
  const unsigned tiles =
      kp::blocks_for(static_cast<Int64>(problem.input(0).bytes()), tile_packets * sizeof(int4));
  return std::min<Int64>(tiles, waves * 2 * problem.device().multiprocessors);
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const unsigned blocks = block_count(call);
    const auto sum_into = [&]<class Out>(Out* out) {
      kp::launch(call, sum_tiles<T, Out>, {blocks, block_threads}, call.in<T>(0), call.in<T>(1),
                 length(call), out);
    };
    if (blocks == 1) return sum_into(call.out<Result<T>>());
    sum_into(call.workspace<kp::Wide<T>>());
    kp::launch(call, sum_partials<T>, {.threads = block_threads, .pdl = true},
               call.workspace<const kp::Wide<T>>(), blocks, call.out<Result<T>>());
  });
}

std::size_t workspace(const kp::Problem& problem) { return block_count(problem) * sizeof(double); }

const kp::Implementation tuned({
    .operation = "dot",
    .name = "tuned",
    .summary = "one streaming pass with wide sums",
    .device = kp::gpu,
    .priority = 40,
    .flags = kp::loop_safe | kp::repeatable | kp::concurrent,
    .configs = {"waves=1", "waves=4", "waves=16", "waves=64"},
    .workspace = workspace,
    .launch = launch,
});

}  // namespace
}  // namespace dot
