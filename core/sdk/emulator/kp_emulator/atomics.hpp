// CUDA's atomic functions. They are inlined so that a report names the caller's line.
#pragma once

#include <kp_emulator/hooks.hpp>
#include <type_traits>

namespace kp::emulator {

template <class T, class Update>
KP_INLINE T atomically(T* address, Update update) {
  T old;
  begin_atomic(address, &old, sizeof(T));
  const T value = update(old);
  end_atomic(address, &value, sizeof(T));
  return old;
}

/// Integer atomics wrap.
template <class T>
auto wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(value);
  } else {
    return value;
  }
}

}  // namespace kp::emulator

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KP_SCOPED_ATOMIC(name, result)                                            \
  template <class T>                                                              \
  KP_INLINE T name(T* address, std::type_identity_t<T> value) {                   \
    return kp::emulator::atomically(                                              \
        address, [=]([[maybe_unused]] T old) { return static_cast<T>(result); }); \
  }
#define KP_ATOMIC(name, result)  \
  KP_SCOPED_ATOMIC(name, result) \
  KP_SCOPED_ATOMIC(name##_block, result) KP_SCOPED_ATOMIC(name##_system, result)
// NOLINTEND(bugprone-macro-parentheses)

KP_ATOMIC(atomicAdd, kp::emulator::wrapping(old) + kp::emulator::wrapping(value))
KP_ATOMIC(atomicSub, kp::emulator::wrapping(old) - kp::emulator::wrapping(value))
KP_ATOMIC(atomicExch, value)
KP_ATOMIC(atomicMin, value < old ? value : old)
KP_ATOMIC(atomicMax, value > old ? value : old)
KP_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
KP_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
KP_ATOMIC(atomicAnd, (old & value))
KP_ATOMIC(atomicOr, old | value)
KP_ATOMIC(atomicXor, old ^ value)
#undef KP_ATOMIC
#undef KP_SCOPED_ATOMIC

template <class T>
KP_INLINE T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return kp::emulator::atomically(address, [=](T old) { return old == expected ? value : old; });
}
#define atomicCAS_block atomicCAS
#define atomicCAS_system atomicCAS
