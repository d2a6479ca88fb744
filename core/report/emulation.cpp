#include "report/emulation.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace kp::host {
namespace {

using emulator::Space;

std::string hint_for(Space space, const emulator::Counts& counts) {
  const double excess =
      static_cast<double>(counts.transactions) / static_cast<double>(counts.ideal);
  if (excess < 1.5) return {};
  if (space == Space::shared) return fmt::format("{:.0f}-way conflict: pad the row", excess);
  return fmt::format(
      "uncoalesced, {:.0f}% of each sector is used: let neighbouring threads take neighbouring "
      "elements",
      100 / excess);
}

}  // namespace

Json finding_json(const emulator::Finding& finding) {
  Json json{{"kind", emulator::fault_kind_names[static_cast<std::size_t>(finding.kind)]},
            {"severity", finding.is_warning ? "warning" : "error"},
            {"kernel", finding.kernel.empty() ? Json() : Json(finding.kernel)}};
  for (std::size_t i = 0; i < 2; ++i) {
    const std::string prefix = i == 0 ? "" : "other_";
    json[prefix + "file"] = i < finding.lines.size() ? Json(finding.lines[i].file) : Json();
    json[prefix + "line"] = i < finding.lines.size() ? Json(finding.lines[i].line) : Json();
  }
  json["message"] = finding.text;
  return json;
}

std::string finding_text(const Json& finding) {
  return fmt::format("{} [{}]: {}\n", finding.value("severity", ""), finding.value("kind", ""),
                     finding.value("message", ""));
}

Json counters_json(const std::vector<emulator::CounterRow>& rows) {
  Json json = Json::array();
  for (const auto& [kernel, line, space, counts] : rows) {
    json.push_back({{"kernel", kernel},
                    {"file", line.file},
                    {"line", line.line},
                    {"space", space == Space::shared ? "shared" : "global"},
                    {"requests", counts.requests},
                    {"transactions", counts.transactions},
                    {"hint", hint_for(space, counts)}});
  }
  return json;
}

std::string counters_text(const Json& counters) {
  std::string text;
  for (auto row = counters.begin(); row != counters.end();) {
    const std::string kernel = row->at("kernel");
    std::vector<Row> rows{{"line", "memory", "requests", "transactions", "each"}};
    for (; row != counters.end() && row->at("kernel") == kernel; ++row) {
      const double requests = row->at("requests"), transactions = row->at("transactions");
      rows.push_back(
          {fmt::format("{}:{}", std::filesystem::path(row->value("file", "")).filename().string(),
                       row->value("line", 0)),
           row->at("space"), row->at("requests").dump(), row->at("transactions").dump(),
           fmt::format("{:.1f}", transactions / requests), row->at("hint")});
    }
    text += "\nkernel " + kernel + "\n" + format_table(rows, "llrrrl");
  }
  return text;
}

std::set<emulator::FaultKind> fault_kinds_named(const std::vector<std::string>& names) {
  const std::vector<std::string> known(emulator::fault_kind_names.begin(),
                                       emulator::fault_kind_names.end());
  std::set<emulator::FaultKind> kinds;
  for (const std::string& list : names) {
    for (const std::string& name : split(lowercase(list), ',')) {
      const auto found = std::ranges::find(known, name);
      if (found == known.end())
        reject({}, "--allow: no kind of fault is called " + in_quotes(name),
               suggestion(name, known));
      kinds.insert(static_cast<emulator::FaultKind>(found - known.begin()));
    }
  }
  return kinds;
}

}  // namespace kp::host
