#include "cli/run_report.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/saving.hpp"
#include "measure/limits.hpp"
#include "report/plan_view.hpp"

namespace kp::host {
namespace {

// The time of an action, unless it lies in a loop or shared the clock with the reference.
std::optional<double> time_of(const Action& action, const RunReport& report, bool verify) {
  const auto found = report.milliseconds.find(&action);
  if (found == report.milliseconds.end() || verify) return std::nullopt;
  return found->second;
}

}  // namespace

void print_run(const std::string& file, const Plan& plan, const RunReport& report,
               const GroupChecks& groups, bool verify) {
  const std::vector<Row> rows = plan_rows(plan, [&](const Action& action) {
    Row cells(2);
    if (const auto time = time_of(action, report, verify)) cells[0] = format_milliseconds(*time);
    if (const Verified* check = verified(action, report)) cells[1] = verified_text(*check);
    if (const auto* loop = std::get_if<Loop>(&action); loop != nullptr && loop->condition) {
      cells[1] =
          fmt::format("{} {}", report.passes.at(loop->id), loop->is_arm() ? "taken" : "passes");
    }
    return cells;
  });
  print(fmt::format(
      "{} on {}{}\n{}", file, describe_device(plan.device),
      plan.ranks.count > 1 ? fmt::format(", as the first of {} ranks", plan.ranks.count) : "",
      format_table(rows, "lllrl")));
  if (!groups.rows.empty())
    print("fused, as without --verify\n" + format_table(groups.rows, "lll"));
  if (plan.device.kind == DeviceKind::emulator && !verify)
    print(fmt::format("{}\n", emulator_times_caveat));
  print(saved_to_text(plan, report));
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

Json run_to_json(const Plan& plan, const RunReport& report, const GroupChecks& groups,
                 bool verify) {
  Json json = plan_to_json(plan, [&](const Action& action, Json& entry) {
    const auto time = time_of(action, report, verify);
    entry["ms"] = time ? Json(*time) : Json();
    add_verified(verified(action, report), entry);
    if (const auto* loop = std::get_if<Loop>(&action))
      entry[loop->is_arm() ? "taken" : "passes"] = report.passes.at(loop->id);
  });
  if (verify) json["groups"] = groups.entries;
  if (plan.device.kind == DeviceKind::emulator) json["caveat"] = emulator_times_caveat;
  json["total_ms"] = verify ? Json() : Json(report.total_milliseconds);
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
  json["saved"] = saved_to_json(plan, report);
  json["failures"] = Json::array();
  for (const Error& failure : report.failures) json["failures"].push_back(error_to_json(failure));
  return json;
}

}  // namespace kp::host
