// shared.cu for any rank, window, dtype and size. The window is a table of taps, read at run time.
#pragma once

#include "general/blocks.cuh"
#include "general/upload.cuh"

namespace stencil::general {
namespace {

constexpr int most_shared_bytes = 48 * 1024;  // what every GPU gives without asking

struct Tiles {
  int sides[3];     ///< cells a tile, which is also threads a block
  Int64 counts[3];  ///< tiles along each axis
  int held[3];      ///< cells in shared memory: the tile and its halo
  Int64 total;      ///< over all sheets
};

// A window too wide for shared memory is taken in parts, each with a halo of its own. Most windows
// are a single part.
struct Part {
  int corner[3];  ///< its least offsets
  int end_tap;    ///< its taps follow those of the part before
};

template <class Number>
struct HeldTap {
  int distance;  ///< in shared memory
  Number weight;
};

template <class Number>
struct Tables {
  const Part* parts;
  int part_count;
  const HeldTap<Number>* taps;
  Number cval;
};

// There are more cells than threads, so each thread loads several.
template <class T, class Number>
__device__ void load_tile(const Grid& grid, const Tiles& tiles, const Int64 (&corner)[3],
                          const Part& part, const T* sheet, Number cval, Number* held) {
  const auto position = [&](int k, int i) {
    return resolve(grid.boundary, corner[k] + part.corner[k] + i, grid.axes[k].extent);
  };
  for (int k = static_cast<int>(threadIdx.z); k < tiles.held[0]; k += tiles.sides[0]) {
    const Int64 z = position(0, k);
    for (int j = static_cast<int>(threadIdx.y); j < tiles.held[1]; j += tiles.sides[1]) {
      const Int64 y = position(1, j);
      for (int i = static_cast<int>(threadIdx.x); i < tiles.held[2]; i += tiles.sides[2]) {
        const Int64 x = position(2, i);
        const Int64 cell =
            z * grid.axes[0].stride + y * grid.axes[1].stride + x * grid.axes[2].stride;
        const bool inside = z != outside && y != outside && x != outside;
        held[(k * tiles.held[1] + j) * tiles.held[2] + i] =
            inside ? kp::cast<Number>(sheet[cell]) : cval;
      }
    }
  }
}

template <class T, class Number = kp::Compute<T>>
__global__ void __launch_bounds__(block_threads, resident_blocks)
    update(const Grid grid, const Tiles tiles, const Tables<Number> tables, const T* from,
           const T* source, T* to) {
  Number* held = kp::dynamic_shared<Number>();
  const unsigned thread[3]{threadIdx.z, threadIdx.y, threadIdx.x};
  const Number* mine = held + (thread[0] * tiles.held[1] + thread[1]) * tiles.held[2] + thread[2];

  // Tiles are numbered along x, because a launch allows only 65,535 blocks along y and z.
  Int64 tile = Int64{blockIdx.y} * gridDim.x + blockIdx.x;
  if (tile >= tiles.total) return;  // the whole block leaves, so no barrier is left waiting
  Int64 corner[3];
  for (int k = 2; k >= 0; --k) {
    corner[k] = tile % tiles.counts[k] * tiles.sides[k];
    tile /= tiles.counts[k];
  }
  const Int64 sheet = grid.sheets.first_cell(tile);

  Number sum = 0;
  for (int p = 0, t = 0; p < tables.part_count; ++p) {
    const Part part = tables.parts[p];
    if (p > 0) __syncthreads();  // the part before is still being read
    load_tile(grid, tiles, corner, part, from + sheet, tables.cval, held);
    __syncthreads();  // threads past the grid's edge load and wait like any other
    for (; t < part.end_tap; ++t) sum += tables.taps[t].weight * mine[tables.taps[t].distance];
  }

  Int64 at[3];
  Int64 cell = sheet;
  for (int k = 0; k < 3; ++k) {
    at[k] = corner[k] + thread[k];
    if (at[k] >= grid.axes[k].extent) return;
    cell += at[k] * grid.axes[k].stride;
  }
  if (source != nullptr) sum += kp::cast<Number>(source[cell]);
  to[cell] = is_kept(grid, at) ? from[cell] : kp::cast<T>(sum);
}

struct Plan {
  Tiles tiles{};
  std::vector<Part> parts{};
  std::vector<HeldTap<double>> taps{};

