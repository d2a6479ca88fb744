// Runs a plugin's CUDA kernels on the CPU, one fiber a thread, and checks everything they do.
#pragma once

#include <kernelpipe/emulator_abi.h>

#include <memory>

namespace kp::host {

class Device;

/// The device `emulator:jit`.
std::unique_ptr<Device> open_jit_emulator();

/// What plugins get for KP_EXTENSION_EMULATOR.
const kp_emulator_extension& emulator_extension();

}  // namespace kp::host
