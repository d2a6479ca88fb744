// Which kernel runs a step, and in what shape.
#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "correlate/strips.hpp"
#include "tuned/view.hpp"

namespace stencil {

enum class Kernel { direct, resident, march, strips };

inline constexpr std::array kernel_names{"direct", "resident", "march", "strips"};

struct DirectShape {
  static constexpr int block_threads = 256;
  static constexpr int widest_span = 33;
  int run = 4;     ///< cells a thread
  int vector = 1;  ///< cells in one access to global memory
  int span_width = 4;
  bool folds_once = false;  ///< no read lies more than one extent outside the grid
};

struct Plan {
  Kernel kernel = Kernel::direct;
  DirectShape direct{};
  std::shared_ptr<const correlate::Strips> strips{};
  std::shared_ptr<const View> view{};  ///< this and the next two are for the tiled kernels
  TileShape shape{};
  Pass pass{};
  Int64 blocks = 0;
  int least_shared_bytes = 0;
  double cycles = 0;  ///< estimated, for all the iterations

  Int64 passes(Int64 iterations) const { return kp::ceil_div(iterations, pass.depth); }
  /// Whether the two round their sums alike, whatever their tiles and depths.
  bool sums_like(const Plan& other) const {
    return kernel == other.kernel && shape.period == other.shape.period &&
           shape.is_paired == other.shape.is_paired;
  }
  /// Of the kernel's file, and after "stencil_" of its function.
  std::string source_name() const {
    constexpr std::array flows{"", "_ring", "_lone"};
    return std::string(kernel_names[static_cast<int>(kernel)]) +
           flows[static_cast<int>(shape.flow)];
  }
  int threads() const {
    if (strips) return correlate::Strips::threads;
    return kernel == Kernel::direct ? DirectShape::block_threads : shape.threads();
  }
  int shared_bytes() const {
    if (strips)
      return static_cast<int>(correlate::shared_bytes(strips->tiling, shape.number_bytes));
    const int planes = kernel == Kernel::march      ? shape.marching_planes()
                       : kernel == Kernel::resident ? shape.resident_planes()
                                                    : 0;
    return std::max(planes * shape.plane_size() * shape.number_bytes + 8 * shape.barriers(),
                    least_shared_bytes);
  }
};

/// Every plan that fits the step and the device, the direct kernel's first. Some have
/// `least_levels`, even if there are fewer iterations.
std::vector<Plan> candidate_plans(const Window& window, const kp_device& device,
                                  int least_levels = 1);

/// The taps in spans of `width` weights, each span starting at a multiple of `vector`.
struct SpanOfTaps {
  std::array<int, 3> offset{};
  std::vector<double> weights{};
};
std::vector<SpanOfTaps> spans_of(const Window& window, int width, int vector);

/// The text of constants.hpp, which specialises a kernel.
std::string constants_for(const Window& window, const Plan& plan);

}  // namespace stencil
