// What hooks.cpp offers to the instrumented files.
#pragma once

#include <kernelpipe/emulator_abi.h>

#pragma GCC visibility push(hidden)
namespace kp::emulator {

/// Runs one launch. The emulator's table is current for as long as that takes.
kp_status run(const kp_emulator_extension& emulator, kp_emulator_launch_args& args);

int barrier(int predicate, const char* file, int line);
uint64_t warp(int kind, unsigned mask, uint64_t value, unsigned lane, const char* file, int line);
void fence();
void* dynamic_shared();

/// An atomic update in two halves. No other thread runs between them.
void begin_atomic(const void* address, void* old, size_t bytes);
void end_atomic(void* address, const void* value, size_t bytes);

}  // namespace kp::emulator
#pragma GCC visibility pop
