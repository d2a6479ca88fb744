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
  return {"time",
          "spread",
          "GB/s",
          "TFLOP/s",
          "of limit",
          "vs naive",
          step["sampled"] ? "sampled error" : "error"};
}

std::vector<std::string> result_cells(const Json& result) {
  return {format_milliseconds(result["ms"]),
          cell(result["spread"], "{:.1f}%", 100),
          cell(result["gb_per_s"], "{:.1f}"),
          cell(result["tflop_per_s"], "{:.3g}"),
          cell(result["share_of_limit"], "{:.0f}%", 100),
          cell(result["speedup_over_naive"], "{:.2f}x"),
          cell(result["error"], "{:.1e}")};
}

std::string result_label(const Json& result) {
  const std::string config = result.value("config", "");
  return result.value("impl", "") + (config.empty() ? "" : "[" + config + "]");
}

std::vector<std::string> wrong_results(const Json& report) {
  std::vector<std::string> wrong;
  if (report.contains("sweep")) {
    for (const Json& point : report["sweep"]["points"]) {
      std::ranges::move(wrong_results(point), std::back_inserter(wrong));
    }
    return wrong;
  }
  for (const Json& step : report["steps"]) {
    for (const Json& result : step["results"]) {
      if (!result.contains("failure")) continue;
      wrong.push_back(fmt::format("{}: {} disagrees with the reference: {}",
                                  step.value("label", ""), result_label(result),
                                  result.value("failure", "")));
    }
  }
  return wrong;
}

}  // namespace kp::host
