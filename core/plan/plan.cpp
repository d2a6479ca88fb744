#include "plan/plan.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/text.hpp"

namespace kp::host {
namespace {

template <class Wanted, class AnyBlock>
std::vector<Wanted*> gather(AnyBlock& block) {
  std::vector<Wanted*> found;
  for (auto& action : block) {
    if (auto* wanted = std::get_if<std::remove_const_t<Wanted>>(&action)) found.push_back(wanted);
    if (auto* loop = std::get_if<Loop>(&action)) {
      const std::vector<Wanted*> inner = gather<Wanted>(loop->body);
      found.insert(found.end(), inner.begin(), inner.end());
    }
  }
  return found;
}

}  // namespace

Int64 Loop::period() const {
  constexpr Int64 as_good_as_never = Int64{1} << 30U;
  Int64 passes = 1;
  for (const std::vector<BufferId>& cycle : rotations) {
    passes = std::min(std::lcm(passes, std::ssize(cycle)), as_good_as_never);
  }
  return passes;
}

ValueId Plan::add_value(Operand type, Location where) {
  values.push_back({std::move(type), std::move(where)});
  return values.size() - 1;
}

std::vector<const Compute*> computes_in(const Block& block) { return gather<const Compute>(block); }
std::vector<Compute*> computes_in(Block& block) { return gather<Compute>(block); }
std::vector<const Loop*> loops_in(const Block& block) { return gather<const Loop>(block); }
std::vector<Loop*> loops_in(Block& block) { return gather<Loop>(block); }

std::string describe(const Plan& plan, const Compute& compute) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  inputs.reserve(compute.inputs.size());
  outputs.reserve(compute.outputs.size());
  for (const Operand& input : compute.task.inputs) inputs.push_back(input.name);
  for (const ValueId output : compute.outputs) outputs.push_back(plan.values[output].type.name);
  return fmt::format("{}{}{} = {}({})", compute.name, compute.name.empty() ? "" : ": ",
                     joined(outputs), compute.task.operation->name, joined(inputs));
}

}  // namespace kp::host
