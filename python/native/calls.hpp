// Calls into the library from Python: without the GIL, and with its notes and errors made Python's.
#pragma once

#include <kernelpipe/host.h>
#include <nanobind/nanobind.h>

#include <string>
#include <vector>

namespace native {

namespace nb = nanobind;

/// The process's one context, opened on first use.
kp_context* context();

class Call {
public:
  /// `function` gets the listener, and returns what the library does. A failed check is no
  /// exception here: its text comes back.
  template <class Function>
  static std::string make(const Function& function) {
    Call call;
    const kp_error* error = nullptr;
    {
      // The library may wait for a thread that runs a Python implementation.
      const nb::gil_scoped_release unlocked;
      error = function(&call.listener_);
    }
    return error == nullptr && call.notes_.empty() && !call.raised_ ? "" : call.conclude(error);
  }

private:
  Call();
  std::string conclude(const kp_error* error);

  kp_listener listener_;
  std::vector<std::string> notes_;
  std::exception_ptr raised_;  // by a signal handler
};

/// Users' text need not be valid UTF-8.
nb::str decode(const std::string& text);

void bind_programs(nb::module_& module);
void bind_shortcuts(nb::module_& module);
void bind_functions(nb::module_& module);

}  // namespace native
