// A stack of its own for one emulated thread.
#pragma once

#include <cstddef>
#include <memory>

namespace kp::host::emulator {

class Fiber {
public:
  /// The fiber calls `body` again and again. `index` staggers the stacks in the processor's cache.
  Fiber(void (*body)(), std::size_t index);
  Fiber(Fiber&&) noexcept;
  /// Drops the stack without unwinding it: a kernel's frames own nothing.
  ~Fiber();

  /// Runs the fiber until it calls `suspend`.
  void resume();
  void suspend();

  bool on_stack(const void* address) const {
    return static_cast<std::size_t>(static_cast<const char*>(address) - bottom_) < stack_bytes;
  }

private:
  static constexpr std::size_t stack_bytes = std::size_t{576} * 1024;  // CUDA allows 512 KiB

  struct Contexts;
  std::unique_ptr<Contexts> contexts_;
  char* bottom_ = nullptr;
};

}  // namespace kp::host::emulator
