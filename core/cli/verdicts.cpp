#include "cli/verdicts.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/destinations.hpp"
#include "cli/print.hpp"
#include "verify/isolated.hpp"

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

std::string to_junit(const std::vector<Verdict>& verdicts) {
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

Json to_json(const std::vector<Verdict>& verdicts) {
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

}  // namespace

Int64 parse_count(const std::string& text, const char* flag, Int64 least) {
  constexpr Int64 most = 1'000'000'000;
  Int64 value = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < least || value > most) {
    reject({}, fmt::format("{} takes a whole number from {} to {}, not {}", flag, least, most,
                           in_quotes(text)));
  }
  return value;
}

std::vector<Flag> VerdictFlags::with_verdict_flags(std::vector<Flag> own) {
  own.insert(own.end(),
             {{"--device", &device, "Only cpu, cuda, cuda:N, emulator or emulator:jit", "DEVICE"},
              {"--impl", &impl, "Only this implementation", "NAME"},
              {"--require-gpu", &require_gpu, "Fail if there is no GPU, instead of skipping"},
              {"--timeout", &timeout, "Count a run that takes longer than this as hung", "SECONDS"},
              {"--junit", &junit, "Also write the results as JUnit XML", "FILE"}});
  return with_basic_flags(std::move(own));
}

TestScope VerdictFlags::scope() const {
  TestScope scope{.device = parse_device(device),
                  .impl = lowercase(impl),
                  .timeout = std::chrono::seconds(parse_count(timeout, "--timeout", 1))};
  if (!scope.includes(DeviceKind::cuda)) return scope;
  scope.no_gpu = why_children_have_no_gpu(scope.device.ordinal);
  if (!scope.no_gpu.empty() && (require_gpu || scope.device.kind))
    fail("no GPU can be used: " + scope.no_gpu);
  return scope;
}

void VerdictFlags::show(const std::vector<Verdict>& verdicts) const {
  if (json) return;
  for (const Verdict& verdict : verdicts) {
    print(fmt::format("{:<6}{}", spelling(verdict.status).line, title(verdict)));
    if (verdict.status == Status::passed || verdict.status == Status::skipped) {
      print(verdict.detail.empty() ? "\n" : ": " + verdict.detail + "\n");
      continue;
    }
    print("\n");
    for (const std::string& line : split(trimmed(explanation(verdict)), '\n')) {
      print(line.empty() ? "\n" : "      " + line + "\n");
    }
    print("\n");
  }
  std::fflush(stdout);
}

Exit VerdictFlags::conclude(const std::vector<Verdict>& verdicts) const {
  const auto invalid = count(verdicts, Status::invalid);
  const auto failed = count(verdicts, Status::failed);
  vet_report("--junit", junit, *this);
  if (!junit.empty()) {
    OutputFiles files;
    files.add_text(junit, to_junit(verdicts));
    files.commit();
  }
  if (json) {
    print_json(to_json(verdicts));
  } else {
    print(fmt::format("{} passed, {} failed, {}{} skipped\n", count(verdicts, Status::passed),
                      failed, invalid > 0 ? fmt::format("{} invalid, ", invalid) : "",
                      count(verdicts, Status::skipped)));
  }
  return invalid > 0 ? Exit::bad_input : failed > 0 ? Exit::check_failed : Exit::done;
}

}  // namespace kp::host
