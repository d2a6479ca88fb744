#include "probe.hpp"

#include <algorithm>
#include <numeric>

#include "interior.hpp"

namespace expr::march {
namespace {

constexpr std::size_t alignment = 256;

/// The integers from `low` to `high`, `step` apart. A single one has step 0.
struct Range {
  Int64 low = 0;
  Int64 high = 0;
  Int64 step = 0;
};

std::optional<Range> combined(Op op, Range a, Range b) {
  constexpr Int64 safe = Int64{1} << 31;  // no product of these overflows
  if (op == Op::subtract) return combined(Op::add, a, {-b.high, -b.low, b.step});
  if (op == Op::add && std::max({-a.low, -b.low, a.high, b.high}) < safe * safe / 2)
    return Range{a.low + b.low, a.high + b.high, std::gcd(a.step, b.step)};
  if (op != Op::multiply || std::max({-a.low, -b.low, a.high, b.high}) >= safe) return std::nullopt;
  if (a.step == 0) std::swap(a, b);
  if (b.step != 0) return std::nullopt;
  const auto [low, high] = std::minmax({a.low * b.low, a.high * b.low});
  return Range{low, high, a.step * std::abs(b.low)};
}

// What an index may be; none if nothing is known.
std::optional<Range> range_of(const Builder& builder, Id id, const Shape& domain) {
  const Node& node = builder[id];
  const auto whole_axis = [](Int64 extent) { return Range{0, extent - 1, extent > 1 ? 1 : 0}; };
  const auto argument = [&](int i) { return range_of(builder, node.arguments[i], domain); };
  if (node.dtype != DType::int64) return std::nullopt;
  if (node.kind == Kind::constant) {
    constexpr Int64 largest = Int64{1} << 60;
    return node.bits > -largest && node.bits < largest
               ? std::optional(Range{node.bits, node.bits, 0})
               : std::nullopt;
  }
  if (node.kind == Kind::coordinate) return whole_axis(domain[node.axis]);
  if (node.kind == Kind::fold) {
    const std::optional<Range> index = argument(0);
    if (index && index->low >= 0 && index->high < node.bits) return index;
    if (!index || index->step != 0) return whole_axis(node.bits);
    const Int64 folded = fold(node.access.boundary, index->low, node.bits);
    return Range{folded, folded, 0};
  }
  if (node.kind != Kind::apply || node.op < Op::add || node.op > Op::multiply) return std::nullopt;
  const std::optional<Range> left = argument(0);
  const std::optional<Range> right = left ? argument(1) : std::nullopt;
  return right ? combined(node.op, *left, *right) : std::nullopt;
}

// A box round the cells with these row-major indices.
Box box_round(const std::optional<Range>& indices, const Cell& extents) {
  Box box{{}, extents};
  if (!indices) return box;
  const auto [low, high, step] = *indices;
  Int64 stride = 1;
  for (const Axis axis : {columns, rows, planes}) {
    const Int64 whole = stride * extents[axis];
    const bool fixed = step % whole == 0;
    if (fixed || low / whole == high / whole) {
      box.first[axis] = low % whole / stride;
      box.extents[axis] = fixed ? 1 : high % whole / stride - box.first[axis] + 1;
    }
    stride = whole;
  }
  return box;
}

Kept keep(Chain& chain, std::size_t value, Int64 elements) {
  const Kept kept{chain.probe_inputs.size(), chain.probe_bytes};
  chain.probe_inputs.push_back({chain.types[value].dtype, {chain.passes.count, elements}});
  chain.probe_bytes += kp::round_up(chain.probe_inputs.back().bytes(), alignment);
  return kept;
}

/// Makes a member's program into one over [pass, ...] that reads histories.
class OverPasses {
public:
  OverPasses(Chain& chain, const LoneMember& member, Shape domain)
      : chain_(chain), member_(member), domain_(std::move(domain)) {}

  Id operator()(Builder& builder, Node node) {
    builder_ = &builder;
    if (node.kind == Kind::coordinate) return coordinate(node.axis + 1);
    if (node.kind == Kind::gather) return fetch(node, node.arguments[0]);
    if (node.kind != Kind::load) return add_folded(builder, std::move(node));
    return load_as_gather(
        builder, node, member_.program.domain,
        [&](std::size_t axis) { return coordinate(axis + 1); },
        [&](Id index) { return fetch(node, index); });
  }

private:
  Id coordinate(std::size_t axis) {
    if (domain_[axis] == 1) return builder_->constant(DType::int64, 0);
    return builder_->add({.kind = Kind::coordinate, .bits = domain_[axis], .axis = axis});
  }
  Id with(Op op, Id value, Int64 constant) {
    return builder_->apply(op, {value, builder_->constant(DType::int64, constant)});
  }
  Id multiply_add(Id value, Int64 factor, Id term) {
    return builder_->apply(Op::add, {with(Op::multiply, value, factor), term});
  }

