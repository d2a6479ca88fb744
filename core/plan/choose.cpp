// Which implementation runs each step, and why.
#include <fmt/format.h>

#include <algorithm>

#include "base/emulator_mode.hpp"
#include "base/text.hpp"
#include "plan/passes.hpp"
#include "plan/tuning_record.hpp"

namespace kp::host {
namespace {

bool has_implementation(const Operation& operation, const std::string& name) {
  return std::ranges::count(operation.implementations, name, &Implementation::name) > 0;
}

void check_names(const Compute& step) {
  const Operation& operation = *step.task.operation;
  if (step.config && !step.impl)
    reject(step.config->where, "`config` needs an `impl` to belong to");
  if (!step.impl || is_unbuilt_gpu_name(operation, step.impl->text)) return;
  const auto named =
      std::ranges::find(operation.implementations, step.impl->text, &Implementation::name);
  if (named == operation.implementations.end()) {
    reject(step.impl->where,
           fmt::format("{} has no implementation {}", operation.name, in_quotes(step.impl->text)),
           suggestion(step.impl->text, operation.implementation_names()));
  }
  // Each device's implementation of that name has its own.
  std::vector<std::string> configs;
  for (const Implementation& namesake : operation.implementations) {
    if (namesake.name != named->name) continue;
    for (const std::string& config : namesake.configs()) {
      if (std::ranges::count(configs, config) == 0) configs.push_back(config);
    }
  }
  if (step.config && std::ranges::count(configs, step.config->text) == 0) {
    reject(step.config->where,
           fmt::format("{} of {} has no configuration {}", named->name, operation.name,
                       in_quotes(step.config->text)),
           configs.empty() ? "it has none at all" : "choose from " + joined(configs, " | "));
  }
}

// `equals` usually sets one implementation against another, which --impl can undo.
void warn_of_self_comparisons(const Plan& plan, const std::map<ValueId, std::string>& written,
                              const PlanOptions& options) {
  for (const Expectation& expected : plan.pipeline.expectations) {
    if (!expected.equals) continue;
    const auto left = written.find(plan.results.at(expected.name.text).value);
    const auto right = written.find(plan.results.at(expected.equals->text).value);
    if (left == written.end() || right == written.end() || left->second == right->second) continue;
    options.notes(
        fmt::format("warning: with --impl {0}, `{1}: {{equals: {2}}}` compares {0} with itself",
                    options.impl, expected.name.text, expected.equals->text));
  }
}

class Chooser {
public:
  Chooser(Compute& step, const PlanOptions& options, std::size_t workspace_limit)
      : step_(step),
        operation_(*step.task.operation),
        options_(options),
        kind_(options.device.kind),
        workspace_limit_(workspace_limit) {}

  void run() { step_.impl ? choose_named(*step_.impl) : choose_automatically(); }

private:
  bool take(const Implementation* implementation, const std::string& config, std::string reason) {
    if (implementation == nullptr || !implementation->has(flags_)) return false;
    Offer offer = ask(*implementation, step_.task, options_.device, config, workspace_limit_);
    if (!offer.accepted()) {
      refusals_.push_back(implementation->name + ": " + offer.refusal);
      return false;
    }
    if (flags_ != 0 && offer.support.priority < 0) return false;  // a baseline
    // The first wins a tie: implementations come in order of name, and a group's in order of bid.
    if (step_.offer.implementation == nullptr ||
        (!step_.task.group && offer.support.priority > step_.offer.support.priority)) {
      step_.offer = std::move(offer);
      step_.reason = std::move(reason);
    }
    return true;
  }

  bool take_best(DeviceKind kind, const std::string& reason) {
    for (const Implementation& candidate : operation_.implementations) {
      if (candidate.has(KP_FLAG_JIT) && !compiles_unasked(kind, options_.device.ordinal)) continue;
      if (candidate.device() == kind && !candidate.has(on_request)) take(&candidate, "", reason);
    }
    return step_.offer.implementation != nullptr;
  }

  void take_cpu(const std::string& reason) {
    if (take(operation_.find("cpu", DeviceKind::cpu), "", reason)) return;
    if (!take_best(DeviceKind::cpu, reason)) give_up();
  }

  [[noreturn]] void give_up() const {
    reject(step_.task.where,
           fmt::format("no implementation of {} can run this step on {}", operation_.name,
                       to_string(kind_)),
           joined(refusals_, "; "));
  }

