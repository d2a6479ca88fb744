#include "measure/baseline.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/cache.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/paths.hpp"

namespace kp::host {
namespace {

// One run's spread misses what changes between runs, such as clocks and memory placement.
constexpr double least_relative_noise = 0.05;
constexpr double least_noise_milliseconds = 0.002;
constexpr double spreads_allowed = 2;

using Timings = std::map<std::string, Timing>;

void gather(const Json& report, const std::string& prefix, Timings& timings) {
  std::string all_inputs;
  Json steps = report.at("steps");
  for (const Json& group : report.value("groups", Json::array())) steps.push_back(group);
  for (const Json& step : steps) {
    std::string inputs;
    for (const Json& input : step.at("inputs")) inputs += " " + input.at("type").get<std::string>();
    all_inputs += inputs;
    for (const Json& result : step.at("results")) {
      std::string key =
          fmt::format("{}{}{}, {}", prefix, step.value("label", ""), inputs, result_label(result));
      while (timings.contains(key)) key += "'";
      timings[key] = {result.at("ms"), result.value("spread", 0.0)};
    }
  }
  if (report.contains("failure")) return;
  all_inputs = report.value("operand_types", all_inputs);  // the first release has no such key
  // Totals compare only where the work is the same; the part after the line break says what it is.
  timings[prefix + "the whole pipeline\n" + all_inputs] = {report.at("total_ms"),
                                                           report.value("total_spread", 0.0)};
}

Timings timings_in(const Json& report) {
  Timings timings;
  if (!report.contains("sweep")) {
    gather(report, "", timings);
    return timings;
  }
  const Json& sweep = report["sweep"];
  for (const Json& point : sweep.at("points")) {
    gather(point, fmt::format("at {}={}, ", sweep.value("param", ""), point.value("value", "")),
           timings);
  }
  return timings;
}

}  // namespace

Json read_baseline(const std::filesystem::path& path) {
  const Location where = location_named(path.string());
  remember_input(path);
  const std::optional<std::string> text = read_whole(path);
  if (!text) reject(where, "cannot read the baseline, or it is empty");
  try {
    Json baseline = Json::parse(decode_text(*text));
    timings_in(baseline);
    return baseline;
  } catch (const Json::exception& error) {
    reject(where,
           fmt::format("this is not the output of `kernelpipe bench --json`: {}", error.what()));
  }
}

std::vector<std::string> find_slowdowns(const Json& report, const Json& baseline,
                                        const Notes& notes) {
  if (baseline.value("device_name", Json()) != report["device_name"]) {
    notes("warning: the baseline was measured on another device, " +
          baseline.value("device_name", Json()).dump());
  }
  const Timings before = timings_in(baseline);
  const Timings after = timings_in(report);
  std::vector<std::string> slowdowns;
  std::size_t compared = 0;
  for (const auto& [key, now] : after) {
    const auto found = before.find(key);
    if (found == before.end()) continue;
    ++compared;
    const Timing& then = found->second;
    const double noise =
        std::max(least_relative_noise, spreads_allowed * (now.spread + then.spread));
    if (now.milliseconds <= then.milliseconds * (1 + noise) + least_noise_milliseconds) continue;
    slowdowns.push_back(fmt::format("{} slowed from {} to {}, beyond the noise of {:.0f}%",
                                    split(key, '\n')[0], format_milliseconds(then.milliseconds),
                                    format_milliseconds(now.milliseconds), 100 * noise));
  }
  if (compared == 0)
    reject({}, "the baseline has no step of the same names and shapes as this pipeline");
  if (compared < after.size()) {
    notes(fmt::format("{} of {} timings are not in the baseline", after.size() - compared,
                      after.size()));
  }
  return slowdowns;
}

}  // namespace kp::host
