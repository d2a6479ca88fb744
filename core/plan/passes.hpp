// The planner's passes, in the order that planner.cpp runs them.
#pragma once

#include "plan/planner.hpp"

namespace kp::host {

/// Gives each input its type and source.
void plan_inputs(Plan& plan, const PlanOptions& options);

/// Follows names through the steps, and fills `actions` and `results`.
void resolve_names(Plan& plan, const Registry& registry, const PlanOptions& options);

/// Rejects outputs and expectations that do not fit their tensors.
void check_results(const Plan& plan, const PlanOptions& options);

/// Applies --impl to each step's `impl`.
void override_implementations(Plan& plan, const Registry& registry, const PlanOptions& options);

/// Takes each `every` out of the passes in which it does not run, by nesting loops.
void nest_periodic_loops(Plan& plan);

/// Adds a Require wherever a value is read that a loop may not have written.
void guard_unwritten(Plan& plan);

/// Fixes which steps are computed by their descriptions, so that ranks round as one device does.
void settle_rounding(Plan& plan, const Registry& registry, const PlanOptions& options);

/// Makes it the plan of one rank, which holds its share of each large tensor.
void distribute(Plan& plan, const Registry& registry, const Distribution& distribution);

/// Replaces steps that name no implementation with groups that run as one kernel.
void fuse(Plan& plan, const Registry& registry, const PlanOptions& options);

/// Fills in each step's offer and reason, and each loop's reason to stay on the host.
void choose_implementations(Plan& plan, const PlanOptions& options, std::size_t workspace_limit);

/// Adds the copies that loops may need, gives each value a buffer, and lays out the arena.
void assign_buffers(Plan& plan, const PlanOptions& options);

}  // namespace kp::host
