// The rates of one core, from which the CPU's estimates are made.
#pragma once

namespace expr::cpu {

inline constexpr double launch_seconds = 1e-6;
inline constexpr double bytes_a_second = 8e9;
inline constexpr double additions_a_second = 5e9;

}  // namespace expr::cpu