  int held_cells() const { return tiles.held[0] * tiles.held[1] * tiles.held[2]; }
};

void cut_into_parts(const Window& window, Plan& plan) {
  const Tiles& tiles = plan.tiles;
  const auto part_of = [&](const Tap<double>& tap) {
    std::array<int, 3> corner{};
    for (int k = 0; k < 3; ++k) {
      const int width = tiles.held[k] - tiles.sides[k] + 1;
      corner[k] = tap.offset[k] - (tap.offset[k] + window.grid.axes[k].radius) % width;
    }
    return corner;
  };
  std::vector<Tap<double>> taps = window.taps;
  std::stable_sort(taps.begin(), taps.end(),
                   [&](auto& a, auto& b) { return part_of(a) < part_of(b); });
  for (const Tap<double>& tap : taps) {
    const std::array<int, 3> corner = part_of(tap);
    if (plan.parts.empty() || !std::equal(corner.begin(), corner.end(), plan.parts.back().corner)) {
      plan.parts.push_back({{corner[0], corner[1], corner[2]}, 0});
    }
    int distance = 0;
    for (int k = 0; k < 3; ++k) distance = distance * tiles.held[k] + tap.offset[k] - corner[k];
    plan.taps.push_back({distance, tap.weight});
    plan.parts.back().end_tap = static_cast<int>(plan.taps.size());
  }
}

Plan make_plan(const Window& window) {
  constexpr int sides_by_rank[3][3]{{1, 1, 256}, {1, 8, 32}, {4, 4, 16}};
  Plan plan;
  Tiles& tiles = plan.tiles;
  tiles.total = window.grid.sheets.count();
  for (int k = 0; k < 3; ++k) {
    tiles.sides[k] = sides_by_rank[window.axes.size() - 1][k];
    tiles.counts[k] = kp::ceil_div(window.grid.axes[k].extent, tiles.sides[k]);
    tiles.held[k] = tiles.sides[k] + 2 * window.grid.axes[k].radius;
    tiles.total *= tiles.counts[k];
  }
  while (plan.held_cells() * sizeof(double) > most_shared_bytes) {
    const auto halo = [&](int k) { return tiles.held[k] - tiles.sides[k]; };
    const int widest = std::max({0, 1, 2}, [&](int a, int b) { return halo(a) < halo(b); });
    tiles.held[widest] = tiles.sides[widest] + halo(widest) / 2;
  }
  cut_into_parts(window, plan);
  return plan;
}

// The workspace holds the spare grid, the parts, and the taps.
std::size_t workspace(const kp::Problem& problem) {
  const Window window = window_of(problem);
  const Plan plan = make_plan(window);
  return tables_offset(window) + plan.parts.size() * sizeof(Part) +
         plan.taps.size() * sizeof(HeldTap<double>);
}

template <class Number>
Tables<Number> upload_tables(const kp::Call& call, const Window& window, const Plan& plan) {
  std::vector<HeldTap<Number>> taps;
  taps.reserve(plan.taps.size());
  for (const auto& [distance, weight] : plan.taps) {
    taps.push_back({distance, Window::convert<Number>(weight)});
  }
  auto* part_table = reinterpret_cast<Part*>(call.workspace() + tables_offset(window));
  auto* tap_table = reinterpret_cast<HeldTap<Number>*>(part_table + plan.parts.size());
  upload(call, plan.parts, part_table);
  upload(call, taps, tap_table);
  return {part_table, static_cast<int>(plan.parts.size()), tap_table, window.cval_as<Number>()};
}

template <class T>
void run(const kp::Call& call, const Window& window, const Plan& plan) {
  using Number = kp::Compute<T>;
  const Tables<Number> tables = upload_tables<Number>(call, window, plan);
  const Tiles& tiles = plan.tiles;
  const unsigned across = kp::blocks_for(tiles.total, 1);
  const kp::Grid launch{dim3(across, kp::blocks_for(tiles.total, across)),
                        dim3(tiles.sides[2], tiles.sides[1], tiles.sides[0]),
                        plan.held_cells() * sizeof(Number)};
  alternate<T>(call, window.iterations, [&](const T* from, T* to, Int64) {
    kp::launch(call, update<T>, launch, window.grid, tiles, tables, from, source_of<T>(call), to);
  });
}

kp::Launcher prepare(const kp::Problem& problem) {
  const Window window = window_of(problem);
  return [window, plan = make_plan(window)](const kp::Call& call) {
    if (window.iterations == 0) {
      kp::copy_bytes(call, call.out<void>(), call.in<void>(0), window.grid_bytes());
    } else {
      kp::visit(window.dtype, [&]<class T>(T) { run<T>(call, window, plan); });
    }
  };
}

}  // namespace
}  // namespace stencil::general