  Id fetch(const Node& node, Id index) {
    const std::size_t value = node.input;
    const auto gather = [&](std::size_t input, Id at) {
      return builder_->add(
          {.kind = Kind::gather, .dtype = node.dtype, .arguments = {at}, .input = input});
    };
    if (chain_.is_invariant(value)) return gather(value, index);
    if (chain_.is_probe(value)) {
      return gather(std::ranges::find(chain_.probes, value, &Probe::value)->kept.input,
                    multiply_add(coordinate(0), chain_.types[value].size(), index));
    }
    if (chain_.is_scalar(value)) return gather(history(value, {}), coordinate(0));
    if (chain_.types[value].size() != volume(chain_.extents)) {
      throw Obstacle(member_.index, "it probes a tensor that is smaller than the grid");
    }
    const Box box = box_round(range_of(*builder_, index, domain_), chain_.extents);
    Id within = coordinate(0);
    Int64 stride = volume(chain_.extents);
    for (const Axis axis : all_axes) {
      stride /= chain_.extents[axis];
      if (box.extents[axis] == 1) continue;
      const Id at = with(Op::modulo, with(Op::floor_divide, index, stride), chain_.extents[axis]);
      within = multiply_add(within, box.extents[axis], with(Op::subtract, at, box.first[axis]));
    }
    return gather(history(value, box), within);
  }

  std::size_t history(std::size_t value, const Box& box) {
    for (const History& known : chain_.histories) {
      if (known.value == value && known.box == box) return known.kept.input;
    }
    if (!chain_.is_scalar(value)) {
      // It is written by the code for the edges, so one of its axes must be an edge.
      const Axis thinnest = std::ranges::min(all_axes, {}, [&](Axis axis) {
        return static_cast<double>(box.extents[axis]) / static_cast<double>(chain_.extents[axis]);
      });
      add_edge(chain_.edges[thinnest], box.along(thinnest));
    }
    chain_.histories.push_back({value, box, keep(chain_, value, volume(box.extents))});
    return chain_.histories.back().kept.input;
  }

  Chain& chain_;
  const LoneMember& member_;
  Shape domain_;
  Builder* builder_ = nullptr;
};

}  // namespace

void add_probe(Chain& chain, const LoneMember& member) {
  const std::size_t value = chain.input_count + member.index;
  Shape domain = member.program.domain;
  domain.insert(domain.begin(), chain.passes.count);
  if (domain.size() > KP_MAX_RANK) throw Obstacle(member.index, "it has too many axes");
  Program program = rebuilt(member.program, domain, OverPasses(chain, member, domain));
  program.inputs = chain.probe_inputs;
  normalise(program, ~0U);
  chain.probes.push_back(
      {value, std::move(program), keep(chain, value, chain.types[value].size())});

  // A second copy of the fields is memory enough to ask for.
  const auto room = static_cast<std::size_t>(std::max<Int64>(volume(chain.extents), 16 << 20));
  if (chain.probe_bytes > room || chain.probe_inputs.size() > kp::any_number) {
    throw Obstacle(member.index, "it may read too much of the grid to keep that for every pass");
  }
}

Program delivery(const Chain& chain, std::size_t output) {
  const auto& [dtype, shape] = chain.types[chain.outputs[output]];
  const Int64 all = chain.passes.count * kp::element_count(shape);
  const Int64 wanted = chain.is_collected(output) ? all : kp::element_count(shape);
  Builder builder;
  const Id position = wanted > 1 ? builder.add({.kind = Kind::coordinate, .bits = wanted})
                                 : builder.constant(DType::int64, 0);
  const Id index = builder.apply(Op::add, {position, builder.constant(DType::int64, all - wanted)});
  const Id result = builder.add({.kind = Kind::gather, .dtype = dtype, .arguments = {index}});
  Program program{{{dtype, {all}}}, std::move(builder).take(), {{result}}, {wanted}};
  normalise(program, ~0U);
  return program;
}

}  // namespace expr::march
