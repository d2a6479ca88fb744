#include "verify/conformance/examiner.hpp"

#include <fmt/format.h>

namespace kp::host::conformance {
namespace {

using Kind = Finding::Kind;

bool is_too_large(const Task& task, DeviceKind device) {
  const bool emulated = device == DeviceKind::emulator;
  Int64 elements = 0;
  for (const TensorType& type : task.inputs) elements = std::max(elements, type.size());
  for (const TensorType& type : task.outputs) elements = std::max(elements, type.size());
  return elements > (emulated ? 20'000 : 2'000'000) || cost_of(task).flops > (emulated ? 5e6 : 1e8);
}

}  // namespace

Fields Finding::encode() const {
  return {{static_cast<char>(kind)}, detail, tolerance, std::to_string(seconds)};
}

Finding Finding::decode(const PieceResult& result) {
  Finding finding;
  if (const Fields& told = result.told; told.size() == 4) {
    finding = {static_cast<Kind>(told[0][0]), told[1], told[2], std::stod(told[3])};
  }
  if (result.accident.empty()) return finding;
  return {Kind::failed, (finding.detail.empty() ? "it" : finding.detail) + " " + result.accident};
}

Finding Examiner::examine(const Case& drawn, const Offer& subject, const Tell& tell) {
  const auto start = std::chrono::steady_clock::now();
  std::string running;
  Finding finding;
  try {
    finding = try_examining(drawn, subject, [&](const char* what) {
      running = what;
      tell(Finding{.detail = what}.encode());
    });
  } catch (const std::exception& error) {
    finding = {Kind::failed, running + " failed: " + error.what()};
  }
  finding.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  tell(finding.encode());
  return finding;
}

Finding Examiner::try_examining(const Case& drawn, const Offer& subject,
                                const std::function<void(const char*)>& announce) {
  const DeviceKind kind = subject.implementation->device();
  if (kind == DeviceKind::emulator && !drawn.emulated) return {};
  announce("opening the device");
  std::unique_ptr<Device>& device = devices_[kind];
  if (!device) device = scope_->open(kind);

  announce("the operation's infer or cost");
  Task task;
  try {
    task = drawn.task();
  } catch (const Error& error) {
    if (error.exit() != Exit::bad_input) throw;
    return {Kind::unfit, error.what()};
  }
  if (is_too_large(task, kind)) return {Kind::too_large, "the samples are too large"};

  announce("supports or workspace");
  const Offer offer = ask(*subject.implementation, task, device->info(), subject.config);
  if (!offer.accepted()) return {Kind::declined, offer.refusal};

  if (examples_.size() < 2 || examples_case_ != drawn) {
    announce("the reference");
    examples_.clear();
    examples_case_ = drawn;
    for (const std::uint64_t round : {0, 1}) {
      const std::vector<HostTensor> inputs = drawn.inputs(task, round);
      examples_.push_back({inputs, Oracle(task, inputs)});
    }
  }

  announce("it");
  try {
    run_trial(task, offer, *device, examples_[0], examples_[1]);
    return {Kind::passed};
  } catch (const std::exception& error) {
    const Tolerance tolerance = examples_[0].oracle.tolerance(0);
    return {Kind::failed, error.what(),
            fmt::format("rtol: {:.3g}, atol: {:.3g}", tolerance.relative, tolerance.absolute)};
  }
}

}  // namespace kp::host::conformance
