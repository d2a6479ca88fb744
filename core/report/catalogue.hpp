// What `ops` shows.
#pragma once

#include "registry/registry.hpp"
#include "report/format.hpp"

namespace kp::host {

std::string operation_text(const Operation& operation);
std::string registry_text(const Registry& registry);
Json registry_json(const Registry& registry, const std::vector<const Operation*>& selected);

}  // namespace kp::host
