#include "verify/pipeline_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/emulator_mode.hpp"
#include "base/text.hpp"
#include "pipeline/definition.hpp"
#include "plan/inference.hpp"
#include "plan/planner.hpp"
#include "verify/checked_run.hpp"
#include "verify/isolated.hpp"

namespace kp::host {
namespace {

using Status = Verdict::Status;

// Each is about half a minute's work.
constexpr double most_emulated_work = 1e9;
constexpr double most_reference_work = 1e10;

struct Variant {
  DeviceKind device;
  std::string impl;  ///< empty: as the file says
};

void add_implementations(const std::vector<Step>& steps, const Registry& registry,
                         std::map<DeviceKind, std::set<std::string>>& names) {
  for (const OperationStep* step : operations_in(steps)) {
    const Operation* operation = registry.find(step->op.text);
    if (operation == nullptr) continue;
    for (const Implementation& each : operation->implementations)
      names[each.device()].insert(each.name);
  }
}

/// Flops, and as many again for each word moved. A `while` loop counts as one pass.
double work_in(const Block& block, const std::function<bool(const Implementation&)>& counts) {
  double work = 0;
  for (const Action& action : block) {
    const auto* loop = std::get_if<Loop>(&action);
    const double passes =
        loop == nullptr || loop->condition ? 1 : static_cast<double>(loop->runs());
    for (const Block* inner : blocks(action)) work += passes * work_in(*inner, counts);
    const auto* step = std::get_if<Compute>(&action);
    if (step == nullptr || !counts(*step->offer.implementation)) continue;
    const Cost cost = cost_of(step->task);
    work += cost.flops + cost.bytes / 4;
  }
  return work;
}

std::vector<std::string> choices_of(const Plan& plan) {
  std::vector<std::string> labels;
  for (const Compute* step : computes_in(plan.actions)) labels.push_back(step->offer.label());
  return labels;
}

class PipelineTest {
public:
  PipelineTest(std::string name, Pipeline pipeline, const Registry& registry,
               const TestScope& scope, bool fuse)
      : name_(std::move(name)),
        pipeline_(std::move(pipeline)),
        registry_(registry),
        scope_(scope),
        fuse_(fuse) {
    add_implementations(pipeline_.steps, registry, names_);
  }

  std::vector<Verdict> run() {
    add_variants();
    std::vector<std::optional<Verdict>> found(variants_.size());
    run_isolated(
        lanes_, scope_.timeout,
        [&](std::size_t index, const Tell& tell) { return attempt(variants_[index], tell); },
        [&](std::size_t index, const PieceResult& result) {
          found[index] = verdict_on(variants_[index], result);
        });

    std::vector<Verdict> verdicts;
    for (const std::optional<Verdict>& verdict : found) {
      if (verdict && verdict->status == Status::invalid)
        return {{name_, "", "", Status::invalid, verdict->detail}};
      if (verdict) verdicts.push_back(*verdict);
    }
    if (const std::vector<std::string> missed = missed_on_gpu(); !missed.empty()) {
      verdicts.push_back({name_, joined(missed), "cuda", Status::skipped, scope_.no_gpu});
    }
    if (verdicts.empty()) {
      verdicts.push_back({name_, scope_.impl, "", Status::skipped,
                          "none of its operations has that implementation there"});
    }
    return verdicts;
  }

private:
  bool runs_on(DeviceKind device) const {
    if (scope_.device.kind) return scope_.includes(device);
    return device == DeviceKind::cpu ||
           device == (scope_.no_gpu.empty() ? DeviceKind::cuda : DeviceKind::emulator);
  }

  bool is_wanted(const std::string& impl) const {
    return scope_.impl.empty() || scope_.impl == (impl.empty() ? "auto" : impl);
  }

  std::vector<std::string> missed_on_gpu() {
    std::vector<std::string> missed;
    if (scope_.no_gpu.empty() || !scope_.includes(DeviceKind::cuda)) return missed;
    std::ranges::copy_if(names_[DeviceKind::cuda], std::back_inserter(missed),
                         [&](const std::string& impl) { return is_wanted(impl); });
    return missed;
  }

  // The emulator uses one core, so its variants run side by side; the others take their turns.
  void add_variants() {
    for (const DeviceKind device : {DeviceKind::cpu, DeviceKind::emulator, DeviceKind::cuda}) {
      if (!runs_on(device)) continue;
      std::vector<std::string> impls(names_[device].begin(), names_[device].end());
      if (device != DeviceKind::emulator || !impls.empty() || scope_.device.kind)
        impls.insert(impls.begin(), "");
      lanes_.emplace_back();
      for (const std::string& impl : impls) {
        if (!is_wanted(impl)) continue;
        if (device == DeviceKind::emulator) lanes_.emplace_back();
        lanes_.back().push_back(variants_.size());
        variants_.push_back({device, impl});
      }
    }
  }

