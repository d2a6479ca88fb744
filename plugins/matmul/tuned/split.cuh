// Rewrites a float32 operand as scaled float16 planes whose lines run along k. A line's scale
// needs its largest value first, so each line is held in registers meanwhile, as far as it fits,
// and memory is read once.
#pragma once

#include "ampere/ptx.cuh"
#include "tuned/chain.cuh"
#include "tuned/rescale.hpp"

namespace matmul {

struct SplitJob {
  Factor factor;
  const float* from;
  kp::Half* to;
  Int64 pitch;
  /// Whether the planes take turns along a line, or lie one after the other.
  bool interleaves;
  LineScale* scales;
  /// A scaled value under `tiny` may lose more than its share of the error bound. Each one raises
  /// its line's floor by `floor_step`.
  float tiny;
  float floor_step;

  __device__ Int64 place_of(Int64 line, int k, int plane) const {
    if (!interleaves) return (plane * factor.matrices * factor.lines + line) * pitch + k;
    return 2 * line * pitch + k + (k / interleaved_run + plane) * interleaved_run;
  }
};

/// Brings a line's largest magnitude to between 2^14 and 2^15, just under float16's limit.
class Scaler {
public:
  __device__ explicit Scaler(float largest) : is_zero_(largest == 0) {
    if (!is_zero_) exponent_ = max((__float_as_int(largest) >> 23) - 14, 1);
  }

  __device__ LineScale record() const {
    return {__int_as_float(exponent_ << 23), is_zero_ ? -INFINITY : 0};
  }

  /// Writes `count` values of the line, from `k` on.
  template <int planes, int count>
  __device__ void write(const SplitJob& job, Int64 line, int k,
                        const float (&values)[count]) const {
    struct alignas(2 * count) Halves {
      unsigned pairs[count / 2];
    } high, low;
    const float inverse = __int_as_float((254 - exponent_) << 23);
    int tiny_values = 0;
#pragma unroll
    for (int i = 0; i < count; i += 2) {
      const float first = values[i] * inverse;
      const float second = values[i + 1] * inverse;
      high.pairs[i / 2] = ptx::pair_of<kp::Half>(first, second);
      const auto rounded = kp::bits_as<Pair>(high.pairs[i / 2]);
      low.pairs[i / 2] = ptx::pair_of<kp::Half>(first - static_cast<float>(rounded.first),
                                                second - static_cast<float>(rounded.second));
      tiny_values += (values[i] != 0 && fabsf(first) < job.tiny) +
                     (values[i + 1] != 0 && fabsf(second) < job.tiny);
    }
    *reinterpret_cast<Halves*>(job.to + job.place_of(line, k, 0)) = high;
    if (planes == 2) *reinterpret_cast<Halves*>(job.to + job.place_of(line, k, 1)) = low;
    // Whole multiples of a power of two add exactly, so the order does not matter.
    if (tiny_values > 0) atomicAdd(&job.scales[line].floor, tiny_values * job.floor_step);
  }

private:
  struct Pair {
    kp::Half first, second;
  };

  bool is_zero_;
  int exponent_ = 127;  // biased, as float32 stores it
};

/// Four neighbours, of which `present` exist; zeros stand for the rest.
template <bool aligned>
__device__ float4 load_four(const float* from, int present) {
  if (aligned) return present > 0 ? *reinterpret_cast<const float4*>(from) : float4{};
  return {present > 0 ? from[0] : 0, present > 1 ? from[1] : 0, present > 2 ? from[2] : 0,
          present > 3 ? from[3] : 0};
}

inline constexpr int split_threads = 512;
inline constexpr int quads_held = 8;

/// For lines that run along k. A team of threads, whole warps, takes each line.
template <int planes, bool aligned>
__device__ void split_along(const SplitJob& job, unsigned block, int team) {
  __shared__ float warp_largest[split_threads / 32];
  const int k = static_cast<int>(job.factor.k);
  const int member = threadIdx.x % team;
  const Int64 line = Int64{block} * (blockDim.x / team) + threadIdx.x / team;
  const int length = line < job.factor.matrices * job.factor.lines ? k : 0;
  const int span = team * quads_held * 4;
  const float* const from = job.from + line * k;
  join_chain();

  float4 held[quads_held];
  const auto load = [&](int start) {
#pragma unroll
    for (int i = 0; i < quads_held; ++i) {
      const int at = start + (i * team + member) * 4;
      held[i] = load_four<aligned>(from + at, length - at);
    }
  };
  float largest = 0;
  const int last = (k - 1) / span * span;
#pragma unroll 1
  for (int start = 0; start <= last; start += span) {
    load(start);
#pragma unroll
    for (const float4& four : held) {
      largest = fmaxf(fmaxf(largest, fmaxf(fabsf(four.x), fabsf(four.y))),
                      fmaxf(fabsf(four.z), fabsf(four.w)));
    }
  }
#pragma unroll
  for (int lanes = 16; lanes > 0; lanes /= 2)
    largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, lanes));
  if (threadIdx.x % 32 == 0) warp_largest[threadIdx.x / 32] = largest;
  __syncthreads();
#pragma unroll 1
  for (int i = 0; i < team / 32; ++i) {
    largest = fmaxf(largest, warp_largest[(threadIdx.x - member) / 32 + i]);
  }
  const Scaler scaler(largest);
  if (member == 0 && length > 0) job.scales[line] = scaler.record();
  __syncthreads();  // the record exists before anyone raises its floor

#pragma unroll 1
  for (int start = last; start >= 0; start -= span) {
    if (start != last) load(start);
#pragma unroll
    for (int i = 0; i < quads_held; ++i) {
      const int at = start + (i * team + member) * 4;
      const float values[] = {held[i].x, held[i].y, held[i].z, held[i].w};
      // Zeros complete the last 16 bytes, which cp.async takes whole.
      if (at < (length + 7) / 8 * 8) scaler.write<planes>(job, line, at, values);
    }
  }
}

