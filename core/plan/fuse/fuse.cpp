// The fusion pass: each straight run of steps is grouped, inner loops first.
#include <algorithm>
#include <ranges>

#include "plan/fuse/loops.hpp"
#include "plan/passes.hpp"

namespace kp::host {
namespace {

using namespace fusion;

bool is_compute(const Action& action) { return std::holds_alternative<Compute>(action); }

void add_reads(const Action& action, Values& reads) {
  if (const auto* compute = std::get_if<Compute>(&action)) {
    reads.insert(compute->inputs.begin(), compute->inputs.end());
  } else if (const auto* append = std::get_if<Append>(&action)) {
    reads.insert(append->from);
  } else if (const auto* loop = std::get_if<Loop>(&action)) {
    for (const Carry& carry : loop->carries)
      reads.insert({carry.initial.value_or(carry.yield), carry.yield});
    if (loop->condition) {
      for (const auto& [term, value] : loop->condition->reads) reads.insert(value);
    }
    for (const Action& inner : loop->body) add_reads(inner, reads);
  }
}

class Fuser {
public:
  explicit Fuser(const Runner& runner) : runner_(runner) {}

  /// `wanted` holds what is read after the block.
  Block fuse(Block block, Values wanted) const {
    Block flat;
    for (Action& action : block) {
      if (auto* loop = std::get_if<Loop>(&action)) {
        fuse_loop(std::move(*loop), flat);
      } else {
        flat.push_back(std::move(action));
      }
    }

    std::vector<Block> pieces;
    for (auto end = flat.end(); end != flat.begin();) {
      const auto begin =
          std::find_if_not(std::reverse_iterator(end), flat.rend(), is_compute).base();
      Block& piece = pieces.emplace_back();
      if (begin == end) {
        piece.push_back(std::move(*--end));
      } else {
        group({begin, end}, wanted).append_to(piece);
        end = begin;
      }
      for (const Action& action : piece) add_reads(action, wanted);
    }
    Block fused;
    for (Block& piece : std::views::reverse(pieces))
      std::ranges::move(piece, std::back_inserter(fused));
    return fused;
  }

private:
  Grouping group(std::span<Action> run, const Values& wanted) const {
    std::vector<Member> steps;
    Values own;
    for (Action& action : run) {
      steps.push_back(described(std::move(std::get<Compute>(action)), runner_.plan().device));
      for (const ValueId output : steps.back().compute.outputs) {
        if (wanted.contains(output)) own.insert(output);
      }
    }
    return {runner_, std::move(steps), std::move(own)};
  }

  void fuse_loop(Loop loop, Block& into) const {
    Values wanted;
    for (const Carry& carry : loop.carries) wanted.insert(carry.yield);
    const auto appends = std::ranges::find_if_not(loop.body, is_compute);
    const auto is_append = [](const Action& action) {
      return std::holds_alternative<Append>(action);
    };
    if (appends == loop.body.begin() || !std::all_of(appends, loop.body.end(), is_append)) {
      loop.body = fuse(std::move(loop.body), std::move(wanted));
      into.emplace_back(std::move(loop));
      return;
    }

    const Block rest(appends, loop.body.end());
    for (const Action& append : rest) add_reads(append, wanted);
    Grouping body = group({loop.body.begin(), appends}, wanted);
    loop.body.clear();
    compute_ahead(runner_, loop, body, wanted, into);
    body.append_to(loop.body);
    loop.body.insert(loop.body.end(), rest.begin(), rest.end());
    into.emplace_back(std::move(loop));
  }

  const Runner& runner_;
};

}  // namespace

void fuse(Plan& plan, const Registry& registry) {
  const std::optional<Runner> runner = Runner::find(plan, registry);
  if (!runner) return;
  Values wanted;
  for (const auto& [name, result] : plan.results) wanted.insert(result.value);
  plan.actions = Fuser(*runner).fuse(std::move(plan.actions), std::move(wanted));
}

}  // namespace kp::host
