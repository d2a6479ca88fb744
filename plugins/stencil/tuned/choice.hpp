// Which of the candidate plans a step takes.
#pragma once

#include "tuned/plan.hpp"

namespace stencil {

/// Those that its `config` allows. Some rows of a larger step are summed as all of them would be,
/// if a plan fits that does so.
std::vector<Plan> plans_for(const kp::Problem& problem, const Window& window);

const Plan& quickest(const std::vector<Plan>& plans);

/// The quickest of plans_for().
Plan choose_plan(const kp::Problem& problem, const Window& window);

}  // namespace stencil
