// Scatter by privatisation: each block gathers its updates in a copy of base in shared memory, and
// sends each cell's total to global memory once. A small base gets several copies a block, side by
// side, so that the lanes of a warp never meet in a cell or a bank, whatever the indices are.
#include "totals.cuh"

namespace scatter {
namespace {

constexpr int most_threads = 1024;
constexpr int most_copies = 64;
constexpr int batch = 8;  // rows that a thread loads before it uses any, to hide the wait

/// A block's shared memory is [held_rows][copies][width]. Later rows of base stay in global memory.
struct Privatisation {
  int held_rows = 0;
  int copies = 1;              ///< a power of two
  bool takes_batches = false;  ///< all of base is held, and operands have one stride each
};

/// With one value for all updates, as in a histogram, a block only `counts` them: shared memory
/// adds 32-bit integers in one instruction, and anything else in a loop.
template <class Total, bool counts>
struct PrivateBase {
  using Cell = std::conditional_t<counts, kp::Int32, Total>;

  const Updates& updates;
  Privatisation plan;
  Total* totals;
  Cell* cells = kp::dynamic_shared<Cell>();
  Kind kind = counts ? Kind::add : updates.kind;
  int width = static_cast<int>(updates.width);

  __device__ void clear(int thread, int threads) const {
    for (int i = thread; i < plan.held_rows * plan.copies * width; i += threads) {
      cells[i] = identity<Cell>(kind);
    }
  }

  __device__ void send(int cell, Cell gathered) const {
    auto value = static_cast<Total>(gathered);
    if constexpr (counts) {
      const auto each = updates.value_at<Total>(0, 0);
      value = updates.kind == Kind::add ? kp::arithmetic::multiply(value, each) : each;
    }
    combine_atomically(updates.kind, &totals[cell], value);
  }

  __device__ bool holds(int target) const {
    return static_cast<unsigned>(target) < static_cast<unsigned>(plan.held_rows);
  }

  __device__ void update_held(int target, int column, Cell value) const {
    const int copy = threadIdx.y & (plan.copies - 1);
    combine_atomically(kind, &cells[target * (plan.copies * width) + copy * width + column], value);
  }

  __device__ void update_row(Int64 row) const {
    const auto target = static_cast<int>(updates.target_of(row));
    for (int column = threadIdx.x; target != skipped && column < width; column += blockDim.x) {
      const Cell value = counts ? 1 : updates.value_at<Cell>(row, column);
      holds(target) ? update_held(target, column, value) : send(target * width + column, value);
    }
  }