inline constexpr int strip_lines = 32;

/// The blocks that share a strip: a cluster, or where a GPU has none, one block.
template <bool clustered>
struct Crew {
  static __device__ unsigned size() { return 1; }
  static __device__ unsigned rank() { return 0; }
  static __device__ void sync() { __syncthreads(); }
  static __device__ int read(int& shared, unsigned /*rank*/) { return shared; }
};

#if __CUDA_ARCH__ >= 900
template <>
struct Crew<true> {
  static __device__ unsigned size() { return __clusterSizeInBlocks(); }
  static __device__ unsigned rank() { return __clusterRelativeBlockRank(); }
  static __device__ void sync() {
    asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
  }
  static __device__ int read(int& shared, unsigned rank) {
    return *static_cast<int*>(__cluster_map_shared_rank(&shared, rank));
  }
};
#endif

/// For lines that run across k. A crew takes a strip of 32 lines, and a warp 32 of k at a time.
/// A thread reads four lines by eight of k, and so transposes them in its registers.
template <int planes, bool aligned, bool clustered>
__device__ void split_across(const SplitJob& job, unsigned block) {
  using Blocks = Crew<clustered>;
  __shared__ int block_largest[strip_lines];
  __shared__ float strip_largest[strip_lines];
  const int k = static_cast<int>(job.factor.k);
  const int lines = static_cast<int>(job.factor.lines);
  const unsigned strips = (lines + strip_lines - 1) / strip_lines;
  const Int64 matrix = block / Blocks::size() / strips;
  const int strip_start = block / Blocks::size() % strips * strip_lines;
  const int in_strip = threadIdx.x % 8 * 4;
  const int line = strip_start + in_strip;
  const int first_k = (Blocks::rank() * blockDim.x + threadIdx.x) / 8 * 8;
  const int span = Blocks::size() * blockDim.x;
  if (threadIdx.x < strip_lines) block_largest[threadIdx.x] = 0;
  __syncthreads();
  join_chain();

  float held[4][8];
  const auto load = [&](int start) {
    const float* from = job.from + (matrix * k + start + first_k) * lines + line;
#pragma unroll
    for (int i = 0; i < 8; ++i, from += lines) {
      const float4 four = load_four<aligned>(from, start + first_k + i < k ? lines - line : 0);
      held[0][i] = four.x, held[1][i] = four.y, held[2][i] = four.z, held[3][i] = four.w;
    }
  };
  float largest[4]{};
  const int last = (k - 1) / span * span;
#pragma unroll 1
  for (int start = 0; start <= last; start += span) {
    load(start);
#pragma unroll
    for (int i = 0; i < 32; ++i) largest[i / 8] = fmaxf(largest[i / 8], fabsf(held[i / 8][i % 8]));
  }
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    largest[j] = fmaxf(largest[j], __shfl_xor_sync(~0U, largest[j], 8));
    largest[j] = fmaxf(largest[j], __shfl_xor_sync(~0U, largest[j], 16));
    // Magnitudes order as their bits do.
    if (threadIdx.x % 32 < 8) atomicMax(&block_largest[in_strip + j], __float_as_int(largest[j]));
  }

  Blocks::sync();
  if (threadIdx.x < strip_lines) {
    int bits = 0;
#pragma unroll
    for (unsigned rank = 0; rank < 8; ++rank) {
      if (rank >= Blocks::size()) break;
      bits = max(bits, Blocks::read(block_largest[threadIdx.x], rank));
    }
    strip_largest[threadIdx.x] = __int_as_float(bits);
    if (Blocks::rank() == 0 && strip_start + threadIdx.x < lines) {
      job.scales[matrix * lines + strip_start + threadIdx.x] =
          Scaler(__int_as_float(bits)).record();
    }
  }
  Blocks::sync();  // the records exist, and nobody reads another block's memory any more

#pragma unroll 1
  for (int start = last; start >= 0; start -= span) {
    if (start != last) load(start);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      if (line + j >= lines || start + first_k >= k) continue;
      Scaler(strip_largest[in_strip + j])
          .write<planes>(job, matrix * lines + line + j, start + first_k, held[j]);
    }
  }
}

struct SplitJobs {
  SplitJob of[2];
  unsigned blocks_for_a;  ///< whole crews
  int team;
  unsigned* doubts;  ///< to be cleared
  Int64 doubt_words;
};

/// Both operands share one launch, since for a small product launches are most of the time.
template <int planes, bool clustered>
__global__ void __launch_bounds__(split_threads, 2)
    split_operands(const __grid_constant__ SplitJobs jobs) {
  const bool of_a = blockIdx.x < jobs.blocks_for_a;
  const SplitJob& job = jobs.of[of_a ? 0 : 1];
  const unsigned block = blockIdx.x - (of_a ? 0 : jobs.blocks_for_a);
  const bool aligned = job.factor.inner() % 4 == 0;
  if (job.factor.along_k) {
    aligned ? split_along<planes, true>(job, block, jobs.team)
            : split_along<planes, false>(job, block, jobs.team);
  } else {
    aligned ? split_across<planes, true, clustered>(job, block)
            : split_across<planes, false, clustered>(job, block);
  }
  const Int64 threads = Int64{gridDim.x} * blockDim.x;
#pragma unroll 1
  for (Int64 i = Int64{blockIdx.x} * blockDim.x + threadIdx.x; i < jobs.doubt_words; i += threads)
    jobs.doubts[i] = 0;
}

}  // namespace matmul
