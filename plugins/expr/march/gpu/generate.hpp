// The two headers that kernels/march/march.cu includes.
#pragma once

#include "layout.hpp"

namespace expr::march::gpu {

/// The grid, its edges and the tile, as constants.
std::string generate_constants(const Layout& layout, Int64 unroll, Int64 resident_blocks);

/// The struct Trip, which makes one step of every field.
std::string generate_trip(const Layout& layout);

}  // namespace expr::march::gpu