  __device__ void flush(int thread, int threads) const {
    for (int i = thread; i < plan.held_rows * width; i += threads) {
      const int row = i / width;
      auto gathered = identity<Cell>(kind);
      for (int turn = 0; turn < plan.copies; ++turn) {
        const int copy = (row + turn) & (plan.copies - 1);  // each row starts in another bank
        gathered = combine(kind, gathered, cells[(row * plan.copies + copy) * width + i % width]);
      }
      if (gathered != identity<Cell>(kind)) send(i, gathered);
    }
  }
};

template <class Index>
__device__ void extend_targets(const Index* index, int stride, int extent, int (&targets)[batch]) {
  Index loaded[batch];
#pragma unroll
  for (int j = 0; j < batch; ++j) loaded[j] = index[Int64{j} * stride];
#pragma unroll
  for (int j = 0; j < batch; ++j) targets[j] = extend(targets[j], loaded[j], extent);
}

// update_row() for the rows first, first + step and so on, with all their loads in flight at once.
template <class Total, bool counts>
__device__ void update_batch(const PrivateBase<Total, counts>& base, Int64 first, int step) {
  using Cell = typename PrivateBase<Total, counts>::Cell;
  const Updates& updates = base.updates;
  int targets[batch]{};
  for (int k = 0; k < updates.index_count; ++k) {
    const auto stride = static_cast<int>(updates.indices[k].rows.strides[0]);
    with_indices(updates.indices[k], [&](const auto* index) {
      extend_targets(index + first * stride, step * stride, static_cast<int>(updates.extents[k]),
                     targets);
    });
  }
  for (int column = threadIdx.x; column < base.width; column += blockDim.x) {
    Cell values[batch]{};
    if constexpr (!counts) {
      const auto stride = static_cast<int>(updates.values.rows.strides[0]);
      const Int64 start = first * stride + column * updates.value_columns.strides[0];
      with_elements(updates.values, [&](const auto* elements) {
#pragma unroll
        for (int j = 0; j < batch; ++j) {
          values[j] = convert<Cell>((elements + start)[Int64{j} * (step * stride)]);
        }
      });
    }
#pragma unroll
    for (int j = 0; j < batch; ++j) {
      if (targets[j] != skipped) base.update_held(targets[j], column, counts ? 1 : values[j]);
    }
  }
}

// Threads lie along the columns first, so that a warp's loads are coalesced.
template <class Total, bool counts>
__global__ void __launch_bounds__(most_threads, 1)
    update_privately(const __grid_constant__ Updates updates, Privatisation plan, Total* totals) {
  const PrivateBase<Total, counts> base{updates, plan, totals};
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  const int threads = blockDim.y * blockDim.x;
  base.clear(thread, threads);
  __syncthreads();

  const int step = blockDim.y;
  const Int64 batches = plan.takes_batches ? updates.rows / (batch * step) : 0;
  for (Int64 i = blockIdx.x; i < batches; i += gridDim.x) {
    update_batch(base, i * (batch * step) + threadIdx.y, step);
  }
  const Int64 first_left = batches * batch * step + Int64{blockIdx.x} * step + threadIdx.y;
  for (Int64 row = first_left; row < updates.rows; row += Int64{gridDim.x} * step) {
    base.update_row(row);
  }
  __syncthreads();
  base.flush(thread, threads);
}

bool is_linear(const Updates& updates) {
  return updates.values.rows.rank == 1 && updates.value_columns.rank == 1 &&
         std::ranges::all_of(updates.indices, [](auto& index) { return index.rows.rank == 1; });
}

struct Layout {
  kp::Grid grid;
  Privatisation plan;
};

Layout layout_for(const kp::Problem& problem, const Updates& updates) {
  constexpr Int64 updates_to_repay_a_cell = 2;
  const Int64 cell_bytes =
      updates.has_one_value ? 4 : std::max<Int64>(kp::size_of(problem.input(0).dtype), 4);
  const Int64 width = std::max<Int64>(updates.width, 1);
  const Int64 capacity = problem.device().shared_bytes_per_block / cell_bytes / width;  // in rows
  const Int64 held_rows = std::min(updates.base_rows, capacity);

  const Int64 across = std::min<Int64>(width, most_threads);
  const Int64 down = std::clamp<Int64>(kp::ceil_div(updates.rows, batch), 1, most_threads / across);
  const Int64 least_rows = std::max(batch * down, updates_to_repay_a_cell * held_rows);
  // Enough blocks to fill the GPU, and for no 32-bit count to overflow.
  const Int64 most_blocks = std::max<Int64>(problem.device().multiprocessors, updates.rows >> 30);
  const Int64 blocks = std::clamp<Int64>(updates.rows / least_rows, 1, most_blocks);

  const Int64 room = std::min(capacity, updates.rows / blocks / updates_to_repay_a_cell);
  int copies = 1;
  while (copies < std::min<Int64>(most_copies, down) && Int64{2} * copies * held_rows <= room) {
    copies *= 2;
  }
  return {
      {static_cast<unsigned>(blocks),
       {static_cast<unsigned>(across), static_cast<unsigned>(down)},
       static_cast<std::size_t>(held_rows * copies * width * cell_bytes)},
      {static_cast<int>(held_rows), copies, held_rows == updates.base_rows && is_linear(updates)}};
}

// Private copies repay their clearing and sending only if each cell takes many updates.
kp::Support supports(const kp::Problem& problem) {
  constexpr Int64 least_updates_a_cell = 64;
  const Updates updates = updates_of(problem);
  if (updates.base_cells() > 1 << 30) throw kp::Refusal("the base has more than 2^30 cells");
  const bool repays = 2 * Int64{layout_for(problem, updates).plan.held_rows} >= updates.base_rows &&
                      updates.rows >= least_updates_a_cell * updates.base_rows;
  return {repays ? 20 : 5, base_only};
}

void launch(const kp::Call& call) {
  with_totals(call, [&]<class Total>(const Updates& updates, Total* totals) {
    const auto [grid, plan] = layout_for(call, updates);
    kp::launch(
        call,
        updates.has_one_value ? update_privately<Total, true> : update_privately<Total, false>,
        grid, updates, plan, totals);
  });
}

const kp::Implementation shared({
    .operation = "scatter",
    .name = "shared",
    .summary = "a private copy of base in each block's shared memory",
    .device = kp::gpu,
    .flags = kp::loop_safe | kp::concurrent | kp::in_place,
    .supports = supports,
    .workspace = totals_bytes,
    .launch = launch,
});

}  // namespace
}  // namespace scatter
