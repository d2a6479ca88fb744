#include "device/emulator/fiber.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace kp::host::emulator {
namespace context = boost::context;

struct Fiber::Contexts {
  context::stack_context stack;
  // In unions, so that their destructors, which unwind, never run.
  union {
    context::fiber own;
  };
  union {
    context::fiber scheduler;
  };

  Contexts()
      : stack(context::protected_fixedsize_stack(stack_bytes).allocate()), own(), scheduler() {}
  Contexts(const Contexts&) = delete;
  Contexts& operator=(const Contexts&) = delete;

  ~Contexts() {
#ifdef __SANITIZE_ADDRESS__
    // Frames that never returned leave their red zones marked.
    __asan_unpoison_memory_region(static_cast<char*>(stack.sp) - stack.size, stack.size);
#endif
    context::protected_fixedsize_stack(stack_bytes).deallocate(stack);
  }
};

Fiber::Fiber(void (*body)(), std::size_t index) : contexts_(std::make_unique<Contexts>()) {
  Contexts* contexts = contexts_.get();
  char* top = static_cast<char*>(contexts->stack.sp);
  bottom_ = top - stack_bytes;
  const std::size_t stagger = index % 16 * 256;
  contexts->own =
      context::fiber(std::allocator_arg,
                     context::preallocated(top - stagger, stack_bytes - stagger, contexts->stack),
                     context::protected_fixedsize_stack(stack_bytes),
                     [contexts, body](context::fiber&& scheduler) -> context::fiber {
                       contexts->scheduler = std::move(scheduler);
                       while (true) body();
                     });
}

Fiber::Fiber(Fiber&&) noexcept = default;
Fiber::~Fiber() = default;

void Fiber::resume() { contexts_->own = std::move(contexts_->own).resume(); }

void Fiber::suspend() {
  context::fiber& scheduler = contexts_->scheduler;  // this object may move in the meantime
  scheduler = std::move(scheduler).resume();
}

}  // namespace kp::host::emulator
