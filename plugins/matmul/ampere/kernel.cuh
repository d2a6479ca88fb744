// The staged kernel: tensor cores for every GPU from Ampere on. All threads keep a ring of stages
// filling by cp.async, while each warp multiplies its part of the tile by mma.sync. A small tile
// has too few parts, so there several teams of warps share k, and add their sums at the end.
//
// It is compiled for one tile: launch.cu defines Element, Stored, `planes`, `shape`, `a_side`,
// `b_side` and `out_lanes`.
#pragma once

#include "ampere/methods.cuh"
#include "tuned/chain.cuh"

namespace matmul::staged {

inline constexpr int warp_rows = shape.rows / shape.warps_down;
inline constexpr int warp_columns = shape.columns / shape.warps_across;
inline constexpr int stage_bytes = Panels<a_side>::bytes + Panels<b_side>::bytes;

template <class Method>
class Warp {
public:
  using Sum = typename Method::Sum;
  using Shared = Sum[shape.teams][shape.rows][shape.sums_pitch()];

  /// A stage is multiplied in rounds along k. If the Method takes all of its k at once, b's
  /// fragments are held meanwhile, and the rounds go down a's rows.
  static constexpr bool goes_down = Method::fragments * Fragment::depth == planes * team_depth;
  static constexpr int rounds = goes_down ? warp_rows / 16 : team_depth / Fragment::depth;
  static constexpr int rows_a_round = goes_down ? 1 : warp_rows / 16;

  struct Operands {
    Fragment a[rows_a_round][Method::fragments];
    Fragment b[warp_columns / 16][Method::fragments];
  };

  __device__ void hold(ptx::Address stage) {
    if (goes_down) read(held_, b_, stage + Panels<a_side>::bytes, 0, 0);
  }

  __device__ Operands read(ptx::Address stage, int round) const {
    Operands operands;
    if (!goes_down) read(operands.b, b_, stage + Panels<a_side>::bytes, 0, round);
    read(operands.a, a_, stage, goes_down ? round : 0, goes_down ? 0 : round);
    return operands;
  }

  __device__ void multiply(const Operands& operands, int round) {
    Values b[warp_columns / 16];
#pragma unroll
    for (int j = 0; j < warp_columns / 16; ++j)
      convert(b[j], *(goes_down ? &held_[j] : &operands.b[j]));
#pragma unroll
    for (int i = 0; i < rows_a_round; ++i) {
      Values a;
      convert(a, operands.a[i]);
#pragma unroll
      for (int j = 0; j < warp_columns / 8; ++j)
        Method::multiply(sums_[goes_down ? round : i][j], a, b[j / 2], j % 2);
    }
  }

  __device__ void hand_over(Shared& shared) const {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < warp_rows / 8; ++i) {
#pragma unroll
      for (int j = 0; j < warp_columns / 8; ++j) {
        const Sum* const pair = sums_[i / 2][j] + i % 2 * 2;
        Sum* const to = &shared[team_][row_ + i * 8 + lane / 4][column_ + j * 8 + lane % 4 * 2];
        *reinterpret_cast<Packet<Sum, 2>*>(to) = {{pair[0], pair[1]}};
      }
    }
  }

private:
  using Values = typename Method::Value[Method::fragments][4];

  template <int groups, class Own>
  static __device__ void read(Fragment (&to)[groups][Method::fragments], const Own& reader,
                              ptx::Address panels, int first_group, int part) {
#pragma unroll
    for (int group = 0; group < groups; ++group) {
#pragma unroll
      for (int i = 0; i < Method::fragments; ++i)
        to[group][i] = reader.read(panels, first_group + group, part + i);
    }
  }

  static __device__ void convert(Values& values, const Fragment (&fragments)[Method::fragments]) {
#pragma unroll
    for (int i = 0; i < Method::fragments * 4; ++i)
      values[i / 4][i % 4] = Method::value_of(fragments[i / 4].words[i % 4]);
  }

  int row_ = threadIdx.x / 32 % shape.warps_down * warp_rows;
  int column_ = threadIdx.x / 32 / shape.warps_down % shape.warps_across * warp_columns;
  int team_ = threadIdx.x / 32 / (shape.warps_down * shape.warps_across) % shape.teams;
  Reader<a_side, false, warp_rows> a_{row_, team_};
  Reader<b_side, true, warp_columns> b_{column_, team_};
  Fragment held_[warp_columns / 16][Method::fragments];
  Sum sums_[warp_rows / 16][warp_columns / 8][4]{};
};

