#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/program.hpp"
#include "base/text.hpp"
#include "cli/destinations.hpp"
#include "cli/progress_bar.hpp"
#include "cli/run_report.hpp"
#include "cli/saving.hpp"
#include "cli/sweep.hpp"
#include "io/paths.hpp"
#include "measure/trace.hpp"
#include "report/emulation.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

struct RunFlags : SharedFlags {
  std::string file;
  std::string trace;
  std::string sweep;
  std::vector<std::string> allowed;
  bool verify = false;
  bool counters = false;
};

RunReport run_with_progress(const Plan& plan, Device& device, const RunFlags& flags) {
  ProgressBar bar;
  return run_checked(plan, device,
                     {.verify = flags.verify,
                      .trace = !flags.trace.empty(),
                      .progress = bar.callback(),
                      .notes = print_note,
                      .saving = saving_for(flags)});
}

// A simulation that blew up would otherwise leave a file like any other.
void note_results_without_numbers(const Plan& plan, const RunReport& report) {
  for (const std::string& name : output_names(plan.pipeline)) {
    const Tensor& tensor = report.results.at(name);
    const Int64 size = tensor.size();
    Int64 i = 0;
    while (i < size && !std::isfinite(value_at(tensor, i))) ++i;
    if (size > 0 && i == size)
      print_note(in_quotes(name) + " has no finite value: it is all NaN or infinite");
  }
}

/// The plan, and under --verify also the one that would run without it.
struct Programs {
  Program program;
  std::optional<Program> fused;
  std::vector<fs::path> writes{};
};

Programs prepare(Pipeline pipeline, const Context& context, const DeviceInfo& device,
                 const RunFlags& flags) {
  PlanOptions options = flags.plan_options(device);
  std::optional<Program> fused;
  if (flags.verify && std::exchange(options.fuse, false)) {
    PlanOptions as_usual = flags.plan_options(device);
    as_usual.notes = ignore_note;
    fused.emplace(context.registry(), pipeline, as_usual);
  }
  Programs programs{Program(context.registry(), std::move(pipeline), options), std::move(fused)};
  programs.writes = vet_outputs(programs.program.plan(), flags);
  vet_report("--trace", flags.trace, flags, programs.writes);
  if (!flags.trace.empty()) programs.writes.emplace_back(flags.trace);
  for (const fs::path& path : programs.writes) require_creatable(path);
  return programs;
}

// With --json it prints nothing, and fills `json`.
Exit execute(const Programs& programs, Device& device, const RunFlags& flags, Json& json) {
  const Plan& plan = programs.program.plan();
  const GroupChecks groups =
      programs.fused ? verify_groups(programs.fused->plan(), device) : GroupChecks{};
  emulator::Session::current().counts_accesses = flags.counters;
  RunReport report = run_with_progress(plan, device, flags);
  emulator::Session::current().counts_accesses = false;
  const Json counters = counters_json(emulator::Session::current().take_counters());
  add_new_failures(groups.failures, report.failures);
  note_results_without_numbers(plan, report);

  OutputFiles files;
  add_output_files(plan, report, files);
  if (!flags.trace.empty()) files.add_text(flags.trace, format_trace(report.spans, plan.device));
  files.commit();

  if (flags.json) {
    json = run_to_json(plan, report, groups, flags.verify);
    if (flags.counters) json["counters"] = counters;
  } else {
    print_run(flags.file, plan, report, groups, flags.verify);
    print(counters_text(counters));
  }
  for (const Error& failure : report.failures) print_error(failure);
  return report.failures.empty() ? Exit::done : Exit::check_failed;
}

