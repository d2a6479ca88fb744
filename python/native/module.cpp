// kernelpipe._native: the C library, as thinly as Python allows.
#include <nanobind/stl/string.h>

#include <memory>

#include "calls.hpp"

namespace native {
namespace {

nb::object from_errors(const char* name) {
  return nb::module_::import_("kernelpipe._errors").attr(name);
}

void print_line(void* /*call*/, const char* line) {
  const nb::gil_scoped_acquire locked;
  try {
    nb::print(decode(line));
  } catch (nb::python_error& error) {
    error.discard_as_unraisable("printing a frame");
  }
}

}  // namespace

nb::str decode(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

Call::Call()
    : listener_{
          sizeof(kp_listener), this,
          [](void* call, const char* text) { static_cast<Call*>(call)->notes_.emplace_back(text); },
          print_line,
          [](void* call) -> std::int32_t {
            const nb::gil_scoped_acquire locked;
            if (PyErr_CheckSignals() == 0) return 0;
            static_cast<Call*>(call)->raised_ = std::make_exception_ptr(nb::python_error());
            return 1;
          }} {}

std::string Call::conclude(const kp_error* error) {
  const std::unique_ptr<const kp_error, void (*)(const kp_error*)> owner(error, kp_error_free);
  if (raised_) std::rethrow_exception(raised_);
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  for (const std::string& note : notes_) from_errors("warn")(decode(note));
  if (error == nullptr) return {};
  if (error->kind == KP_ERROR_CHECK) return error->text;
  const nb::object type =
      from_errors(error->kind == KP_ERROR_PIPELINE ? "PipelineError" : "DeviceError");
  PyErr_SetObject(type.ptr(), decode(error->text).ptr());
  throw nb::python_error();
}

// Never freed: at exit the GPU's driver may have gone first.
kp_context* context() {
  static kp_context* shared = nullptr;  // the GIL guards it
  if (shared != nullptr) return shared;
  kp_context* opened = nullptr;
  Call::make([&](const kp_listener*) { return kp_context_open(&opened); });
  if (shared == nullptr) return shared = opened;
  const nb::gil_scoped_release unlocked;
  kp_context_free(opened);  // another thread was quicker
  return shared;
}

}  // namespace native

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace native;
  nb::set_leak_warnings(false);  // plugins live as long as the process, and so do their functions
  module.attr("version") = KERNELPIPE_VERSION;
  module.def("load_plugin", [](const std::string& path) {
    kp_context* const plugins = context();
    Call::make([&](const kp_listener*) { return kp_context_load_plugin(plugins, path.c_str()); });
  });
  bind_programs(module);
  bind_shortcuts(module);
  bind_functions(module);
}