template <class Method>
__device__ void multiply_stages(Warp<Method>& warp, Loader<a_side>& a, Loader<b_side>& b,
                                int depth) {
  constexpr int rounds = Warp<Method>::rounds;
  int steps = (depth + stage_depth - 1) / stage_depth;
  const int last_rounds =
      Warp<Method>::goes_down ? rounds : (depth - 1) % stage_depth / (stage_depth / rounds) + 1;
  // Widened float32 stays long on a stage, so its copies have time to go out a part in each round.
  // With no branch round them they fill the gaps between products, if a warp has enough of those.
  constexpr bool is_widened = sizeof(Stored) == 4 && sizeof(typename Method::Sum) == 8;
  constexpr int parts = is_widened && warp_rows * warp_columns > 16 * 16 ? rounds : 1;
  const auto refill = [&](ptx::Address stage, bool is_needed, Part part) {
    if (parts > 1 || is_needed) {
      const bool wanted = parts == 1 || is_needed;
      a.start_copies(stage, wanted, part);
      b.start_copies(stage + Panels<a_side>::bytes, wanted, part);
    }
    if (part.is_last()) ptx::close_batch();
  };
  const ptx::Address first = ptx::address_of(kp::dynamic_shared<char>());
  const ptx::Address last = first + (shape.stages - 1) * stage_bytes;
  constexpr int filled = parts == 1 ? shape.stages : shape.stages - 1;
#pragma unroll 1
  for (int i = 0; i < filled; ++i) refill(first + i * stage_bytes, i < steps, {});
  if (parts > 1) refill(last, filled < steps, {0, parts});
  ptx::wait_for_batches<filled - 1>();
  __syncthreads();

  // The next round's operands travel from shared memory while this one's are multiplied.
  ptx::Address stage = first;
  ptx::Address emptied = last;
  warp.hold(stage);
  auto now = warp.read(stage, 0);
  const auto multiply_until = [&](int last_round, bool refills) {
#pragma unroll
    for (int round = 0; round < rounds - 1; ++round) {
      if (round == last_round) break;
      const auto next = warp.read(stage, round + 1);
      if (refills) refill(emptied, steps >= shape.stages, {round + 1, parts});
      warp.multiply(now, round);
      now = next;
    }
  };
#pragma unroll 1
  for (; steps > 1; --steps) {
    multiply_until(rounds - 1, parts > 1);
    ptx::wait_for_batches<shape.stages - 2>();
    __syncthreads();  // the next stage has arrived, and everyone has read all of this one
    emptied = stage;
    stage = stage == last ? first : stage + stage_bytes;
    const auto next = warp.read(stage, 0);
    refill(emptied, steps > shape.stages, {0, parts});
    warp.multiply(now, rounds - 1);
    warp.hold(stage);
    now = next;
  }
  multiply_until(last_rounds - 1, false);  // the rest of the stage holds only zeros
  warp.multiply(now, rounds - 1);
}

constexpr int largest_factor(int number, int limit) {
  return number % limit == 0 ? limit : largest_factor(number, limit - 1);
}

/// Adds the teams' sums in a fixed order, and writes them out in runs along the rows.
template <class T, class Shared>
__device__ void write_tile(const Arguments<T>& arguments, const Task& task, const Shared& shared) {
  using Sum = decltype(+shared[0][0][0]);
  constexpr int across = shape.columns / out_lanes;
  constexpr int down = shape.threads() / across;
  static_assert(shape.threads() % across == 0 && shape.rows % down == 0);
  // An epilogue's code is long, so then fewer runs go at a time.
  constexpr int together = largest_factor(shape.rows / down, has_epilogue ? 4 : 24 / out_lanes);
  constexpr bool is_scaled = !std::is_same_v<Stored, T>;
  const Job<T>& job = arguments.job;
  const Rescaling& rescaling = arguments.rescaling;
  const Sink<T> sink(job, task.batch, task.slice);
  const bool scales_back = is_scaled && !job.is_partial(task.slice);
  const LineScale* const rows = scales_back ? rescaling.rows_of(job, task.batch) : nullptr;
  const LineScale* const columns = scales_back ? rescaling.columns_of(job, task.batch) : nullptr;
  const int own_column = threadIdx.x % across * out_lanes;
  const int column = task.column + own_column;
#pragma unroll 1
  for (int first = 0; first < shape.rows; first += together * down) {
    const int own_row = first + threadIdx.x / across;
    kp::Compute<T> sums[together][out_lanes];
#pragma unroll
    for (int i = 0; i < together; ++i) {
      Packet<Sum, out_lanes> total{};
#pragma unroll
      for (int team = 0; team < shape.teams; ++team) {
        const auto part = *reinterpret_cast<const Packet<Sum, out_lanes>*>(
            &shared[team][own_row + i * down][own_column]);
#pragma unroll
        for (int j = 0; j < out_lanes; ++j)
          total.values[j] = team == 0 ? part.values[j] : total.values[j] + part.values[j];
      }
#pragma unroll
      for (int j = 0; j < out_lanes; ++j) sums[i][j] = total.values[j];
    }
    if constexpr (is_scaled) {
#pragma unroll
      for (int i = 0; i < together; ++i) {
        const int row = task.row + own_row + i * down;
        if (!scales_back || row >= job.m || column >= job.n) continue;
        bool trusted = true;
#pragma unroll
        for (int j = 0; j < out_lanes; ++j)
          trusted &= rescale(sums[i][j], rows[row], columns[column + j]);
        if (!trusted) rescaling.doubts.mark(task.batch, row, column);
      }
    }
    sink.write_runs(sums, {task.row + own_row, column}, [](int i) { return int2{i * down, 0}; });
  }
}

/// Each block has one task.
template <class Method>
__global__ void __launch_bounds__(shape.threads(), shape.resident_blocks)
    multiply(const __grid_constant__ Arguments<Element> arguments) {
  const Job<Element>& job = arguments.job;
  arguments.prefetch.start(job, threadIdx.x, shape.threads());
  const Task task = arguments.schedule.task(blockIdx.x, {});
  const int k = static_cast<int>(job.slice_start(task.slice));
  const int depth = static_cast<int>(job.slice_length(task.slice));
  Loader<a_side> a(arguments.a, job.matrix_of_a(task.batch), task.row, job.m, k, depth);
  Loader<b_side> b(arguments.b, job.matrix_of_b(task.batch), task.column, job.n, k, depth);
  Warp<Method> warp;
  join_chain();

  multiply_stages(warp, a, b, depth);
  auto& shared = *kp::dynamic_shared<typename Warp<Method>::Shared>();
  __syncthreads();
  warp.hand_over(shared);
  __syncthreads();
  write_tile(arguments, task, shared);
}

}  // namespace matmul::staged
