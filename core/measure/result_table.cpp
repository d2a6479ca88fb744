// Reads a benchmark's results back for the terminal and the page.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "measure/benchmark.hpp"

namespace kp::host {
namespace {

std::string cell(const Json& value, fmt::format_string<double> format, double scale = 1) {
  return value.is_number() ? fmt::format(format, value.get<double>() * scale) : "-";
}

}  // namespace

std::vector<std::string> result_titles(const Json& step) {
  std::vector<std::string> titles{"time",
                                  "spread",
                                  "GB/s",
                                  "TFLOP/s",
                                  "of limit",
                                  "vs naive",
                                  step["sampled"] ? "sampled error" : "error"};
  const Json& results = step["results"];
  if (!results.empty() && results[0].contains("sustained_ms"))
    titles.insert(titles.begin() + 1, "sustained");
  return titles;
}

std::vector<std::string> result_cells(const Json& result) {
  std::vector<std::string> cells{format_milliseconds(result["ms"]),
                                 cell(result["spread"], "{:.1f}%", 100),
                                 cell(result["gb_per_s"], "{:.1f}"),
                                 cell(result["tflop_per_s"], "{:.3g}"),
                                 cell(result["share_of_limit"], "{:.0f}%", 100),
                                 cell(result["speedup_over_naive"], "{:.2f}x"),
                                 cell(result["error"], "{:.1e}")};
  if (result.contains("sustained_ms"))
    cells.insert(cells.begin() + 1, format_milliseconds(result["sustained_ms"]));
  return cells;
}

std::string result_label(const Json& result) {
  const std::string config = result.value("config", "");
  return result.value("impl", "") + (config.empty() ? "" : "[" + config + "]");
}

std::vector<std::vector<std::string>> kernel_rows(const Json& step) {
  std::vector<std::vector<std::string>> rows{
      {"impl", "kernel", "threads", "registers", "spills", "shared", "occupancy"}};
  for (const Json& result : step["results"]) {
    for (const Json& kernel : result.value("kernels", Json::array())) {
      const std::string name = kernel["name"];
      rows.push_back({result_label(result), name.substr(0, std::min<size_t>(name.find('<'), 40)),
                      cell(kernel["threads"], "{:.0f}"), cell(kernel["registers"], "{:.0f}"),
                      format_bytes(kernel["local_bytes"]), format_bytes(kernel["shared_bytes"]),
                      cell(kernel["occupancy"], "{:.0f}%", 100)});
    }
  }
  if (rows.size() == 1) rows.clear();
  return rows;
}

std::string result_remark(const Json& result) {
  if (result.contains("failure")) return "WRONG";
  std::vector<std::string> remarks;
  if (result.contains("inconclusive")) remarks.emplace_back(why_inconclusive);
  if (result.contains("beats_roofline")) remarks.emplace_back(roofline_warning);
  return joined(remarks, "; ");
}

std::vector<const Json*> distinct_steps(const Json& report) {
  std::vector<const Json*> steps;
  for (const char* list : {"steps", "groups"}) {
    for (const Json& step : report[list]) {
      if (!step.contains("same_as")) steps.push_back(&step);
    }
  }
  return steps;
}

std::string step_title(const Json& step) {
  std::string title = step.value("label", "");
  if (step.contains("fused")) title += " {" + joined(step["fused"], "; ") + "}";
  if (step.contains("repeats"))
    title += fmt::format(", and {} more like it", step.value("repeats", 0));
  return title;
}

std::string total_text(const Json& report) {
  if (report.contains("failure")) return "no time: it " + report.value("failure", "");
  return format_milliseconds(report["total_ms"]);
}

std::vector<std::string> wrong_results(const Json& report) {
  std::vector<std::string> wrong;
  if (report.contains("sweep")) {
    for (const Json& point : report["sweep"]["points"]) {
      std::ranges::move(wrong_results(point), std::back_inserter(wrong));
    }
    return wrong;
  }
  for (const Json* step : distinct_steps(report)) {
    for (const Json& result : (*step)["results"]) {
      if (!result.contains("failure")) continue;
      wrong.push_back(fmt::format("{}: {} disagrees with the reference: {}", step_title(*step),
                                  result_label(result), result.value("failure", "")));
    }
    for (const Json& skipped : (*step)["skipped"]) {
      if (!skipped.contains("failed")) continue;
      wrong.push_back(fmt::format("{}: {} failed: {}", step_title(*step), skipped.value("impl", ""),
                                  skipped.value("reason", "")));
    }
  }
  if (report.contains("failure"))
    wrong.push_back("the whole pipeline " + report.value("failure", ""));
  return wrong;
}

}  // namespace kp::host
