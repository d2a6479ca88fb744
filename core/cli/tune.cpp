#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/destinations.hpp"
#include "cli/plan_view.hpp"
#include "cli/timeout.hpp"
#include "io/paths.hpp"
#include "measure/limits.hpp"
#include "measure/tuner.hpp"
#include "pipeline/yaml.hpp"
#include "plan/tuning_record.hpp"

namespace kp::host {
namespace {

struct TuneFlags : MeasuringFlags {
  std::string file;
  std::string pin;
};

bool beats_roofline(const TunedStep& step, const Placing& placing, const Limits& limits) {
  return limits.is_beaten_by(limits.share(step.task, placing.offer, placing.timing.milliseconds));
}

std::string verdict(const TunedStep& step, const Placing& placing, const Limits& limits) {
  if (!placing.check) return "not admitted: " + step.contest.unchecked;
  if (placing.is_wrong()) return "not admitted: " + placing.check->summary();
  if (!placing.is_proven()) return std::string("not admitted: ") + why_inconclusive;
  if (placing.is_baseline()) return "not admitted: a baseline only";
  std::vector<std::string> remarks;
  if (step.winner && placing.offer.label() == step.winner->label()) {
    remarks.emplace_back("winner");
  } else if (!placing.offer.implementation->has(step.needed_flags)) {
    remarks.emplace_back("it would send the loop to the host");
  }
  if (placing.check->inconclusive) remarks.emplace_back(why_inconclusive);
  if (beats_roofline(step, placing, limits)) remarks.emplace_back(roofline_warning);
  return joined(remarks, "; ");
}

void print_text(const std::vector<TunedStep>& steps, const Limits& limits) {
  for (const TunedStep& step : steps) {
    std::vector<Row> rows;
    rows.reserve(step.contest.placings.size());
    for (const Placing& placing : step.contest.placings) {
      rows.push_back({placing.offer.label(), format_milliseconds(placing.timing.milliseconds),
                      verdict(step, placing, limits)});
    }
    for (const Absence& absence : step.contest.absent) {
      if (absence.failed) rows.push_back({absence.label, "-", "not admitted: " + absence.reason});
    }
    print(fmt::format("\n{}{}\n{}", step.label,
                      step.is_named ? "   (keeps the impl that it names)" : "",
                      format_table(rows, "lrl")));
    if (!step.contest.skipped.empty()) print("  skipped: " + step.contest.skipped + "\n");
  }
}

Json to_json(const std::vector<TunedStep>& steps, const Limits& limits) {
  Json json = Json::array();
  for (const TunedStep& step : steps) {
    Json results = Json::array();
    for (const Placing& placing : step.contest.placings) {
      results.push_back({{"impl", placing.offer.implementation->name},
                         {"config", placing.offer.config},
                         {"ms", placing.timing.milliseconds},
                         {"admitted", placing.is_admissible()}});
      if (placing.is_wrong()) results.back()["failure"] = placing.check->summary();
      if (placing.check && placing.check->inconclusive) results.back()["inconclusive"] = true;
      if (beats_roofline(step, placing, limits)) results.back()["beats_roofline"] = true;
    }
    Json skipped = Json::array();
    for (const Absence& absence : step.contest.absent)
      skipped.push_back({{"impl", absence.label}, {"reason", absence.reason}});
    if (!step.contest.skipped.empty())
      skipped.push_back({{"impl", "all"}, {"reason", step.contest.skipped}});
    json.push_back({{"op", step.op},
                    {"label", step.label},
                    {"impl", step.winner ? Json(step.winner->implementation->name) : Json()},
                    {"config", step.winner ? Json(step.winner->config) : Json()},
                    {"recorded", step.recorded},
                    {"fused", member_labels(step.task)},
                    {"results", results},
                    {"skipped", skipped}});
  }
  return json;
}

Exit run_tuner(const TuneFlags& flags, const Watchdog& watchdog) {
  namespace fs = std::filesystem;
  const Node document = load_document(flags.file);
  const Pipeline pipeline =
      read_pipeline(document, fs::path(flags.file).parent_path(), flags.overrides());
  const Registry registry = flags.open_registry();
  const std::unique_ptr<Device> device = flags.open();
  if (device->info().kind == DeviceKind::emulator) {
    reject({}, "the emulator's times say nothing about a GPU's", "tune on cuda or cpu");
  }
  PlanOptions options = flags.plan_options(device->info());
  options.impl.clear();
  check_impl_name(registry, lowercase(flags.impl));
  const Plan plan = make_plan(pipeline, registry, options);
  if (resolved_path(flags.pin) == resolved_path(flags.file)) {  // pinning in place is meant
    vet_confinement(flags.pin, location_named("--pin " + flags.pin), flags);
  } else {
    vet_report("--pin", flags.pin, flags);
  }
  const Limits limits = measure_limits(*device);
  const std::vector<TunedStep> steps =
      tune(plan, *device, lowercase(flags.impl), watchdog, print_progress);

  if (!flags.pin.empty()) {
    OutputFiles files;
    const Node pinned = pin_choices(document, plan.pipeline, steps, flags.given.params,
                                    fs::path(flags.pin).parent_path());
    files.add_text(flags.pin,
                   "# Pinned by `kernelpipe tune` on " + plan.device.name + "\n" + to_yaml(pinned));
    files.commit();
  }
  if (flags.json) {
    print_json({{"device", to_string(plan.device.kind)},
                {"device_name", plan.device.name},
                {"steps", to_json(steps, limits)}});
  } else {
    print(fmt::format("{} on {}\n", flags.file, describe_device(plan.device)));
    print_text(steps, limits);
  }
  if (std::ranges::any_of(steps,
                          [](const TunedStep& step) { return step.winner && !step.recorded; })) {
    print_note("warning: cannot write to " + in_quotes(tuning_folder().string()) +
               ", so the winners are not remembered; set KERNELPIPE_CACHE_DIR, or use --pin");
  }
  return Exit::done;
}

}  // namespace

Command tune_command() {
  const auto flags = std::make_shared<TuneFlags>();
  return {
      "tune", "Measure each step's candidates and remember the winners for `auto`",
      "  kernelpipe tune heat.yaml --set n=8192\n"
      "  kernelpipe tune heat.yaml --pin heat-pinned.yaml",
      flags->with_measuring_flags(
          {{"FILE", &flags->file, "The pipeline", "", true},
           {"--pin", &flags->pin, "Also write the pipeline with its choices spelled out", "FILE"}}),
      [flags] { return flags->watched(std::bind_front(run_tuner, std::cref(*flags))); }};
}

}  // namespace kp::host
