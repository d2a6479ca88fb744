// A correlate step's parameters, checked and put in the forms that its implementations want.
#pragma once

#include "correlate/tiling.hpp"
#include "window.hpp"

namespace stencil::correlate {

struct Correlation : Layout {
  Window frame;  ///< the grid, the boundary and cval as a stencil's, with no taps
};

/// Throws a Refusal that names what is at fault.
Correlation correlation_of(const kp::Problem& problem);

/// For a stencil's weights, with their zeros, in row-major order.
Layout layout_of(const Window& window);

/// The stencil that does the same. It reads the weights, which must be on the host.
Window as_stencil(const kp::Problem& problem);

/// Cuts the window into parts of at most 32 rows that fit `bytes` of shared memory with their tile.
Tiling tiling_for(const View& view, int height, int width, std::size_t number_bytes,
                  std::size_t bytes);

inline std::size_t shared_bytes(const Tiling& tiling, std::size_t number_bytes) {
  return tiling.number_cells() * number_bytes + tiling.table_cells() * sizeof(Int64);
}

/// The size of kp::Compute<T>.
inline std::size_t number_bytes(kp::DType dtype) { return kp::size_of(dtype) == 8 ? 8 : 4; }

inline constexpr Int64 most_blocks = (Int64{1} << 31) - 1;

}  // namespace stencil::correlate
