// Steps whose results already lie in their inputs: the host's side of alias_abi.h.
#pragma once

#include "plan/plan.hpp"

namespace kp::host {

/// In bytes from the start of the first input. None if the result must be computed.
std::optional<std::size_t> start_of_view(const Task& task);

enum class Views : std::uint8_t { whole, all };

/// Makes views of the steps that can be. True if any could be a view of only a part of its input.
bool find_views(Plan& plan, Views wanted);

}  // namespace kp::host
