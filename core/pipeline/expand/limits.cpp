// Refuses a runaway, where possible long before it has been written out.
#include <algorithm>

#include "pipeline/expand/expander.hpp"

namespace kp::host {
namespace {

constexpr std::size_t most_steps = 100'000;
constexpr const char* use_repeat = "`repeat` runs steps many times without unrolling them";

// These bound what makes few steps or none, such as an `if` that never holds in two long ranges.
constexpr std::size_t free_nodes = 4'000'000;
constexpr std::size_t nodes_per_step = 200;
constexpr std::size_t nodes_per_visit = 8;

// Skipping a use takes the types of its inputs, which is not worth it for a small one.
constexpr std::size_t least_nodes_to_skip = 4000;

}  // namespace

void Expander::foresee(double steps, const Location& where) const {
  if (static_cast<double>(made_.steps) + steps <= most_steps) return;
  reject(where, "the pipeline expands to more than the limit of 100,000 steps", use_repeat);
}

// Steps that are written out one by one are bounded by the size of their file.
void Expander::count_step(const Location& where) {
  if (where.within) foresee(1, where);
  ++made_.steps;
}

void Expander::spend(std::size_t nodes, const Location& where) {
  made_.nodes += nodes_per_visit + nodes;
  if (made_.nodes <= free_nodes + nodes_per_step * made_.steps) return;
  reject(where,
         "the pipeline expands to more than the limit of 4,000,000 nodes, and 200 for each of at "
         "most 100,000 steps",
         use_repeat);
}

Expander::UseKey Expander::key_of(const UseStep& use, const Definition& callee) {
  const Location& place = callee.document.where;
  return {place.file.get(), place.line,
          place.column,     callee.outer != nullptr ? callee.outer->params.within() : nullptr,
          use.out.size(),   meaning_of(Node(use.with, use.where))};
}

bool Expander::skip_if_repeated(const UseStep& use, const Definition& callee, const Scope& caller) {
  const auto found =
      precedents_.empty() ? precedents_.end() : precedents_.find(key_of(use, callee));
  if (found == precedents_.end()) return false;
  const Precedent& earlier = found->second;
  const auto has_its_type = [&](const Word& name, LazyTypes::Id type) {
    return caller.tensors.has(name.text) &&
           types_.force(caller.tensors.find(name)) == types_.force(type);
  };
  if (!std::ranges::equal(use.in, earlier.inputs, has_its_type)) return false;
  foresee(static_cast<double>(earlier.size.steps), use.where);
  made_.steps += earlier.size.steps;
  spend(earlier.size.nodes, use.where);
  for (std::size_t i = 0; i < use.out.size(); ++i)
    caller.tensors.bind(use.out[i].text, earlier.outputs[i]);
  return has_skipped_ = true;
}

void Expander::remember(const UseStep& use, const Definition& callee, const Size& before,
                        std::vector<LazyTypes::Id> inputs, const Scope& caller) {
  const Size size{made_.steps - before.steps, made_.nodes - before.nodes};
  if (!may_skip_ || size.nodes < least_nodes_to_skip) return;
  precedents_[key_of(use, callee)] = {std::move(inputs), caller.tensors.find(use.out), size};
}

// A recursion that doubles is found by a first pass that only counts each use it has seen before.
void expand(Pipeline& pipeline, Inference& inference) {
  const std::shared_ptr<const Definition> source = std::move(pipeline.source);
  if (!source) return;
  Pipeline counted = pipeline;
  if (Expander(counted, inference, true).run(*source)) {
    pipeline = std::move(counted);
  } else {
    Expander(pipeline, inference, false).run(*source);
  }
}

}  // namespace kp::host