// The flags of one run of a sweep, which send its files to a folder named for the value.
RunFlags at_point(RunFlags flags, const std::string& setting) {
  std::string folder = setting;
  std::ranges::replace(folder, '/', '_');
  const auto moved = [&](const fs::path& path) {
    return (path.parent_path() / folder / path.filename()).string();
  };
  flags.given.params.push_back(setting);
  flags.output_folder = fs::path(flags.output_folder) / folder;
  if (!flags.trace.empty()) flags.trace = moved(flags.trace);
  for (std::string& output : flags.given.outputs) {
    const std::size_t start = output.find('=') + 1;
    if (start > 0 && start < output.size() && lowercase(output.substr(start)) != "print")
      output = output.substr(0, start) + moved(output.substr(start));
  }
  return flags;
}

Exit run_sweep(const RunFlags& flags) {
  const Sweep sweep = parse_sweep(flags.sweep);
  const Node document = load_document(flags.file);
  const Context context = flags.open_context();
  const std::unique_ptr<Device> device = flags.open();

  // Every mistake shows before any time is spent.
  std::vector<std::pair<RunFlags, Programs>> points;
  std::map<fs::path, std::size_t> writers;
  for (std::size_t i = 0; i < sweep.values.size(); ++i) {
    const RunFlags own = at_point(flags, sweep.setting(i));
    Pipeline pipeline =
        read_pipeline(document, fs::path(flags.file).parent_path(), own.overrides());
    points.emplace_back(own, prepare(std::move(pipeline), context, device->info(), own));
    for (const fs::path& path : points.back().second.writes) {
      const std::size_t first = writers.emplace(resolved_path(path), i).first->second;
      if (first == i) continue;
      reject({},
             fmt::format("the runs with {} and {} would both write '{}'", sweep.setting(first),
                         sweep.setting(i), path.string()),
             "give each value once, and keep the pipeline's paths inside the output folder");
    }
  }

  Exit exit = Exit::done;
  Json reports = Json::array();
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!flags.json)
      print(fmt::format("{}== {} = {}\n", i > 0 ? "\n" : "", sweep.param, sweep.values[i]));
    std::fflush(stdout);
    Json& json = reports.emplace_back();
    exit = std::max(exit, execute(points[i].second, *device, points[i].first, json));
    json["value"] = sweep.values[i];
  }
  if (flags.json) print_json({{"sweep", {{"param", sweep.param}, {"points", reports}}}});
  return exit;
}

Exit run(const RunFlags& flags) {
  if ((flags.counters || !flags.allowed.empty()) &&
      parse_device(flags.device).kind != DeviceKind::emulator)
    reject({}, "--counters and --allow are for the emulator", "add --device emulator");
  emulator::Session::current().allowed = fault_kinds_named(flags.allowed);
  if (!flags.sweep.empty()) return run_sweep(flags);
  Pipeline pipeline = load_pipeline(flags.file, flags.overrides());
  const Context context = flags.open_context();
  const std::unique_ptr<Device> device = flags.open();
  Json json;
  const Exit exit =
      execute(prepare(std::move(pipeline), context, device->info(), flags), *device, flags, json);
  if (flags.json) print_json(json);
  return exit;
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  return {"run", "Run a pipeline",
          "  kernelpipe run heat.yaml --set n=4096 --output-dir results\n"
          "  kernelpipe run tour.yaml --impl shared --verify\n"
          "  kernelpipe run gray-scott.yaml --sweep feed=0.03,0.04",
          flags->with_pipeline_flags(
              {{"FILE", &flags->file, "The pipeline", "", true},
               {"--verify", &flags->verify,
                "Check each step, and each fused group, against its reference"},
               {"--sweep", &flags->sweep,
                "Run once for each value of a param, each in its own folder", "NAME=V1,V2"},
               {"--counters", &flags->counters,
                "On the emulator, count each source line's requests to memory"},
               {"--allow", &flags->allowed, "On the emulator, do not report this kind of fault",
                "KIND"},
               {"--trace", &flags->trace, "Write a trace that Perfetto opens", "FILE"}}),
          [flags] { return run(*flags); }};
}

}  // namespace kp::host
