#include "verify/conformance/examiner.hpp"

#include <fmt/format.h>

#include "device/jit.hpp"
#include "execute/prepared_step.hpp"
#include "plan/fuse/auction.hpp"

namespace kp::host::conformance {
namespace {

using Kind = Finding::Kind;

bool is_too_large(const Task& task, DeviceKind device, bool tiled) {
  const bool emulated = device == DeviceKind::emulator;
  Int64 elements = 0;
  for (const TensorType& type : task.inputs) elements = std::max(elements, type.size());
  for (const TensorType& type : task.outputs) elements = std::max(elements, type.size());
  const double slack = tiled ? 14 : 1;  // enough for a product of 512 x 256 x 256 on the emulator
  return static_cast<double>(elements) > slack * (emulated ? 2e4 : 2e6) ||
         cost_of(task).flops > slack * (emulated ? 5e6 : 1e8);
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

Device& Examiner::open(DeviceKind kind) {
  std::unique_ptr<Device>& device = devices_[kind];
  if (!device) device = scope_->open(kind);
  return *device;
}

bool Examiner::compile_ahead(const std::vector<std::pair<const Case*, Offer>>& trials) {
  prepare_side_by_side(trials.size(), [&](std::size_t i) {
    const auto& [drawn, subject] = trials[i];
    try {
      const DeviceInfo& gpu = open(DeviceKind::cuda).info();
      const Task task = drawn->task();
      if (is_too_large(task, gpu.kind, drawn->tiled)) return;
      const Offer offer = ask(*subject.implementation, task, gpu, subject.config);
      if (offer.accepted()) const PreparedStep compiled(task, offer, gpu);
    } catch (const Error&) {
      return;  // the trial itself meets the same, and reports it
    }
  });
  try {
    open(DeviceKind::cuda).synchronize();
    return true;
  } catch (const Error&) {
    return false;
  }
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
  Device& device = open(kind);

  announce("the operation's infer or cost");
  Task task;
  try {
    task = drawn.task();
  } catch (const Error& error) {
    if (error.exit() != Exit::bad_input) throw;
    return {Kind::unfit, error.what()};
  }
  if (is_too_large(task, kind, drawn.tiled)) return {Kind::too_large, "the samples are too large"};

  Task tried = task;
  const Implementation* implementation = subject.implementation;
  if (implementation == &description_subject()) {
    announce("describe");
    std::string reasons;
    const std::optional<Task> group =
        fusion::as_described(task, *registry_, device.info(), reasons);
    if (!group) return reasons.empty() ? Finding{} : Finding{Kind::declined, reasons};
    tried = *group;
    implementation = &tried.operation->implementations.front();
  }

  announce("supports or workspace");
  const Offer offer = ask(*implementation, tried, device.info(), subject.config);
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
    run_trial(tried, offer, device, examples_[0], examples_[1]);
    const bool proves_nothing = std::ranges::all_of(
        examples_, [](const Example& example) { return example.oracle.is_inconclusive(); });
    if (proves_nothing) return {Kind::inconclusive};
    return {Kind::passed};
  } catch (const std::exception& error) {
    const Tolerance tolerance = examples_[0].oracle.tolerance(0);
    return {Kind::failed, error.what(),
            fmt::format("rtol: {:.3g}, atol: {:.3g}", tolerance.relative, tolerance.absolute)};
  }
}

}  // namespace kp::host::conformance
