#include "verify/pooled_reports.hpp"

#include <nlohmann/json.hpp>

namespace kp::host {

void pool_reports(Team& team, const Plan& plan, RunReport& report) {
  using nlohmann::json;
  json own{{"ms", report.total_milliseconds}, {"failures", json::array()}};
  for (const Error& failure : report.failures) {
    const Location& where = failure.location();
    own["failures"].push_back({{"cause", team.blamed(failure).what()},
                               {"hint", failure.hint()},
                               {"file", where.file ? where.file->name : ""},
                               {"line", where.line},
                               {"column", where.column}});
  }
  const std::vector<std::uint8_t> packed = json::to_cbor(own);
  if (!team.is_first()) report.failures.clear();

  for (const std::string& bytes : team.gather({packed.begin(), packed.end()})) {
    const json other = json::from_cbor(bytes);
    report.total_milliseconds = std::max(report.total_milliseconds, other["ms"].get<double>());
    for (const json& failure : other["failures"]) {
      const std::string file = failure["file"];
      Location where =
          file == plan.pipeline.where.file->name ? plan.pipeline.where : location_named(file);
      where.line = failure["line"];
      where.column = failure["column"];
      const auto is_there = [&](const Error& any) {
        return to_string(any.location()) == to_string(where);
      };
      if (std::ranges::none_of(report.failures, is_there))
        report.failures.emplace_back(Exit::check_failed, failure["cause"], where, failure["hint"]);
    }
  }
}

}  // namespace kp::host
