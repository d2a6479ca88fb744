#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/destinations.hpp"
#include "cli/print.hpp"
#include "cli/timeout.hpp"
#include "io/paths.hpp"
#include "measure/limits.hpp"
#include "measure/tuner.hpp"
#include "pipeline/yaml.hpp"
#include "report/measurements.hpp"

namespace kp::host {
namespace {

struct TuneFlags : MeasuringFlags {
  std::string file;
  std::string pin;
};

Exit run_tuner(const TuneFlags& flags, const Watchdog& watchdog) {
  namespace fs = std::filesystem;
  const Node document = load_document(flags.file);
  const Pipeline pipeline =
      read_pipeline(document, fs::path(flags.file).parent_path(), flags.overrides());
  const Context context = flags.open_context();
  const Registry& registry = *context.registry();
  const std::unique_ptr<Device> device = flags.open();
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
  flags.json ? print_json(tune_json(plan, steps, limits)) : print(tune_text(plan, steps, limits));
  note_unrecorded(steps, print_note);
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
