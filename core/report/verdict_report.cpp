#include "report/verdict_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace kp::host {
namespace {

using Status = Verdict::Status;

struct Spelling {
  const char* line;
  const char* json;
  const char* junit;
};

const Spelling& spelling(Status status) {
  static constexpr std::array<Spelling, 4> spellings{{{"ok", "passed", nullptr},
                                                      {"skip", "skipped", "skipped"},
                                                      {"FAIL", "failed", "failure"},
                                                      {"ERROR", "invalid", "error"}}};
  return spellings[static_cast<std::size_t>(status)];
}

auto count(const std::vector<Verdict>& verdicts, Status status) {
  return std::ranges::count(verdicts, status, &Verdict::status);
}

std::string title(const Verdict& verdict) {
  return verdict.subject + (verdict.impl.empty() ? "" : " " + verdict.impl) +
         (verdict.device.empty() ? "" : " on " + verdict.device);
}

std::string explanation(const Verdict& verdict) {
  std::string detail(trimmed(verdict.detail));
  if (verdict.pipeline.empty()) return detail;
  return fmt::format("{}\n\n# The smallest case found: kernelpipe run FILE --device {}\n{}", detail,
                     verdict.device, verdict.pipeline);
}

/// Bytes that are not UTF-8, and characters that XML forbids, become replacement characters.
std::string xml_text(const std::string& text) {
  const Json valid =
      Json::parse(Json(printable(text)).dump(-1, ' ', false, Json::error_handler_t::replace));
  std::string escaped;
  for (const char letter : valid.get_ref<const std::string&>()) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
    if (escaped.ends_with("\uFFFE") || escaped.ends_with("\uFFFF")) escaped.back() = '\xBD';
  }
  return escaped;
}

}  // namespace

std::string verdicts_junit(const std::vector<Verdict>& verdicts) {
  std::string cases;
  double seconds = 0;
  for (const Verdict& verdict : verdicts) {
    seconds += verdict.seconds;
    cases += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)",
                         xml_text(verdict.subject), xml_text(title(verdict)), verdict.seconds);
    if (const char* element = spelling(verdict.status).junit) {
      cases += fmt::format(R"(<{0} message="{1}">{2}</{0}>)", element,
                           xml_text(verdict.detail.substr(0, verdict.detail.find('\n'))),
                           xml_text(explanation(verdict)));
    }
    cases += "</testcase>\n";
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="kernelpipe" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}">
{}  </testsuite>
</testsuites>
)",
                     verdicts.size(), count(verdicts, Status::failed),
                     count(verdicts, Status::invalid), count(verdicts, Status::skipped), seconds,
                     cases);
}

Json verdicts_json(const std::vector<Verdict>& verdicts) {
  Json json;
  for (const Status status : {Status::passed, Status::failed, Status::invalid, Status::skipped}) {
    json[spelling(status).json] = count(verdicts, status);
  }
  json["results"] = Json::array();
  for (const Verdict& verdict : verdicts) {
    Json entry;
    entry["subject"] = verdict.subject;
    entry["impl"] = verdict.impl;
    entry["device"] = verdict.device;
    entry["status"] = spelling(verdict.status).json;
    entry["detail"] = verdict.detail;
    entry["seconds"] = verdict.seconds;
    if (!verdict.pipeline.empty()) entry["pipeline"] = verdict.pipeline;
    json["results"].push_back(entry);
  }
  return json;
}

std::string verdicts_text(const std::vector<Verdict>& verdicts) {
  std::string text;
  for (const Verdict& verdict : verdicts) {
    text += fmt::format("{:<6}{}", spelling(verdict.status).line, title(verdict));
    if (verdict.status == Status::passed || verdict.status == Status::skipped) {
      text += verdict.detail.empty() ? "\n" : ": " + verdict.detail + "\n";
      continue;
    }
    text += "\n";
    for (const std::string& line : split(trimmed(explanation(verdict)), '\n')) {
      text += line.empty() ? "\n" : "      " + line + "\n";
    }
    text += "\n";
  }
  return text;
}

std::string verdict_totals(const std::vector<Verdict>& verdicts) {
  const auto invalid = count(verdicts, Status::invalid);
  return fmt::format("{} passed, {} failed, {}{} skipped\n", count(verdicts, Status::passed),
                     count(verdicts, Status::failed),
                     invalid > 0 ? fmt::format("{} invalid, ", invalid) : "",
                     count(verdicts, Status::skipped));
}

Exit exit_for(const std::vector<Verdict>& verdicts) {
  if (count(verdicts, Status::invalid) > 0) return Exit::bad_input;
  return count(verdicts, Status::failed) > 0 ? Exit::check_failed : Exit::done;
}

}  // namespace kp::host
