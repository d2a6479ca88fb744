// What the emulator found, as text and JSON.
#pragma once

#include "device/emulator/session.hpp"
#include "report/format.hpp"

namespace kp::host {

Json finding_json(const emulator::Finding& finding);
std::string finding_text(const Json& finding);

Json counters_json(const std::vector<emulator::CounterRow>& rows);
std::string counters_text(const Json& counters);

/// Takes the names of --allow, each perhaps a list with commas.
std::set<emulator::FaultKind> fault_kinds_named(const std::vector<std::string>& names);

}  // namespace kp::host
