// The tuned correlation: picks a tile and a strip, and has strips.cuh compiled for them.
#include <algorithm>
#include <cmath>
#include <kernelpipe/jit.hpp>
#include <limits>

#include "correlate/correlation.hpp"

namespace stencil::correlate {
namespace {

using std::to_string;

constexpr int threads = 256;
constexpr int warp_threads = 32;

struct Choice {
  Tiling tiling{};
  int strip = 1;
  double slots = std::numeric_limits<double>::infinity();
};

// Costs are in issue slots: the time in which a multiprocessor's schedulers issue one instruction
// for each thread of a block.
double slots_for(const Tiling& tiling, int strip, int multiprocessors) {
  constexpr double slots_a_shared_load = 4;  // one warp's a cycle, against four multiply-adds
  constexpr double slots_a_global_load = 14;
  constexpr double slots_a_store = 14;
  constexpr double slots_a_part = 150;  // its place, its weights and its barriers
  constexpr int sector_elements = 8;    // a row's ends are fetched as whole sectors
  const double shared_loads = tiling.part_x * (strip + tiling.part_y - 1 + tiling.part_y / 4.0);
  const double multiply_adds = static_cast<double>(strip) * tiling.part_y * tiling.part_x;
  const double bank_conflicts = std::max(1.0, 1.0 * warp_threads / tiling.width);
  const double sums =
      std::max(multiply_adds + shared_loads, slots_a_shared_load * shared_loads * bank_conflicts);
  const double global_loads =
      1.0 * tiling.tile_height() * (tiling.tile_width() + sector_elements) / threads;
  const double block = tiling.parts() * (sums + slots_a_global_load * global_loads + slots_a_part) +
                       slots_a_store * strip;
  // A lone block has too few warps to hide its waits, so it takes about as long as two.
  return block *
         static_cast<double>(std::max<Int64>(kp::ceil_div(tiling.tiles(), multiprocessors), 2));
}

// A configuration is "strip=N" or "width=N".
Choice choose(const kp::Problem& problem, const Correlation& correlation) {
  const View& view = correlation.view;
  const kp_device& device = problem.device();
  const std::size_t bytes = number_bytes(correlation.frame.dtype);
  // Two blocks a multiprocessor, so that one sums while the other loads.
  const std::size_t room = device.shared_bytes_per_multiprocessor / 2 - 1024;
  Choice best;
  const auto consider = [&](int strip, int height, int width) {
    const std::string_view config = problem.config();
    if (!config.empty() && config != "strip=" + to_string(strip) &&
        config != "width=" + to_string(width)) {
      return;
    }
    const Tiling tiling = tiling_for(view, height, width, bytes, room);
    if (shared_bytes(tiling, bytes) > room || tiling.tiles() > most_blocks) return;
    const double slots = slots_for(tiling, strip, device.multiprocessors);
    if (slots < best.slots) best = {tiling, strip, slots};
  };
  for (const int strip : {1, 2, 4, 8, 16}) {
    for (int width = 4; width <= threads; width *= 2)
      consider(strip, threads / width * strip, width);
    if (view.y.taps == 1) consider(strip, 1, threads * strip);
  }
  if (std::isinf(best.slots)) throw kp::Refusal("no such tile fits this window and grid");
  return best;
}

std::string braced(std::initializer_list<std::string> fields) {
  std::string text;
  for (const std::string& field : fields) text += (text.empty() ? "{" : ", ") + field;
  return text + "}";
}

// Without its size.
std::string literal(const Span& span) {
  return braced({"1", "1", to_string(span.taps), to_string(span.weight_stride)});
}

std::string type_name(kp::DType dtype) {
  constexpr const char* names[]{"float",        "double",    "kp::Half",
                                "kp::BFloat16", "kp::Int32", "kp::Int64"};
  return names[static_cast<int>(dtype)];
}

std::string constants_for(const kp::Problem& problem, const Choice& choice) {
  const Tiling& tiling = choice.tiling;
  const View& view = tiling.view;
  const std::string boundary =
      std::string("kp::Boundary::") + boundary_names[static_cast<std::size_t>(view.boundary)];
  std::string outer;
  for (int k = 0; k < view.outer_count; ++k) outer += literal(view.outer[k]) + ", ";
  const std::string view_literal =
      braced({literal(view.x), to_string(view.channels), literal(view.y),
              to_string(view.outer_count), braced({outer}), boundary});

  std::string text = "#include \"correlate/tiling.hpp\"\nnamespace stencil::correlate {\n";
  text += "using Stored = " + type_name(problem.input(0).dtype) + ";\n";
  text += "using Weight = " + type_name(problem.input(1).dtype) + ";\n";
  text += "using Number = kp::Compute<Stored>;\n";
  text += "inline constexpr int threads = " + to_string(threads) + ";\n";
  text += "inline constexpr int strip = " + to_string(choice.strip) + ";\n";
  text += "constexpr Tiling make_tiling() { return " +
          braced({view_literal, to_string(tiling.height), to_string(tiling.width),
                  to_string(tiling.part_y), to_string(tiling.part_x)}) +
          "; }\n}\n";
  return text;
}

// On a stack of tiny grids, most of each tile's threads would have nothing to do.
kp::Support supports(const kp::Problem& problem) {
  constexpr double naive_slots_a_tap = 20;
  constexpr double naive_slots_a_cell = 150;
  const Correlation correlation = correlation_of(problem);
  const Int64 cells = correlation.frame.grid.cells;
  if (cells == 0) return {.priority = 40};
  const Int64 waves = kp::ceil_div(cells, Int64{threads} * problem.device().multiprocessors);
  const double naive_slots =
      static_cast<double>(std::max<Int64>(waves, 4)) *
      (naive_slots_a_cell + naive_slots_a_tap * static_cast<double>(problem.input(1).size()));
  return {.priority = choose(problem, correlation).slots < naive_slots ? 40 : 8};
}

kp::Launcher prepare(const kp::Problem& problem) {
  const Correlation correlation = correlation_of(problem);
  const Window& frame = correlation.frame;
  if (frame.grid.cells == 0) return [](const kp::Call&) {};
  const Choice choice = choose(problem, correlation);
  kp::JitRequest request{.source = {"correlate.cu", "#include \"correlate/strips.cuh\"\n"},
                         .headers = kp::embedded_sources(),
                         .kernel = "correlate_strips",
                         .block_threads = threads,
                         .dynamic_shared_bytes = static_cast<int>(
                             shared_bytes(choice.tiling, number_bytes(frame.dtype)))};
  request.headers.push_back({"constants.hpp", constants_for(problem, choice)});
  const kp::JitKernel kernel(problem.device(), request);
  return [kernel, correlation, blocks = choice.tiling.tiles()](const kp::Call& call) {
    kp::visit(correlation.frame.dtype, [&]<class T>(T) {
      kernel.launch(call, blocks, correlation.filter, correlation.view, call.in<void>(0),
                    call.in<void>(1), correlation.frame.cval_as<kp::Compute<T>>(),
                    call.out<void>());
    });
  };
}

kp::ImplementationSpec tuned_on(kp::DeviceKind device) {
  return {.operation = "correlate",
          .name = "tuned",
          .summary = "compiled for the window's shape; strips of sums in registers",
          .device = device,
          .flags = kp::loop_safe | kp::repeatable | kp::jit | kp::concurrent,
          .configs = {"strip=4", "strip=8", "strip=16", "width=64", "width=256"},
          .supports = supports,
          .prepare = prepare};
}

const kp::Implementation emulated(tuned_on(kp::DeviceKind::emulator));
#ifdef KP_WITH_CUDA
const kp::Implementation native(tuned_on(kp::DeviceKind::cuda));
#endif

}  // namespace
}  // namespace stencil::correlate
