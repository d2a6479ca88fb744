// A loop's counter and test. They live in the device's memory and run there, so that no pass
// waits for the host.
#pragma once

#include <kernelpipe/dtype.hpp>

#include "pipeline/formula.hpp"

namespace kp::host {

struct LoopState {
  Int64 passes = 0;  ///< for an arm of an `if`, how often it was taken
  bool running = false;
  bool has_passed = false;  ///< has finished a pass since it last started
  // These stay set however often an inner loop runs.
  bool unmet = false;
  bool read_nan = false;
  bool has_ever_passed = false;
  Int64 looked_at_stop = 0;  ///< when, in nanoseconds
};

struct ScalarRead {
  const void* data;
  std::uint32_t term;
  DType dtype;
};

struct LoopControl {
  LoopState* state = nullptr;
  Int64* count = nullptr;      ///< the copy of `passes` that steps read
  Int64* progress = nullptr;   ///< a copy in mapped memory for the host to watch, or null
  const bool* stop = nullptr;  ///< in mapped memory, or null; the host sets it to end the loop
  Int64 repeat = 0;
  Int64 first = 0;
  Int64 stride = 1;
  const Int64* base = nullptr;  ///< if not null, `count` is `passes` plus this and `offset`
  Int64 offset = 0;
  Term* terms = nullptr;
  std::size_t term_count = 0;  ///< 0 with no `while`
  bool single_precision = false;
  bool is_arm = false;  ///< of an `if`, in which a NaN is a value like any other
  int read_count = 0;
  ScalarRead reads[32] = {};
};

KP_HOST_DEVICE inline Number load_scalar(const ScalarRead& read) {
  switch (read.dtype) {
    case DType::int32: return Number::whole(*static_cast<const Int32*>(read.data));
    case DType::int64: return Number::whole(*static_cast<const Int64*>(read.data));
    case DType::float16: return {cast<double>(*static_cast<const Half*>(read.data))};
    case DType::bfloat16: return {cast<double>(*static_cast<const BFloat16*>(read.data))};
    case DType::float32: return {*static_cast<const float*>(read.data)};
    default: return {*static_cast<const double*>(read.data)};
  }
}

KP_HOST_DEVICE inline bool condition_holds(const LoopControl& control) {
  for (int i = 0; i < control.read_count; ++i) {
    const Number value = load_scalar(control.reads[i]);
    if (arithmetic::is_nan(value.real) && !control.is_arm) {
      control.state->read_nan = true;
      return false;
    }
    control.terms[control.reads[i].term].value = value;
  }
  return evaluate(control.terms, control.term_count, control.single_precision).real != 0;
}

/// Runs before the first pass and after each, and says whether another follows. Once the loop has
/// stopped it does nothing.
KP_HOST_DEVICE inline bool advance(const LoopControl& control, bool first) {
  LoopState& state = *control.state;
  state.has_passed = !first && (state.running || state.has_passed);
  if (state.has_passed) state.has_ever_passed = true;
  if (control.is_arm) {
    if (!first) return false;
    state.running = condition_holds(control);
    *control.count = state.running ? 1 : 0;
    state.passes += *control.count;
    return state.running;
  }
  if (!first && !state.running) return false;
  const Int64 passes = first ? control.first : state.passes + control.stride;
  state.passes = passes;
  *control.count = passes + (control.base != nullptr ? *control.base + control.offset : 0);
  if (control.progress != nullptr) *control.progress = passes;

  const bool tested = control.term_count > 0;
  const bool wanted = !tested || condition_holds(control);
  const bool running = wanted && passes <= control.repeat - control.stride;
  if (tested && wanted && !running) state.unmet = true;
  return state.running = running;
}

/// Makes an action depend on where in its period a loop stopped. With no state it always holds.
struct AtPhase {
  const LoopState* state = nullptr;
  Int64 period = 1;
  Int64 phase = 0;

  KP_HOST_DEVICE bool holds() const { return state == nullptr || state->passes % period == phase; }
};

}  // namespace kp::host
