#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/program.hpp"
#include "base/text.hpp"
#include "cli/destinations.hpp"
#include "cli/distribute.hpp"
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

struct RunFlags : SharedFlags, DistributeFlags {
  std::string file;
  std::string trace;
  std::string sweep;
  std::vector<std::string> allowed;
  bool verify = false;
  bool counters = false;
  bool distribute = false;
  Team* team = nullptr;

  bool is_reporting() const { return team == nullptr || team->is_first(); }
};

RunReport run_with_progress(const Plan& plan, Device& device, const RunFlags& flags) {
  ProgressBar bar;
  return run_checked(plan, device,
                     {.verify = flags.verify,
                      .trace = !flags.trace.empty(),
                      .progress = bar.callback(),
                      .notes = print_note,
                      .saving = saving_for(flags),
                      .team = flags.team});
}

// A simulation that blew up would otherwise leave a file like any other.
void note_results_without_numbers(const Plan& plan, const RunReport& report, Team* team) {
  for (const std::string& name : output_names(plan.pipeline)) {
    const Tensor& tensor = report.results.at(name);
    const Int64 size = tensor.size();
    Int64 i = 0;
    while (i < size && !std::isfinite(value_at(tensor, i))) ++i;
    if (holds_on_all(team, size > 0 && i == size))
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
  options.distribution = flags.team != nullptr
                             ? flags.distribution(flags.team->ranks(), flags.team->shares_gpus())
                             : flags.distribution({});
  PlanOptions as_usual = options;
  std::optional<Program> fused;
  if (flags.verify && std::exchange(options.fuse, false)) {
    as_usual.notes = ignore_note;
    fused.emplace(context.registry(), pipeline, as_usual);
  }
  Programs programs{Program(context.registry(), std::move(pipeline), options), std::move(fused)};
  programs.writes = vet_outputs(programs.program.plan(), flags);
  vet_report("--trace", flags.trace, flags, programs.writes);
  if (!flags.trace.empty()) programs.writes.emplace_back(flags.trace);
  if (flags.is_reporting()) std::ranges::for_each(programs.writes, require_creatable);
  return programs;
}

// With --json it prints nothing, and fills `json`.
Exit execute(const Programs& programs, Device& device, const RunFlags& flags, Json& json) {
  const Plan& plan = programs.program.plan();
  if (flags.team != nullptr) require_same_inputs(plan, *flags.team);
  const GroupChecks groups =
      programs.fused ? verify_groups(programs.fused->plan(), device, flags.team) : GroupChecks{};
  emulator::Session::current().counts_accesses = flags.counters;
  RunReport report = run_with_progress(plan, device, flags);
  emulator::Session::current().counts_accesses = false;
  const Json counters = counters_json(emulator::Session::current().take_counters());
  add_new_failures(groups.failures, report.failures);
  note_results_without_numbers(plan, report, flags.team);

  OutputFiles files;
  flags.team != nullptr ? add_output_files(plan, report, files, *flags.team)
                        : add_output_files(plan, report, files);
  together(flags.team, [&] {
    if (!flags.is_reporting()) return;
    if (!flags.trace.empty()) files.add_text(flags.trace, format_trace(report.spans, plan.device));
    files.commit();
  });
  if (!flags.is_reporting()) return Exit::done;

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

/// One run, with its own flags if it is a point of a sweep.
struct Point {
  RunFlags flags;
  Programs programs;
};

// Every mistake shows before any time is spent.
std::vector<Point> prepare_sweep(const Sweep& sweep, const Node& document, const Context& context,
                                 const DeviceInfo& device, const RunFlags& flags) {
  std::vector<Point> points;
  std::map<fs::path, std::size_t> writers;
  for (std::size_t i = 0; i < sweep.values.size(); ++i) {
    const RunFlags own = at_point(flags, sweep.setting(i));
    Pipeline pipeline =
        read_pipeline(document, fs::path(flags.file).parent_path(), own.overrides());
    points.push_back({own, prepare(std::move(pipeline), context, device, own)});
    for (const fs::path& path : points.back().programs.writes) {
      const std::size_t first = writers.emplace(resolved_path(path), i).first->second;
      if (first == i) continue;
      reject({},
             fmt::format("the runs with {} and {} would both write '{}'", sweep.setting(first),
                         sweep.setting(i), path.string()),
             "give each value once, and keep the pipeline's paths inside the output folder");
    }
  }
  return points;
}

Exit execute_sweep(const Sweep& sweep, const std::vector<Point>& points, Device& device,
                   const RunFlags& flags) {
  Exit exit = Exit::done;
  Json reports = Json::array();
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!flags.json && flags.is_reporting())
      print(fmt::format("{}== {} = {}\n", i > 0 ? "\n" : "", sweep.param, sweep.values[i]));
    std::fflush(stdout);
    Json& json = reports.emplace_back();
    exit = std::max(exit, execute(points[i].programs, device, points[i].flags, json));
    json["value"] = sweep.values[i];
  }
  if (flags.json && flags.is_reporting())
    print_json({{"sweep", {{"param", sweep.param}, {"points", reports}}}});
  return exit;
}

