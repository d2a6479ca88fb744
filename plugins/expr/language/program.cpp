#include "program.hpp"

#include <algorithm>
#include <bit>

namespace expr {
namespace {

bool can_merge(const Program& program, std::size_t slow, std::size_t fast) {
  return std::ranges::all_of(program.nodes, [&](const Node& node) {
    if (node.kind == Kind::coordinate) return node.axis != slow && node.axis != fast;
    if (node.kind != Kind::load) return true;
    const Access& access = node.access;
    return access.offsets[slow] == 0 && access.offsets[fast] == 0 &&
           access.strides[slow] == access.strides[fast] * program.domain[fast];
  });
}

// Each new axis takes its strides and offsets from the old axis in `sources`.
void reorder_axes(Program& program, const std::vector<std::size_t>& sources) {
  for (Node& node : program.nodes) {
    if (node.kind == Kind::coordinate) {
      node.axis = std::ranges::find(sources, node.axis) - sources.begin();
    }
    if (node.kind != Kind::load) continue;
    const Access old = node.access;
    node.access.strides = node.access.offsets = Shape(std::max<std::size_t>(sources.size(), 1));
    for (std::size_t axis = 0; axis < sources.size(); ++axis) {
      node.access.strides[axis] = old.strides[sources[axis]];
      node.access.offsets[axis] = old.offsets[sources[axis]];
    }
  }
}

}  // namespace

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

void drop_unused_nodes(Program& program) {
  std::vector<bool> needed(program.nodes.size());
  for (const Output& output : program.outputs) needed[output.value] = true;
  for (Id id = program.nodes.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const Id argument : program.nodes[id].arguments) needed[argument] = true;
  }
  std::vector<Id> moved_to(program.nodes.size());
  std::vector<Node> kept;
  for (Id id = 0; id < program.nodes.size(); ++id) {
    if (!needed[id]) continue;
    moved_to[id] = kept.size();
    kept.push_back(std::move(program.nodes[id]));
    for (Id& argument : kept.back().arguments) argument = moved_to[argument];
  }
  program.nodes = std::move(kept);
  for (Output& output : program.outputs) output.value = moved_to[output.value];
}

bool are_adjacent(const Shape& domain, std::uint32_t reduced_axes) {
  int runs = 0;
  bool previous = false;
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    if (domain[axis] == 1) continue;
    const bool reduced = ((reduced_axes >> axis) & 1U) != 0;
    if (reduced && !previous) ++runs;
    previous = reduced;
  }
  return runs <= 1;
}

void normalise(Program& program, std::uint32_t reduced_axes) {
  drop_unused_nodes(program);

  std::vector<std::size_t> outer, reduced, inner;
  for (std::size_t axis = 0; axis < program.domain.size(); ++axis) {
    if (program.domain[axis] == 1) continue;
    if (((reduced_axes >> axis) & 1U) == 0) {
      inner.push_back(axis);
      continue;
    }
    reduced.push_back(axis);
    outer.insert(outer.end(), inner.begin(), inner.end());
    inner.clear();
  }

  Shape domain;
  std::vector<std::size_t> sources;
  const auto append = [&](const std::vector<std::size_t>& axes) {
    Int64 count = 1;
    for (const std::size_t axis : axes) {
      if (axis == axes.front() || !can_merge(program, sources.back(), axis)) {
        domain.push_back(1);
        sources.push_back(axis);
      }
      domain.back() *= program.domain[axis];
      sources.back() = axis;
      count *= program.domain[axis];
    }
    return count;
  };
  program.whole_outer = program.outer = append(outer);
  program.length = append(reduced);
  program.inner = append(inner);
  reorder_axes(program, sources);
  program.domain = domain.empty() ? Shape{1} : domain;
}

std::vector<Id> Program::totals() const {
  std::vector<Id> ids;
  for (Id id = 0; id < nodes.size(); ++id) {
    if (nodes[id].kind == Kind::total) ids.push_back(id);
  }
  return ids;
}

bool Program::spreads() const {
  return std::ranges::find(nodes, Kind::spread, &Node::kind) != nodes.end();
}

std::vector<int> Program::phases() const {
  std::vector<int> phase(nodes.size());
  for (Id id = 0; id < nodes.size(); ++id) {
    for (const Id argument : nodes[id].arguments) phase[id] = std::max(phase[id], phase[argument]);
    if (nodes[id].kind == Kind::spread) ++phase[id];
  }
  return phase;
}

bool Program::is_dense(const Access& access) const {
  return access.start == 0 && !access.is_shifted() && access.strides == dense_strides(domain);
}

std::uint64_t Program::overwritable_inputs() const {
  // One thread reads the whole of a lone element's inputs before it writes.
  if (!outputs.front().per_element) return size() == 1 ? ~std::uint64_t{0} : 0;
  std::uint64_t allowed = ~std::uint64_t{0};
  for (const Node& node : nodes) {
    if (node.kind != Kind::load && node.kind != Kind::gather) continue;
    if (node.kind == Kind::gather || !is_dense(node.access) ||
        inputs[node.input].size() != size()) {
      allowed &= ~(std::uint64_t{1} << node.input);
    }
  }
  return allowed;
}

double Program::bytes() const {
  std::vector<Int64> reads(inputs.size());
  for (const Node& node : nodes) {
    if (node.kind != Kind::load && node.kind != Kind::gather) continue;
    const Int64 count = reads[node.input] + (node.rate == Rate::element ? size() : 1);
    reads[node.input] = std::min(count, inputs[node.input].size());
  }
  double total = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    total += static_cast<double>(reads[i] * size_of(inputs[i].dtype));
  }
  for (const Output& output : outputs) {
    total += static_cast<double>(size(output) * size_of(nodes[output.value].dtype));
  }
  return total;
}

double Program::work() const {
  double additions = 0;
  for (const Node& node : nodes) {
    if (node.kind == Kind::total) additions += 1;
    if (node.rate != Rate::element) continue;
    if (node.kind == Kind::random) additions += node.op == Op::uniform ? 80 : 250;
    if (node.kind == Kind::apply) additions += additions_for(*this, node);
  }
  return additions;
}

bool is_dear(const Program& program, const Node& node) {
  return node.kind == Kind::gather || node.kind == Kind::random ||
         (node.kind == Kind::apply && additions_for(program, node) > 1);
}

double additions_for(const Program& program, const Node& node) {
  if (node.op == Op::sqrt || node.op == Op::rsqrt) return 8;
  if (is_inexact(node.op)) return 20;
  if (node.op < Op::divide || node.op > Op::modulo) return 1;
  // For integers, a power of two takes a shift or a mask.
  const Node& divisor = program.nodes[node.arguments[1]];
  const bool is_cheap = divisor.kind == Kind::constant && !is_float(node.dtype) &&
                        divisor.bits > 0 &&
                        std::has_single_bit(static_cast<std::uint64_t>(divisor.bits));
  return is_cheap ? 1 : 8;
}

}  // namespace expr
