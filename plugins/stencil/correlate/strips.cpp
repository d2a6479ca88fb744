#include "correlate/strips.hpp"

#include <algorithm>

namespace stencil::correlate {
namespace {

using std::to_string;

constexpr int threads = Strips::threads;
constexpr int warp_threads = 32;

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

std::string braced(std::initializer_list<std::string> fields) {
  std::string text;
  for (const std::string& field : fields) text += (text.empty() ? "{" : ", ") + field;
  return text + "}";
}

// Without its size.
std::string literal(const Span& span) {
  return braced({"1", "1", to_string(span.taps), to_string(span.weight_stride)});
}

}  // namespace

Strips quickest_strips(const View& view, kp::DType dtype, const kp_device& device,
                       std::string_view config) {
  const std::size_t bytes = number_bytes(dtype);
  // Two blocks a multiprocessor, so that one sums while the other loads.
  const std::size_t room = device.shared_bytes_per_multiprocessor / 2 - 1024;
  Strips best;
  const auto consider = [&](int strip, int height, int width) {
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
  return best;
}

std::string type_name(kp::DType dtype) {
  constexpr const char* names[]{"float",        "double",    "kp::Half",
                                "kp::BFloat16", "kp::Int32", "kp::Int64"};
  return names[static_cast<int>(dtype)];
}

std::string constants_for(const Strips& strips, kp::DType dtype, const std::string& weight_type) {
  const Tiling& tiling = strips.tiling;
  const View& view = tiling.view;
  const std::string boundary =
      std::string("kp::Boundary::") + boundary_names[static_cast<std::size_t>(view.boundary)];
  std::string outer;
  for (int k = 0; k < view.outer_count; ++k) outer += literal(view.outer[k]) + ", ";
  const std::string view_literal =
      braced({literal(view.x), to_string(view.channels), literal(view.y),
              to_string(view.outer_count), braced({outer}), boundary});

  std::string text = "#include \"correlate/tiling.hpp\"\nnamespace stencil::correlate {\n";
  text += "using Stored = " + type_name(dtype) + ";\n";
  text += "using Number = kp::Compute<Stored>;\n";
  text += "using Weight = " + weight_type + ";\n";
  text += "inline constexpr int threads = " + to_string(threads) + ";\n";
  text += "inline constexpr int strip = " + to_string(strips.strip) + ";\n";
  text += "constexpr Tiling make_tiling() { return " +
          braced({view_literal, to_string(tiling.height), to_string(tiling.width),
                  to_string(tiling.part_y), to_string(tiling.part_x)}) +
          "; }\n}\n";
  return text;
}

}  // namespace stencil::correlate
