// Rewrites a float32 operand as scaled float16 planes whose lines run along k. A line's scale
// needs its largest value first, so each line is held in registers meanwhile, as far as it fits,
// and memory is read once.
#pragma once

#include "tuned/chain.cuh"
#include "tuned/crew.cuh"
#include "tuned/scaler.cuh"

namespace matmul {

/// Four values, `gap` apart, from a run of which `present` exist. Zeros stand for the rest.
template <bool aligned, int gap = 1>
__device__ float4 load_four(const float* from, int present) {
  if (aligned) return present > 0 ? *reinterpret_cast<const float4*>(from) : float4{};
  const auto value = [&](int i) { return i * gap < present ? from[i * gap] : 0; };
  return {value(0), value(1), value(2), value(3)};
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
  const auto for_each_held = [&](auto take) {
#pragma unroll
    for (const float4& four : held) take(four.x), take(four.y), take(four.z), take(four.w);
  };
  float largest = 0;
  unsigned smallness = 0;
  const int last = (k - 1) / span * span;
#pragma unroll 1
  for (int start = 0; start <= last; start += span) {
    load(start);
    for_each_held([&](float value) {
      largest = fmaxf(largest, fabsf(value));
      smallness = max(smallness, smallness_of(value));
    });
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

  const bool has_tiny = scaler.is_tiny(job, smallness);
  kp::Half* const to = job.to + line * job.line_pitch;
#pragma unroll 1
  for (int start = last; start >= 0; start -= span) {
    if (start != last) load(start);
#pragma unroll
    for (int i = 0; i < quads_held; ++i) {
      const int at = start + (i * team + member) * 4;
      const float values[] = {held[i].x, held[i].y, held[i].z, held[i].w};
      // Zeros complete the last 16 bytes, which cp.async takes whole.
      if (at < (length + 7) / 8 * 8) scaler.write<planes>(job, to, at, values);
    }
  }

  __syncthreads();  // the record exists
  if (!has_tiny) return;
  int tiny_values = 0;
#pragma unroll 1
  for (int start = 0; start <= last; start += span) {
    load(start);
    for_each_held([&](float value) { tiny_values += scaler.is_tiny(job, smallness_of(value)); });
  }
  job.raise_floor(line, tiny_values);
}

inline constexpr int strip_lines = 32;

/// For lines that run across k. A crew takes a strip of 32 lines, and a warp 32 of k at a time.
/// A thread reads four lines by eight of k, and so transposes them in its registers.
template <int planes, bool aligned, bool clustered>
__device__ void split_across(const SplitJob& job, unsigned block) {
  // Single loads take a thread's lines far apart, so that a warp asks for each sector seldom.
  constexpr int gap = aligned ? 1 : 8;
  // A word for each line's largest magnitude, and one for the smallest of each thread's four.
  constexpr int words = strip_lines + strip_lines / 4;
  using Blocks = Crew<words, clustered>;
  __shared__ typename Blocks::Shared extremes;
  __shared__ float strip_largest[strip_lines];
  const int k = static_cast<int>(job.factor.k);
  const int lines = static_cast<int>(job.factor.lines);
  const unsigned strips = (lines + strip_lines - 1) / strip_lines;
  const Int64 matrix = block / Blocks::size() / strips;
  const int strip_start = block / Blocks::size() % strips * strip_lines;
  const int in_strip = threadIdx.x % 8 * (aligned ? 4 : 1);
  const int line = strip_start + in_strip;
  const int first_k = (Blocks::rank() * blockDim.x + threadIdx.x) / 8 * 8;
  const int span = Blocks::size() * blockDim.x;
  const Blocks crew(extremes);
  if (threadIdx.x < words) extremes.own[threadIdx.x] = 0;
  __syncthreads();
  join_chain();

  float held[4][8];
  const auto load = [&](int start) {
    const float* from = job.from + (matrix * k + start + first_k) * lines + line;
#pragma unroll
    for (int i = 0; i < 8; ++i, from += lines) {
      const float4 four = load_four<aligned, gap>(from, start + first_k + i < k ? lines - line : 0);
      held[0][i] = four.x, held[1][i] = four.y, held[2][i] = four.z, held[3][i] = four.w;
    }
  };
  float largest[4]{};
  unsigned smallness = 0;
  const int last = (k - 1) / span * span;
#pragma unroll 1
  for (int start = 0; start <= last; start += span) {
    load(start);
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      largest[i / 8] = fmaxf(largest[i / 8], fabsf(held[i / 8][i % 8]));
      smallness = max(smallness, smallness_of(held[i / 8][i % 8]));
    }
  }
  // Magnitudes order as their bits do.
  const auto raise = [&](int word, unsigned bits) {
    bits = max(bits, __shfl_xor_sync(~0U, bits, 8));
    bits = max(bits, __shfl_xor_sync(~0U, bits, 16));
    if (threadIdx.x % 32 < 8) atomicMax(&extremes.own[word], bits);
  };
#pragma unroll
  for (int j = 0; j < 4; ++j) raise(in_strip + j * gap, __float_as_uint(largest[j]));
  raise(strip_lines + threadIdx.x % 8, smallness);
  __syncthreads();

  crew.share();
  bool may_have_tiny = false;
  if (threadIdx.x < strip_lines) {
    strip_largest[threadIdx.x] = __uint_as_float(crew.largest(threadIdx.x));
    const Scaler scaler(strip_largest[threadIdx.x]);
    may_have_tiny = scaler.is_tiny(
        job, crew.largest(strip_lines + (aligned ? threadIdx.x / 4 : threadIdx.x % 8)));
    if (Blocks::rank() == 0 && strip_start + threadIdx.x < lines)
      job.scales[matrix * lines + strip_start + threadIdx.x] = scaler.record();
  }
  may_have_tiny = __syncthreads_or(may_have_tiny) != 0;

#pragma unroll 1
  for (int start = last; start >= 0; start -= span) {
    if (start != last) load(start);
    if (start + first_k >= k) continue;
    kp::Half* to = job.to + (matrix * lines + line) * job.line_pitch;
#pragma unroll
    for (int j = 0; j < 4; ++j, to += gap * job.line_pitch) {
      if (line + j * gap >= lines) break;
      asm volatile("" : "+l"(to));  // or all four addresses are worked out first, and spill
      __builtin_assume(__isGlobal(to));
      Scaler(strip_largest[in_strip + j * gap]).write<planes>(job, to, start + first_k, held[j]);
    }
  }

  if (!may_have_tiny) return;
  Blocks::sync();  // the records exist
  bool has_tiny = false;
#pragma unroll
  for (int j = 0; j < 4; ++j)
    has_tiny |= Scaler(strip_largest[in_strip + j * gap]).is_tiny(job, smallness);
#pragma unroll 1
  for (int start = 0; has_tiny && start <= last; start += span) {
    load(start);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const Scaler scaler(strip_largest[in_strip + j * gap]);
      int tiny_values = 0;
#pragma unroll
      for (const float value : held[j]) tiny_values += scaler.is_tiny(job, smallness_of(value));
      job.raise_floor(matrix * lines + line + j * gap, tiny_values);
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