  void choose_named(const Word& name) {
    const Implementation* named = operation_.find(name.text, kind_);
    if (named == nullptr) named = operation_.find(name.text, DeviceKind::cpu);
    if (named != nullptr) {
      if (take(named, step_.config ? step_.config->text : "", "named")) return;
      reject(name.where,
             fmt::format("{} cannot run this step as {}", operation_.name, refusals_[0]));
    }
    if (kind_ != DeviceKind::cpu) {
      reject(name.where,
             fmt::format("{} of {} cannot run on {}", name.text, operation_.name, to_string(kind_)),
             "`kernelpipe ops " + operation_.name + "` shows where each implementation runs");
    }
    if (options_.note_giving_way) {
      options_.notes("this run is on the CPU, so GPU implementations give way to `cpu`");
    }
    take_cpu("in place of " + name.text + ", which needs a GPU");
  }

  bool take_recorded(unsigned among) {
    if (!options_.use_tuning || workspace_limit_ != unlimited) return false;
    const std::optional<Winner> winner = recall_winner(step_.task, options_.device, among);
    if (!winner) return false;
    const Implementation* recorded = operation_.find(winner->impl, kind_);
    if (recorded == nullptr) return false;
    if (!winner->config.empty() && std::ranges::count(recorded->configs(), winner->config) == 0) {
      return false;
    }
    return take(recorded, winner->config,
                "the winner that tune recorded, at " + format_milliseconds(winner->milliseconds));
  }

  // A `while` loop on the host waits for the GPU in every pass, which no faster kernel makes up
  // for.
  bool take_one_for_the_loop() {
    flags_ = step_.needed_flags;
    const bool found =
        take_recorded(flags_) || take_recorded(0) ||
        take_best(kind_, step_.task.group ? "the lowest bid" : "highest priority in a device loop");
    flags_ = 0;
    return found;
  }

  void choose_automatically() {
    if (step_.needed_flags != 0 && take_one_for_the_loop()) return;
    const bool emulating = kind_ == DeviceKind::emulator;
    if (emulating ? take(operation_.find("shared", kind_), "", "the emulator's default")
                  : take_recorded(0)) {
      return;
    }
    if (take_best(kind_, step_.task.group ? "the lowest bid" : "highest priority")) return;
    if (kind_ == DeviceKind::cpu) give_up();
    take_cpu(fmt::format("no {} implementation takes this step", to_string(kind_)));
    if (!emulating) options_.notes(operation_.name + " runs on the CPU: " + step_.reason);
  }

  Compute& step_;
  const Operation& operation_;
  const PlanOptions& options_;
  DeviceKind kind_;
  std::size_t workspace_limit_;
  unsigned flags_ = 0;  // that a candidate must have
  std::vector<std::string> refusals_;
};

}  // namespace

// A build without CUDA has never heard of these, yet pipelines that name them must run on its CPU.
bool is_unbuilt_gpu_name(const Operation& operation, const std::string& name) {
  const auto on_gpu = [](const Implementation& any) { return any.device() == DeviceKind::cuda; };
  return (name == "tuned" || name == "cublas") &&
         std::ranges::none_of(operation.implementations, on_gpu);
}

void check_impl_name(const Registry& registry, const std::string& forced) {
  std::vector<std::string> known{"auto", "naive", "shared", "tuned", "cublas"};
  for (const auto& [name, operation] : registry.operations()) {
    for (const std::string& other : operation.implementation_names()) {
      if (std::ranges::count(known, other) == 0) known.push_back(other);
    }
  }
  if (!forced.empty() && std::ranges::count(known, forced) == 0) {
    reject({}, "--impl: no operation has an implementation " + in_quotes(forced),
           suggestion(forced, known));
  }
}

void override_implementations(Plan& plan, const Registry& registry, const PlanOptions& options) {
  const std::string forced = lowercase(options.impl);
  check_impl_name(registry, forced);
  std::map<ValueId, std::string> replaced;  // what the file had chosen for each such value
  for (Compute* step : computes_in(plan.actions)) {
    if (step->impl) step->impl->text = lowercase(step->impl->text);
    const std::string written = step->impl ? step->impl->text : "auto";
    if (written == "auto") step->impl.reset();
    check_names(*step);
    const Operation& operation = *step->task.operation;
    const bool applies =
        forced == "auto" || has_implementation(operation, forced) ||
        (is_unbuilt_gpu_name(operation, forced) && plan.device.kind == DeviceKind::cpu);
    if (!applies || written == "reference") continue;
    for (const ValueId output : step->outputs) replaced[output] = written;
    if (written == forced) continue;
    step->impl = forced == "auto" ? std::nullopt : std::optional(Word{forced, step->task.where});
    step->config.reset();
  }
  warn_of_self_comparisons(plan, replaced, options);
}

void choose_implementations(Plan& plan, const PlanOptions& options, std::size_t workspace_limit) {
  for (Loop* loop : loops_in(plan.actions)) {
    if (!loop->condition || plan.device.kind != DeviceKind::cuda) continue;
    for (Compute* step : computes_in(loop->body)) step->needed_flags = loop_safe;
  }
  for (Compute* step : computes_in(plan.actions)) Chooser(*step, options, workspace_limit).run();
}

}  // namespace kp::host
