// What reading and writing PNG share.
#pragma once

#include <png.h>

#include <csetjmp>
#include <exception>
#include <functional>

#include "io/formats.hpp"

namespace kp::host::png {

/// libpng reports errors by longjmp, and exceptions must not cross it. This carries one over.
class ErrorBridge {
public:
  /// `raise` throws the exception for a message of libpng's.
  explicit ErrorBridge(std::function<void(const char*)> raise) : raise_(std::move(raise)) {}

  /// Runs `calls` to libpng, which must keep nothing with a destructor on the stack.
  template <class Calls>
  void run(png_structp png, const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) std::rethrow_exception(failure_);
    calls();
  }

  /// Runs `action` inside a callback of libpng's.
  template <class Action>
  static void call_back(png_structp png, const Action& action) {
    auto& self = *static_cast<ErrorBridge*>(png_get_error_ptr(png));
    try {
      return action(self);
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    png_longjmp(png, 1);
  }

  static void on_error(png_structp png, const char* message) {
    call_back(png, [&](ErrorBridge& self) { self.raise_(message); });
  }

private:
  std::function<void(const char*)> raise_;
  std::exception_ptr failure_;
};

std::unique_ptr<TensorReader> open(std::unique_ptr<InputFile> file, const ReadOptions& options);

}  // namespace kp::host::png
