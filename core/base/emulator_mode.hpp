// On the emulator, a kernel that is compiled at run time needs a C++ compiler and a second or two.
// So `emulator` runs one only where its implementation is named, and `emulator:jit` wherever it
// can.
#pragma once

#include <kernelpipe/jit_abi.h>

#include <kernelpipe/declare.hpp>

namespace kp::host {

/// `emulator:jit` is the second device of its kind.
inline constexpr int jit_emulator_ordinal = 1;

/// Whether implementations with KP_FLAG_JIT, and fused groups, run on a device without being named.
inline bool compiles_unasked(DeviceKind kind, int ordinal) {
  return kind != DeviceKind::emulator || ordinal == jit_emulator_ordinal;
}

inline constexpr const char* needs_jit_emulator =
    "its kernels are compiled at run time: use --device emulator:jit";

}  // namespace kp::host
