#include "plan/sharing/region.hpp"

#include <ranges>

#include "plan/sharing/shipment.hpp"

namespace kp::host::sharing {
namespace {

struct Windows {
  std::optional<Window> interior;  ///< the share itself, unless all of it would be spoiled
  std::vector<Window> edges;
};

Windows windows_of(const Rows& share, Int64 rows, Int64 depth, bool wraps) {
  const auto around = [&](const Rows& own) {
    return Window{wraps ? own.widened(depth) : own.widened(depth).within({0, rows}), own};
  };
  const Rows sound{share.begin + (wraps || share.begin > 0 ? depth : 0),
                   share.end - (wraps || share.end < rows ? depth : 0)};
  if (sound.count() == 0) return {{}, {around(share)}};
  Windows windows{Window{share, sound}, {}};
  for (const Rows spoiled : {Rows{share.begin, sound.begin}, Rows{sound.end, share.end}}) {
    if (spoiled.count() > 0) windows.edges.push_back(around(spoiled));
  }
  return windows;
}

}  // namespace

Int64 depth_of(const Needs& needs) {
  return needs.empty() ? 0 : std::ranges::max(std::views::values(needs));
}

Home home_for(const Compute& step, const std::optional<Division>& division, std::size_t output) {
  if (!division) return {};
  if (division->gives_rows()) return {Home::Kind::share};
  // Every rank asks about the same slab, since its own may be idle.
  const Rows all{0, division->partition.rows};
  const std::optional<Task> task = task_for(step.task, *division, {all, all});
  return {Home::Kind::parts,
          {},
          division->partition.join,
          division->partition.divisor,
          (task ? *task : step.task).outputs[output].dtype};
}

std::vector<ValueId> write_step(Holdings& holdings, const Compute& step,
                                const std::optional<Division>& division, const Window& window,
                                std::vector<ValueId> inputs, Block& block) {
  Compute own = step;
  if (division) {
    std::optional<Task> task = task_for(step.task, *division, window);
    if (!task) return {};
    own.task = std::move(*task);
  }
  Plan& plan = holdings.plan();
  own.inputs = std::move(inputs);
  for (std::size_t i = 0; i < own.inputs.size(); ++i)
    own.task.inputs[i].mapped = plan.values[own.inputs[i]].type.mapped;
  for (std::size_t i = 0; i < own.outputs.size(); ++i) {
    own.outputs[i] = holdings.add_like(step.outputs[i], division && division->gives_rows());
    static_cast<TensorType&>(plan.values[own.outputs[i]].type) = own.task.outputs[i];
  }
  return std::get<Compute>(block.emplace_back(std::move(own))).outputs;
}

const Home* Region::made(ValueId value) const {
  const auto found = made_.find(value);
  return found != made_.end() ? &found->second : nullptr;
}

bool Region::add(const Compute& step, const std::optional<Division>& division) {
  Member member{step, division};
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const Home* home = made(step.inputs[i]);
    const Home::Kind wanted =
        member.share(i) == Share::rows ? Home::Kind::share : Home::Kind::whole;
    if (member.share(i) > Share::rows || (home != nullptr && home->kind != wanted)) return false;
  }
  if (division) {
    const Partition& partition = division->partition;
    const bool reaches = division->reach() > 0;
    if ((rows_ != 0 && rows_ != partition.rows) ||
        (reaches && wraps_.value_or(partition.wraps) != partition.wraps) ||
        (!division->gives_rows() && !partition.counts_own_rows))
      return false;
    rows_ = partition.rows;
    if (reaches) wraps_ = partition.wraps;
  }
  for (std::size_t i = 0; i < step.outputs.size(); ++i)
    made_[step.outputs[i]] = home_for(step, division, i);
  members_.push_back(std::move(member));
  return true;
}

std::map<ValueId, std::size_t> Region::uses() const {
  std::map<ValueId, std::size_t> counts;
  for (const Member& member : members_) {
    for (const ValueId input : member.step.inputs) ++counts[input];
  }
  return counts;
}

std::vector<ValueId> Region::outputs() const {
  std::vector<ValueId> all;
  for (const Member& member : members_)
    all.insert(all.end(), member.step.outputs.begin(), member.step.outputs.end());
  return all;
}

