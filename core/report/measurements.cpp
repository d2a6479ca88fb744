#include "report/measurements.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/plan_view.hpp"

namespace kp::host {
namespace {

Row result_row(const Json& step, const Json& result) {
  const std::string label = result_label(result);
  Row row = result_cells(result);
  row.insert(row.begin(), label + (label == step.value("chosen", "") ? " *" : ""));
  row.emplace_back(result_remark(result));
  return row;
}

std::string steps_text(const Json& report) {
  std::string text;
  for (const Json* distinct : distinct_steps(report)) {
    const Json& step = *distinct;
    std::vector<std::string> types;
    for (const Json& input : step["inputs"]) types.push_back(input["type"]);
    std::vector<Row> rows{result_titles(step)};
    rows[0].insert(rows[0].begin(), "impl");
    for (const Json& result : step["results"]) rows.push_back(result_row(step, result));
    text += fmt::format("\n{}   {}\n{}", step_title(step), joined(types),
                        rows.size() > 1
                            ? format_table(rows, "l" + std::string(rows[0].size() - 1, 'r') + "l")
                            : "");
    if (const std::vector<Row> kernels = kernel_rows(step); !kernels.empty())
      text += "\n" + format_table(kernels, "llrrrrr");
    if (step.contains("unchecked")) text += "  not checked: " + step.value("unchecked", "") + "\n";
    for (const Json& skipped : step["skipped"]) {
      text +=
          fmt::format("  skipped {}: {}\n", skipped.value("impl", ""), skipped.value("reason", ""));
    }
  }
  text += "\nwhole pipeline, as `run` executes it (*): " + total_text(report);
  text += report.contains("failure")
              ? "\n"
              : fmt::format(", spread {:.1f}%\n", 100 * report.value("total_spread", 0.0));
  if (report.contains("total_sustained_ms"))
    text += "sustained: " + format_milliseconds(report["total_sustained_ms"]) + "\n";
  return text;
}

bool beats_roofline(const TunedStep& step, const Placing& placing, const Limits& limits) {
  return limits.is_beaten_by(limits.share(step.task, placing.offer, placing.timing.milliseconds));
}

std::string admission(const TunedStep& step, const Placing& placing, const Limits& limits) {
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

}  // namespace

std::string bench_text(const Json& report) {
  std::string text;
  const Json& limits = report["limits"];
  text += fmt::format(
      "{} on {} ({})\nmeasured limits: copy {:.0f} GB/s, float32 {:.3g} TFLOP/s, float64 {:.3g} "
      "TFLOP/s\n",
      report.value("pipeline", ""), report.value("device", ""), report.value("device_name", ""),
      limits.value("copy_gb_per_s", 0.0), limits.value("float32_tflop_per_s", 0.0),
      limits.value("float64_tflop_per_s", 0.0));
  if (report.contains("caveat")) text += report.value("caveat", "") + "\n";
  if (!report.contains("sweep")) return text + steps_text(report);
  for (const Json& point : report["sweep"]["points"]) {
    text +=
        fmt::format("\n== {} = {}\n", report["sweep"].value("param", ""), point.value("value", ""));
    text += steps_text(point);
  }
  return text;
}

std::string tune_text(const Plan& plan, const std::vector<TunedStep>& steps, const Limits& limits) {
  std::string text =
      fmt::format("{} on {}\n", plan.pipeline.where.file->name, describe_device(plan.device));
  for (const TunedStep& step : steps) {
    std::vector<Row> rows;
    rows.reserve(step.contest.placings.size());
    for (const Placing& placing : step.contest.placings) {
      rows.push_back({placing.offer.label(), format_milliseconds(placing.timing.milliseconds),
                      admission(step, placing, limits)});
    }
    for (const Absence& absence : step.contest.absent) {
      if (absence.failed) rows.push_back({absence.label, "-", "not admitted: " + absence.reason});
    }
    text += fmt::format("\n{}{}\n{}", step.label,
                        step.is_named ? "   (keeps the impl that it names)" : "",
                        format_table(rows, "lrl"));
    if (!step.contest.skipped.empty()) text += "  skipped: " + step.contest.skipped + "\n";
  }
  return text;
}

Json tune_json(const Plan& plan, const std::vector<TunedStep>& steps, const Limits& limits) {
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
  return {
      {"device", to_string(plan.device.kind)}, {"device_name", plan.device.name}, {"steps", json}};
}

}  // namespace kp::host
