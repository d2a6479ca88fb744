// What cost models know of a GPU beyond kp_device: one row of physical quantities an architecture.
// A model adds only what is its own kernels' doing, and bench/models.py sets both against the
// clock.
#pragma once

#include <kernelpipe/abi.h>

#include <array>
#include <cmath>

namespace kp {

/// Rates are those of one multiprocessor, while all of them work.
struct Machine {
  int compute_capability = 0;
  double cycles_per_second = 0;       ///< under load
  double memory_bytes_per_cycle = 0;  ///< read and written, by a large copy
  double l2_bytes_per_cycle = 0;
  double float32_lanes = 0;  ///< multiply-adds a cycle
  double float64_lanes = 0;
  double mma_lanes = 0;   ///< of 16-bit floats into float32 sums, by mma.sync
  double schedulers = 4;  ///< each issues one warp's instruction a cycle
  double memory_latency_cycles = 600;
  double barrier_cycles = 50;
  double launch_cycles = 3500;  ///< from one kernel's end to the next one's work, in a graph

  constexpr double seconds(double cycles) const { return cycles / cycles_per_second; }
};

/// Only Hopper's row is measured, and its bandwidth lies between the H100's and the H200's. The
/// others are rough figures for a typical card.
inline constexpr std::array machines{
    // clang-format off
    //      sm   clock   memory  L2  float32  float64  mma
    Machine{75,  1.55e9, 5.0,    16, 64,      2,       256},
    Machine{80,  1.41e9, 10.0,   20, 64,      32,      1024},
    Machine{86,  1.70e9, 6.0,    16, 128,     2,       256},
    Machine{89,  2.50e9, 3.0,    14, 128,     2,       256},
    Machine{90,  1.75e9, 16.0,   20, 128,     64,      1200},
    Machine{100, 1.85e9, 24.0,   30, 128,     64,      1200},
    Machine{103, 1.85e9, 24.0,   30, 128,     2,       1200},
    Machine{120, 2.40e9, 4.0,    16, 128,     2,       256},
    // clang-format on
};

/// The row of the newest architecture that is not newer than the device.
constexpr Machine machine_of(const kp_device& device) {
  Machine found = machines.front();
  for (const Machine& machine : machines) {
    if (machine.compute_capability <= device.compute_capability) found = machine;
  }
  return found;
}

/// What the driver takes of shared memory, for each block.
inline constexpr int reserved_shared_bytes = 1024;

/// The time of two things that overlap well, though never perfectly.
inline double overlapped(double a, double b) {
  return std::sqrt(std::sqrt(a * a * a * a + b * b * b * b));
}

}  // namespace kp