Needs Region::needs_before(Needs after) const {
  for (const auto& [step, division] : std::views::reverse(members_)) {
    if (!division) continue;
    Int64 need = 0;
    for (const ValueId output : step.outputs) need = std::max(need, after[output]);
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      const auto& [share, reach] = division->partition.inputs[i];
      if (share == Share::rows)
        after[step.inputs[i]] = std::max(after[step.inputs[i]], need + reach);
    }
  }
  return after;
}

void Region::write_steps(const Window& window, Bindings& bindings, Block& block) const {
  for (const Member& member : members_) {
    std::vector<ValueId> inputs;
    for (const ValueId input : member.step.inputs) {
      const bool is_bound = made(input) != nullptr || member.share(inputs.size()) == Share::rows;
      inputs.push_back(is_bound ? bindings.at(input) : holdings_.whole(input));
    }
    const std::vector<ValueId> outputs =
        write_step(holdings_, member.step, member.division, window, std::move(inputs), block);
    for (std::size_t i = 0; i < outputs.size(); ++i) bindings[member.step.outputs[i]] = outputs[i];
  }
}

void Region::write(const Needs& needs, const std::vector<std::pair<ValueId, ValueId>>& results,
                   const Work& work) const {
  Plan& plan = holdings_.plan();
  const auto windows_of_rank = [&, depth = depth_of(needs)](int rank) {
    return windows_of(plan.ranks.share(rows_, rank), rows_, depth, wraps_.value_or(false));
  };
  const auto [interior, edges] = windows_of_rank(plan.ranks.own);
  const std::size_t first_edge = interior ? 1 : 0;
  std::vector<Bindings> bindings(first_edge + edges.size());

  // Nothing else may be sent while the edges are under way.
  for (const Member& member : members_) {
    for (std::size_t i = 0; i < member.step.inputs.size(); ++i) {
      const ValueId input = member.step.inputs[i];
      if (made(input) == nullptr && member.share(i) == Share::whole) holdings_.whole(input);
    }
  }
  const std::vector<ValueId> own_outputs = outputs();
  Block& block = holdings_.block();
  Shipment overlapped(plan);
  for (const auto& entry : needs) {
    const ValueId value = entry.first;
    if (std::ranges::count(own_outputs, value) > 0) continue;
    const ValueId share = holdings_.share(value);
    Block& outer = holdings_.block_of(value);
    Shipment beforehand(plan);
    const std::vector<ValueId> thin =
        (&outer == &block ? overlapped : beforehand).add(share, [&](int rank) {
          std::vector<Want> wants;
          for (const auto& [held, own] : windows_of_rank(rank).edges)
            wants.push_back({held, own.widened(entry.second).within(held)});
          return wants;
        });
    beforehand.exchange(outer);
    beforehand.receive(outer);
    if (interior) bindings[0][value] = share;
    for (std::size_t i = 0; i < edges.size(); ++i) bindings[first_edge + i][value] = thin[i];
  }

  overlapped.exchange(block);
  if (interior) work(*interior, 0, bindings[0], block);
  overlapped.receive(block, "once it has arrived, at the edges");
  for (std::size_t i = 0; i < edges.size(); ++i)
    work(edges[i], first_edge + i, bindings[first_edge + i], block);

  Transfer mending;
  const Rows share = plan.ranks.share(rows_);
  for (const auto& [result, source] : results) {
    Home home = *made(source);
    for (const Bindings& window : bindings) {
      if (window.contains(result)) home.values.push_back(window.at(result));
    }
    if (home.kind == Home::Kind::share) {
      const ValueId mended = interior ? home.values[0] : holdings_.add_like(result, true);
      (interior ? mending.inputs : mending.outputs).push_back(mended);
      for (std::size_t i = 0; i < edges.size(); ++i)
        add_rows(mending, plan, edges[i].own, home.values[first_edge + i], edges[i].held, mended,
                 share);
      home.values = {mended};
    }
    holdings_.put(result, std::move(home));
  }
  if (!mending.pieces.empty()) block.emplace_back(std::move(mending));
}

}  // namespace kp::host::sharing
