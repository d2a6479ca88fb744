// What the handles of host.h stand for, and what its functions share.
#pragma once

#include <kernelpipe/host.h>

#include "api/context.hpp"
#include "device/host_extensions.hpp"

struct kp_context : kp::host::Context {
  using Context::Context;
};

struct kp_pipeline {
  kp::host::Pipeline read;
  std::vector<std::string> output_names;
};

namespace kp::host {

const kp_error* make_error(int kind, std::string text) noexcept;
/// For the exception that is being handled.
const kp_error* current_error() noexcept;

/// Runs the body of a C function.
template <class Body>
const kp_error* as_error(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

class Listener {
public:
  explicit Listener(const kp_listener* given) : raw_(read_sized(given)), plugin_notes_(notes()) {}

  Notes notes() const;
  Interruption interruption() const;
  void print(const std::string& name, const Tensor& tensor) const;

private:
  kp_listener raw_;
  PluginNotes plugin_notes_;
};

/// A request, with its arrays in the pipeline and its device open.
struct Request {
  /// `may_imagine`: with no GPU, plan for a nominal one.
  Request(const kp_request* given, const Listener& listener, bool may_imagine = false);

  kp_request raw;
  Pipeline pipeline;
  std::vector<std::string> names;
  std::optional<GpuScope> scope;
  std::unique_ptr<Device> device;
  PlanOptions options;
};

}  // namespace kp::host
