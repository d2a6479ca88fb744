#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "cli/destinations.hpp"
#include "cli/plan_view.hpp"
#include "cli/progress_bar.hpp"
#include "cli/shared_flags.hpp"
#include "cli/verification.hpp"
#include "measure/limits.hpp"
#include "measure/trace.hpp"

namespace kp::host {
namespace {

struct RunFlags : SharedFlags {
  std::string file;
  std::string trace;
  bool verify = false;
};

// The time of an action, unless it lies in a loop or shared the clock with the reference.
std::optional<double> time_of(const Action& action, const RunReport& report,
                              const RunFlags& flags) {
  const auto found = report.milliseconds.find(&action);
  if (found == report.milliseconds.end() || flags.verify) return std::nullopt;
  return found->second;
}

void print_text(const Plan& plan, const RunReport& report, const GroupChecks& groups,
                const RunFlags& flags) {
  const std::vector<Row> rows = plan_rows(plan, [&](const Action& action) {
    Row cells(2);
    if (const auto time = time_of(action, report, flags)) cells[0] = format_milliseconds(*time);
    if (const Verified* check = verified(action, report)) cells[1] = verified_text(*check);
    if (const auto* loop = std::get_if<Loop>(&action); loop != nullptr && loop->condition) {
      cells[1] =
          fmt::format("{} {}", report.passes.at(loop->id), loop->is_arm() ? "taken" : "passes");
    }
    return cells;
  });
  print(fmt::format("{} on {}\n{}", flags.file, describe_device(plan.device),
                    format_table(rows, "lllrl")));
  if (!groups.rows.empty())
    print("fused, as without --verify\n" + format_table(groups.rows, "lll"));
  if (plan.device.kind == DeviceKind::emulator && !flags.verify)
    print(fmt::format("{}\n", emulator_times_caveat));
  for (const Output& output : plan.pipeline.outputs) {
    const Tensor& tensor = report.results.at(output.name.text);
    if (output.path) {
      print(fmt::format("{} -> {}\n", output.name.text, output.path->string()));
    } else if (tensor.rank() == 0) {
      print(fmt::format("{} = {}\n", output.name.text, format_tensor(tensor)));
    } else {
      print(
          fmt::format("{} = {}\n{}\n", output.name.text, to_string(tensor), format_tensor(tensor)));
    }
  }
  const std::size_t expectations = plan.pipeline.expectations.size();
  if (expectations > 0 && report.failures.empty()) {
    print(fmt::format("{} expectation{} met\n", expectations, expectations == 1 ? "" : "s"));
  }
}

Json to_json(const Plan& plan, const RunReport& report, const GroupChecks& groups,
             const RunFlags& flags) {
  Json json = plan_to_json(plan, [&](const Action& action, Json& entry) {
    const auto time = time_of(action, report, flags);
    entry["ms"] = time ? Json(*time) : Json();
    add_verified(verified(action, report), entry);
    if (const auto* loop = std::get_if<Loop>(&action))
      entry[loop->is_arm() ? "taken" : "passes"] = report.passes.at(loop->id);
  });
  if (flags.verify) json["groups"] = groups.entries;
  if (plan.device.kind == DeviceKind::emulator) json["caveat"] = emulator_times_caveat;
  json["total_ms"] = flags.verify ? Json() : Json(report.total_milliseconds);
  json["outputs"] = Json::object();
  for (const Output& output : plan.pipeline.outputs) {
    const Tensor& tensor = report.results.at(output.name.text);
    Json& entry = json["outputs"][output.name.text];
    entry["dtype"] = to_string(tensor.dtype);
    entry["shape"] = tensor.shape;
    if (output.path) {
      entry["files"].push_back(output.path->string());
    } else {
      entry["value"] = tensor_to_json(tensor);
    }
  }
  json["failures"] = Json::array();
  for (const Error& failure : report.failures) json["failures"].push_back(error_to_json(failure));
  return json;
}

RunReport run_with_progress(const Plan& plan, Device& device, const RunFlags& flags) {
  ProgressBar bar;
  return run_checked(plan, device,
                     {flags.verify, !flags.trace.empty(), bar.callback(), print_note});
}

// A simulation that blew up would otherwise leave a file like any other.
void note_results_without_numbers(const Plan& plan, const RunReport& report) {
  std::set<std::string> seen;
  for (const Output& output : plan.pipeline.outputs) {
    if (!seen.insert(output.name.text).second) continue;
    const Tensor& tensor = report.results.at(output.name.text);
    const Int64 size = tensor.size();
    Int64 i = 0;
    while (i < size && !std::isfinite(value_at(tensor, i))) ++i;
    if (size > 0 && i == size)
      print_note(in_quotes(output.name.text) + " has no finite value: it is all NaN or infinite");
  }
}

Exit run(const RunFlags& flags) {
  Pipeline pipeline = load_pipeline(flags.file, flags.overrides());
  const Registry registry = flags.open_registry();
  const std::unique_ptr<Device> device = flags.open();
  PlanOptions options = flags.plan_options(device->info());
  std::optional<Plan> fused;
  if (flags.verify && std::exchange(options.fuse, false)) {
    PlanOptions as_usual = flags.plan_options(device->info());
    as_usual.notes = ignore_note;
    fused = make_plan(pipeline, registry, as_usual);
  }
  const Plan plan = make_plan(std::move(pipeline), registry, options);
  const std::vector<std::filesystem::path> paths = vet_outputs(plan, flags);
  vet_report("--trace", flags.trace, flags, paths);
  for (const std::filesystem::path& path : paths) require_creatable(path);
  if (!flags.trace.empty()) require_creatable(flags.trace);
  const GroupChecks groups = fused ? verify_groups(*fused, *device) : GroupChecks{};
  RunReport report = run_with_progress(plan, *device, flags);
  add_new_failures(groups.failures, report.failures);
  note_results_without_numbers(plan, report);

  OutputFiles files;
  add_output_files(plan, report, files);
  if (!flags.trace.empty()) files.add_text(flags.trace, format_trace(report.spans, plan.device));
  files.commit();

  flags.json ? print_json(to_json(plan, report, groups, flags))
             : print_text(plan, report, groups, flags);
  for (const Error& failure : report.failures) print_error(failure);
  return report.failures.empty() ? Exit::done : Exit::check_failed;
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  return {"run", "Run a pipeline",
          "  kernelpipe run heat.yaml --set n=4096 --output-dir results\n"
          "  kernelpipe run tour.yaml --impl shared --verify",
          flags->with_pipeline_flags(
              {{"FILE", &flags->file, "The pipeline", "", true},
               {"--verify", &flags->verify,
                "Check each step, and each fused group, against its reference"},
               {"--trace", &flags->trace, "Write a trace that Perfetto opens", "FILE"}}),
          [flags] { return run(*flags); }};
}

}  // namespace kp::host
