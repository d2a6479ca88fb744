#include "chain.hpp"

#include <algorithm>
#include <numeric>

#include "probe.hpp"

namespace expr::march {
namespace {

// Offsets within a plane, and coordinates with their halos, are 32-bit.
constexpr Int64 largest_plane = Int64{1} << 30;

/// The grid's axis for each of the domain's.
using AxisMap = std::vector<std::optional<Axis>>;

AxisMap map_axes(const Shape& domain, std::size_t member) {
  const auto rank = std::ranges::count_if(domain, [](Int64 extent) { return extent > 1; });
  if (rank == 0) throw kp::Refusal("it has only scalars");
  if (rank > 3) throw Obstacle(member, "its grid has more than three axes");
  std::vector<Axis> unused{columns, rows, planes};
  if (rank < 3) unused = {columns, planes};
  unused.resize(rank);
  AxisMap axes(domain.size());
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    if (domain[axis] == 1) continue;
    axes[axis] = unused.back();
    unused.pop_back();
  }
  return axes;
}

Program lower_by_itself(const Member& member) {
  const std::size_t count = member.operands.size();
  Group alone{.inputs = member.formula.inputs, .members = {member}, .outputs = {count}};
  std::iota(alone.members[0].operands.begin(), alone.members[0].operands.end(), 0);
  Program program = lower_as_written(alone);
  for (Node& node : program.nodes) {
    if (node.kind == Kind::load || node.kind == Kind::gather)
      node.input = member.operands[node.input];
  }
  return program;
}

// The first constant boundary's value, unless something wraps.
std::optional<double> padding_for(const std::vector<LoneMember>& members) {
  std::optional<double> padding;
  for (const LoneMember& member : members) {
    for (const Node& node : member.program.nodes) {
      if (node.kind != Kind::load || !node.access.is_shifted()) continue;
      if (node.access.boundary == Boundary::wrap) return std::nullopt;
      if (node.access.boundary == Boundary::constant && !padding)
        padding = static_cast<double>(node.number());
    }
  }
  return padding;
}

// True if the member reads a probe, or is smaller than the grid and reads a field that changes.
bool is_a_probe(const Chain& chain, const Program& program) {
  const Int64 cells = volume(chain.extents);
  const bool small = kp::element_count(program.domain) < cells;
  return std::ranges::any_of(program.nodes, [&](const Node& node) {
    if (node.kind != Kind::load && node.kind != Kind::gather) return false;
    return chain.is_probe(node.input) ||
           (small && !chain.is_invariant(node.input) && chain.types[node.input].size() == cells);
  });
}

void add_member(Chain& chain, LoneMember member, const Shape& grid, const AxisMap& axes) {
  const Shape& domain = member.program.domain;
  const bool is_apart = !broadcasts_to(domain, grid) && kp::element_count(domain) > 1;
  if (is_a_probe(chain, member.program) ||
      (is_apart && kp::element_count(domain) < volume(chain.extents))) {
    if (kp::element_count(domain) == volume(chain.extents)) {
      throw Obstacle(member.index, "it spreads what a probe has read over the whole grid");
    }
    return add_probe(chain, member);
  }
  member.axes.resize(domain.size());
  if (kp::element_count(domain) > 1) {
    if (is_apart) throw Obstacle(member.index, "it is on another grid");
    for (std::size_t axis = 0; axis < domain.size(); ++axis) {
      if (domain[axis] > 1) member.axes[axis] = axes[axis + grid.size() - domain.size()];
    }
  }
  chain.stages[chain.input_count + member.index] = make_stage(chain, member);
}

void check_output(const Chain& chain, std::size_t output) {
  const std::size_t value = chain.outputs[output];
  const Int64 size = chain.types[value].size();
  const bool fits = chain.is_probe(value) ? output >= chain.passes.carried
                                          : size == 1 || size == volume(chain.extents);
  if (fits) return;
  if (value < chain.input_count) throw kp::Refusal("it passes on a tensor that is not on its grid");
  throw Obstacle(value - chain.input_count,
                 chain.is_probe(value) ? "the next pass needs what it probes"
                                       : "its result is kept, and is smaller than the grid");
}

}  // namespace

Chain make_chain(const Group& group, const Passes& passes) {
  Chain chain{.passes = passes,
              .types = group.inputs,
              .input_count = group.inputs.size(),
              .outputs = group.outputs,
              .probe_inputs = group.inputs};
  std::vector<LoneMember> members;
  for (const Member& member : group.members) {
    if (member.formula.reduction != kp::Reduction::none) {
      throw Obstacle(members.size(), "it is a reduction, which needs the whole grid");
    }
    members.push_back({members.size(), lower_by_itself(member)});
    const Program& program = members.back().program;
    chain.types.push_back({program.nodes[program.outputs[0].value].dtype, member.shape});
  }
  chain.stages.resize(chain.types.size());
  chain.padding = padding_for(members);

  const auto largest = std::ranges::max_element(group.members, {}, [](const Member& member) {
    return std::pair(kp::element_count(member.domain), member.domain.size());
  });
  const auto blamed = static_cast<std::size_t>(largest - group.members.begin());
  const Shape& grid = largest->domain;
  const AxisMap axes = map_axes(grid, blamed);
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    if (axes[axis]) chain.extents[*axes[axis]] = grid[axis];
  }
  if (std::max(chain.extents[planes], volume(chain.extents) / chain.extents[planes]) >
      largest_plane) {
    throw Obstacle(blamed, "a plane of its grid has more than 2^30 cells");
  }

  for (LoneMember& member : members) add_member(chain, std::move(member), grid, axes);
  for (std::size_t output = 0; output < chain.outputs.size(); ++output) check_output(chain, output);
  return chain;
}

}  // namespace expr::march
