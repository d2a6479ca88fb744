// What hooks.cpp offers to the instrumented files.
#pragma once

#include <kernelpipe/emulator_abi.h>

// A report names the line that called such a function.
#define KP_INLINE [[gnu::always_inline]] inline

#pragma GCC visibility push(hidden)
namespace kp::emulator {

/// Dynamic shared memory lies at one address, so that an `extern __shared__` array can name it.
inline constexpr size_t dynamic_margin = KP_EMULATOR_SHARED_ALIGNMENT;
extern char dynamic_memory[KP_EMULATOR_DYNAMIC_BYTES + 2 * dynamic_margin];

bool is_on_device();

/// For `<<<...>>>`. It returns CUDA's error, or throws if the fault fails a step.
int launch(kp_emulator_launch_args& args);
/// False after a fault, or it throws likewise.
bool use_memory(int action, int side, const void* address, size_t bytes, const char* caller);
void* allocate(size_t bytes, int side);
void* move_unchecked(void* to, const void* from, size_t bytes);
void* fill_unchecked(void* to, int byte, size_t bytes);

/// Runs one launch. The emulator's table is current for as long as that takes.
kp_status run(const kp_emulator_extension& emulator, kp_emulator_launch_args& args);

int barrier(int predicate, const char* file, int line);
uint64_t warp(int kind, unsigned mask, uint64_t value, unsigned lane, const char* file, int line);
void fence();
void block_fence();
void trap(const char* file, int line);
void* dynamic_shared();

/// An atomic update in two halves. No other thread runs between them.
void begin_atomic(const void* address, void* old, size_t bytes);
void end_atomic(void* address, const void* value, size_t bytes);

}  // namespace kp::emulator
#pragma GCC visibility pop