  Plan plan(const DeviceInfo& device, const std::string& impl) const {
    return make_plan(pipeline_, registry_, {.device = device, .impl = impl, .fuse = fuse_});
  }

  bool repeats_a_named_variant(const Plan& as_written) const {
    return std::ranges::any_of(variants_, [&](const Variant& other) {
      try {
        return other.device == as_written.device.kind && !other.impl.empty() &&
               choices_of(plan(as_written.device, other.impl)) == choices_of(as_written);
      } catch (const Error&) {
        return false;
      }
    });
  }

  // In the child. Nothing means that another variant does the very same.
  std::optional<std::pair<Status, std::string>> judge(const Variant& variant) {
    if (!device_ || device_->info().kind != variant.device) device_ = scope_.open(variant.device);
    Plan planned;
    try {
      planned = plan(device_->info(), variant.impl);
    } catch (const Error& refusal) {
      if (refusal.exit() != Exit::bad_input) throw;
      plan(describe_cpu(), "");  // throws if the pipeline itself is at fault
      if (variant.impl.empty() && variant.device != DeviceKind::emulator) throw;
      return {{Status::skipped, refusal.what()}};
    }
    if (variant.impl.empty() && repeats_a_named_variant(planned)) return std::nullopt;

    const auto compiles = [](const Compute* step) {
      return step->offer.implementation->has(KP_FLAG_JIT);
    };
    if (scope_.impl.empty() && !compiles_unasked(variant.device, scope_.device.ordinal) &&
        std::ranges::any_of(computes_in(planned.actions), compiles)) {
      return {{Status::skipped, needs_jit_emulator}};
    }
    const auto is_emulated = [](const Implementation& any) {
      return any.device() == DeviceKind::emulator;
    };
    const auto is_forced_reference = [&](const Implementation&) {
      return variant.impl == "reference";
    };
    if (work_in(planned.actions, is_emulated) > most_emulated_work ||
        work_in(planned.actions, is_forced_reference) > most_reference_work) {
      return {{Status::skipped, "it would take too long; give smaller params under `x-test`"}};
    }
    std::string failures;
    for (const Error& failure : run_checked(planned, *device_).failures)
      failures += failure.report();
    return {{failures.empty() ? Status::passed : Status::failed, failures}};
  }

  bool attempt(const Variant& variant, const Tell& tell) {
    const auto start = std::chrono::steady_clock::now();
    std::optional<std::pair<Status, std::string>> outcome;
    try {
      outcome = judge(variant);
    } catch (const Error& error) {
      outcome = {error.exit() == Exit::bad_input ? Status::invalid : Status::failed,
                 error.report()};
    }
    if (!outcome) return true;
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    tell({std::to_string(static_cast<int>(outcome->first)), outcome->second,
          std::to_string(taken.count())});
    return outcome->first != Status::failed;  // a GPU's errors stick to the process
  }

  std::optional<Verdict> verdict_on(const Variant& variant, const PieceResult& result) const {
    Verdict verdict{name_, variant.impl.empty() ? "auto" : variant.impl, to_string(variant.device),
                    Status::failed, "the run " + result.accident};
    if (!result.accident.empty()) return verdict;
    if (result.told.empty()) return std::nullopt;
    verdict.status = static_cast<Status>(std::stoi(result.told[0]));
    verdict.detail = result.told[1];
    verdict.seconds = std::stod(result.told[2]);
    return verdict;
  }

  std::string name_;
  Pipeline pipeline_;
  const Registry& registry_;
  const TestScope& scope_;
  bool fuse_;
  std::map<DeviceKind, std::set<std::string>> names_;
  std::vector<Variant> variants_;
  std::vector<std::vector<std::size_t>> lanes_;
  std::unique_ptr<Device> device_;  // opened only in children
};

}  // namespace

std::vector<Verdict> test_pipeline(const std::filesystem::path& file, const Overrides& overrides,
                                   const Registry& registry, const TestScope& scope, bool fuse) {
  Pipeline pipeline;
  try {
    const Node document = load_document(file);
    check_document(document);
    // One that is meant for `use` may well lack the params to be read any further.
    if (section(document, "expect") != nullptr) {
      pipeline = read_pipeline(document, file.parent_path(), overrides);
      expand(pipeline, registry);
    }
  } catch (const Error& error) {
    return {{file, "", "", Status::invalid, error.report()}};
  }
  if (pipeline.expectations.empty()) return {{file, "", "", Status::skipped, "it has no `expect`"}};
  return PipelineTest(file, std::move(pipeline), registry, scope, fuse).run();
}

}  // namespace kp::host
