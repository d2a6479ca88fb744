// The bid for described steps as one program.
#include "groups.hpp"

#include <memory>

#include "operations.hpp"

namespace expr {
namespace {

// Larger kernels run out of registers, and take long to compile.
constexpr std::size_t most_nodes = 600;

Member member_of(const kp::Group& group, const kp::GroupMember& step) {
  std::vector<kp::TensorType> inputs(step.operands.size());
  std::ranges::transform(step.operands, inputs.begin(),
                         [&](std::size_t value) { return group.type(value); });
  Formula formula(*step.description, std::move(inputs));
  const kp::TensorType& result = step.result;
  const Shape domain = formula.reduction == kp::Reduction::none ? formula.broadcast(result.shape)
                                                                : formula.broadcast();
  if (kp::element_count(domain) == 0) throw kp::Refusal("an empty step");
  return {std::move(formula), step.operands, domain, result.shape, result.dtype};
}

Program lower_group(const kp::Group& offered) {
  Program program = lower(group_of(offered));
  if (program.nodes.size() > most_nodes) throw kp::Refusal("too large for one kernel");
  for (const kp::GroupMember& member : offered.members) {
    if (member.description->reduction != kp::Reduction::none)
      program = as_part_of_whole(std::move(program), member.problem);
  }
  return program;
}

kp::Bid bid_as_one_program(const kp::Group& group) {
  const Backend* backend = &backend_for(group.device());
  const auto program = std::make_shared<const Program>(lower_group(group));
  return {.seconds = backend->seconds(*program, group.device()),
          .name = backend->spec.name,
          .flags = backend->spec.flags,
          .configs = {backend->spec.configs.begin(), backend->spec.configs.end()},
          .supports = [=](auto&) { return kp::Support{0, program->overwritable_inputs()}; },
          .workspace = [=](auto& problem) { return backend->workspace(*program, problem); },
          .prepare = [=](auto& problem) { return backend->prepare(*program, problem); }};
}

const kp::Bidder one_program(bid_as_one_program);

}  // namespace

Program as_part_of_whole(Program program, const kp::Problem& step) {
  const auto whole = step.whole();
  if (!whole || step.output().rank() == 0 || program.totals().empty()) return program;
  // Where the rows are summed over, both have the same result.
  const Int64 rows = step.output().shape[0];
  if (rows > 0 && program.outer % rows == 0) {
    program.whole_outer =
        std::max(program.whole_outer, program.outer / rows * whole->output().shape[0]);
  }
  return program;
}

Group group_of(const kp::Group& offered) {
  if (offered.inputs.size() > kp::any_number) throw kp::Refusal("too many inputs for one kernel");
  Group group{.inputs = offered.inputs, .outputs = offered.outputs};
  for (const kp::GroupMember& step : offered.members) {
    if (!step.description) throw kp::Obstacle(group.members.size(), "it is not an expression");
    group.members.push_back(member_of(offered, step));
  }
  return group;
}

}  // namespace expr
