// Chooses the ring's tile, and its cluster.
#pragma once

#include <array>

#include "tuned/slicing.hpp"

namespace matmul {

struct RingTile {
  int height;
  int width;
  bool is_transposed = false;

  /// For tf32 through float16 copies.
  constexpr bool suits_float32() const {
    return height == 128 && width % 32 == 0 && !is_transposed;
  }
  bool operator==(const RingTile&) const = default;
};

/// Those for which OneProduct is built.
inline constexpr auto one_product_tiles = std::to_array<RingTile>({
    // clang-format off
    {128, 256}, {128, 192}, {128, 160}, {128, 128}, {128, 112}, {128, 96}, {128, 64},
    {64, 192}, {64, 160}, {64, 128}, {64, 112}, {64, 80}, {64, 64},
    {128, 176, true}, {128, 160, true}, {128, 144, true},
    {128, 112, true}, {128, 96, true}, {128, 80, true},
    {64, 192, true}, {64, 144, true}, {64, 112, true}, {64, 96, true}, {64, 80, true},
    // clang-format on
});

/// Those for which Tf32Product is built.
inline constexpr auto tf32_tiles = std::to_array<RingTile>({
    // clang-format off
    {128, 128}, {128, 96}, {128, 64},
    {64, 128}, {64, 96}, {64, 64},
    {128, 256, true}, {128, 192, true}, {128, 160, true}, {128, 144, true}, {128, 128, true},
    {128, 112, true}, {128, 96, true}, {128, 80, true}, {128, 64, true},
    {64, 112, true}, {64, 96, true}, {64, 64, true},
    // clang-format on
});

/// `plan` has its copies, whose time is not counted. `widest` is from the `config`, or 0.
Candidate with_best_ring_tile(Plan plan, const Step& step, const kp::Problem& problem, int widest);

}  // namespace matmul