Exit run(const RunFlags& flags) {
  std::optional<Sweep> sweep;
  std::shared_ptr<const Context> context;
  std::unique_ptr<Device> device;
  std::vector<Point> points;
  together(flags.team, [&] {
    if ((flags.counters || !flags.allowed.empty()) &&
        parse_device(flags.device).kind != DeviceKind::emulator)
      reject({}, "--counters and --allow are for the emulator", "add --device emulator");
    emulator::Session::current().allowed = fault_kinds_named(flags.allowed);
    const auto open = [&] {
      context.reset(new Context(flags.open_context()));  // it cannot be moved
      device = flags.open();
    };
    if (flags.sweep.empty()) {
      Pipeline pipeline = load_pipeline(flags.file, flags.overrides());
      open();
      return points.push_back(
          {flags, prepare(std::move(pipeline), *context, device->info(), flags)});
    }
    sweep = parse_sweep(flags.sweep);
    const Node document = load_document(flags.file);
    open();
    points = prepare_sweep(*sweep, document, *context, device->info(), flags);
  });
  if (sweep) return execute_sweep(*sweep, points, *device, flags);
  Json json;
  const Exit exit = execute(points[0].programs, *device, flags, json);
  if (flags.json && flags.is_reporting()) print_json(json);
  return exit;
}

Exit run_alone_or_in_a_team(RunFlags& flags) {
  if (!flags.distribute) return run(flags);
  return as_one_of_a_team(flags, [&](Team& team) {
    flags.team = &team;
    return run(flags);
  });
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  return {"run", "Run a pipeline",
          "  kernelpipe run heat.yaml --set n=4096 --output-dir results\n"
          "  kernelpipe run tour.yaml --impl shared --verify\n"
          "  mpirun -n 8 kernelpipe run heat.yaml --distribute\n"
          "  kernelpipe run gray-scott.yaml --sweep feed=0.03,0.04",
          flags->with_pipeline_flags(flags->with_distribution_flags(
              {{"FILE", &flags->file, "The pipeline", "", true},
               {"--verify", &flags->verify,
                "Check each step, and each fused group, against its reference"},
               {"--sweep", &flags->sweep,
                "Run once for each value of a param, each in its own folder", "NAME=V1,V2"},
               {"--counters", &flags->counters,
                "On the emulator, count each source line's requests to memory"},
               {"--allow", &flags->allowed, "On the emulator, do not report this kind of fault",
                "KIND"},
               {"--trace", &flags->trace, "Write a trace that Perfetto opens", "FILE"},
               {"--distribute", &flags->distribute,
                "Share the run among the ranks of mpirun or srun"}})),
          [flags] { return run_alone_or_in_a_team(*flags); }};
}

}  // namespace kp::host
