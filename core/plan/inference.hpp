// From a step to a task, for the resolver and for expansion.
#pragma once

#include "pipeline/pipeline.hpp"
#include "registry/task.hpp"

namespace kp::host {

const Operation& operation_named(const Registry& registry, const Word& name);

/// Also checks that `out` names each output.
Task task_of(const OperationStep& step, const Operation& operation, std::vector<Operand> operands);

/// Expands the pipeline, with types from the plugins and from its files.
void expand(Pipeline& pipeline, const Registry& registry);

}  // namespace kp::host
