// The fusion pass: each straight run of steps is grouped, inner loops first.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "plan/fuse/blocking.hpp"
#include "plan/fuse/loops.hpp"
#include "plan/passes.hpp"

namespace kp::host {
namespace {

using namespace fusion;

bool is_compute(const Action& action) { return std::holds_alternative<Compute>(action); }

void add_reads(const Action& action, Values& values) {
  const std::vector<ValueId> own = reads(action);
  values.insert(own.begin(), own.end());
  for (const Block* block : blocks(action)) {
    for (const Action& inner : *block) add_reads(inner, values);
  }
}

class Fuser {
public:
  Fuser(const Auction& auction, const PlanOptions& options)
      : auction_(auction), options_(options) {}

  /// `wanted` holds what is read after the block.
  Block fuse(Block block, Values wanted) const {
    Block flat;
    for (Action& action : block) {
      const auto keep = [&] { flat.push_back(std::move(action)); };
      match(
          action, [&](Compute&) { keep(); }, [&](Copy&) { keep(); }, [&](Append&) { keep(); },
          [&](Save&) { keep(); }, [&](Require&) { keep(); }, [&](Transfer&) { keep(); },
          [&](Combine&) { keep(); }, [&](Loop& loop) { fuse_loop(std::move(loop), flat); });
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
      steps.push_back(described(std::move(std::get<Compute>(action)), auction_.plan().device));
      for (const ValueId output : steps.back().compute.outputs) {
        if (wanted.contains(output)) own.insert(output);
      }
    }
    return {auction_, std::move(steps), std::move(own)};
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
    const double to_beat = options_.always_block ? HUGE_VAL : body.seconds();
    if (!loop.is_arm() && block_in_time(auction_, loop, body.steps(), rest, to_beat, into)) return;
    compute_ahead(auction_, loop, body, wanted, into);
    body.append_to(loop.body);
    loop.body.insert(loop.body.end(), rest.begin(), rest.end());
    into.emplace_back(std::move(loop));
  }

  const Auction& auction_;
  const PlanOptions& options_;
};

}  // namespace

void fuse(Plan& plan, const Registry& registry, const PlanOptions& options) {
  Values wanted;
  for (const auto& [name, result] : plan.results) wanted.insert(result.value);
  for (const Auction& auction : Auction::all(plan, registry))
    plan.actions = Fuser(auction, options).fuse(std::move(plan.actions), wanted);
}

}  // namespace kp::host
