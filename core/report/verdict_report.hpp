// What `test` and `plugin check` found, as text, JSON and JUnit XML.
#pragma once

#include "report/format.hpp"
#include "verify/verdict.hpp"

namespace kp::host {

std::string verdicts_text(const std::vector<Verdict>& verdicts);
std::string verdict_totals(const std::vector<Verdict>& verdicts);
Json verdicts_json(const std::vector<Verdict>& verdicts);
std::string verdicts_junit(const std::vector<Verdict>& verdicts);
Exit exit_for(const std::vector<Verdict>& verdicts);

}  // namespace kp::host
