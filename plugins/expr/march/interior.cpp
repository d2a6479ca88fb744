#include "interior.hpp"

#include <algorithm>

#include "../language/apply.hpp"
#include "stage.hpp"

namespace expr::march {
namespace {

// A test that fails for more of an axis than this divides the grid, and has no usual outcome.
Int64 widest_edge(Int64 extent) { return std::max<Int64>(extent / 8, 8); }

/// A coordinate plus a constant.
struct Moved {
  Axis axis;
  Int64 by;
};

class Simplifier {
public:
  Simplifier(Shape extents, Edges& edges) : extents_(std::move(extents)), edges_(edges) {}

  Id operator()(Builder& builder, Node node) {
    builder_ = &builder;
    const std::optional<Id> simpler = node.kind == Kind::fold    ? unfolded(node)
                                      : node.kind == Kind::apply ? applied(node)
                                                                 : std::nullopt;
    return simpler ? *simpler : add_folded(builder, std::move(node));
  }

private:
  const Node& at(Id id) const { return (*builder_)[id]; }

  // Only those small enough that no sum of them overflows.
  std::optional<Int64> whole(Id id) const {
    const Node& node = at(id);
    if (node.kind != Kind::constant || is_float(node.dtype) || node.bits != Int32(node.bits))
      return std::nullopt;
    return node.bits;
  }

  std::optional<Moved> moved(Id id) const {
    const Node& node = at(id);
    if (node.kind == Kind::coordinate) return Moved{static_cast<Axis>(node.axis), 0};
    if (node.kind != Kind::apply || (node.op != Op::add && node.op != Op::subtract))
      return std::nullopt;
    const bool swapped = node.op == Op::add && whole(node.arguments[0]);
    const std::optional<Int64> by = whole(node.arguments[swapped ? 0 : 1]);
    std::optional<Moved> base = by ? moved(node.arguments[swapped ? 1 : 0]) : std::nullopt;
    if (base) base->by += node.op == Op::add ? *by : -*by;
    return base;
  }

  bool is_truth(Id id) const {
    const Node& node = at(id);
    const bool keeps_truth =
        node.kind == Kind::convert ||
        (node.kind == Kind::apply && (node.op == Op::min || node.op == Op::max));
    if (keeps_truth) return std::ranges::all_of(node.arguments, [&](Id a) { return is_truth(a); });
    return node.kind == Kind::apply && kp::expression::makes_truth(node.op);
  }

  // True if all the coordinates outside [begin, end) could be made edges.
  bool assume_within(Axis axis, Int64 begin, Int64 end) {
    const Int64 extent = extents_[axis];
    begin = std::clamp<Int64>(begin, 0, extent);
    end = std::clamp(end, begin, extent);
    if (std::max(begin, extent - end) > widest_edge(extent)) return false;
    add_edge(edges_[axis], {0, begin});
    add_edge(edges_[axis], {end, extent});
    return true;
  }

  std::optional<Id> unfolded(const Node& fold) {
    const std::optional<Moved> index = moved(fold.arguments[0]);
    if (!index || !assume_within(index->axis, -index->by, fold.bits - index->by))
      return std::nullopt;
    return fold.arguments[0];
  }

  std::optional<Id> compared(const Node& test) {
    const auto truth = [&](bool holds) { return builder_->constant(test.dtype, holds ? 1 : 0); };
    if (test.op == Op::equal && test.arguments[0] == test.arguments[1]) return truth(true);
    const bool on_right = whole(test.arguments[0]).has_value();
    const std::optional<Moved> index = moved(test.arguments[on_right ? 1 : 0]);
    const std::optional<Int64> limit = whole(test.arguments[on_right ? 0 : 1]);
    if (!index || !limit) return std::nullopt;

    const auto [axis, by] = *index;
    const Int64 level = *limit - by;  // the coordinate at which the two sides are equal
    if (test.op == Op::equal || test.op == Op::not_equal) {
      if (level >= 0 && level < extents_[axis]) add_edge(edges_[axis], {level, level + 1});
      return truth(test.op == Op::not_equal);
    }
    const Int64 turn = level + ((test.op == Op::less) == on_right ? 1 : 0);
    if (assume_within(axis, turn, extents_[axis])) return truth(on_right);
    if (assume_within(axis, 0, turn)) return truth(!on_right);
    return std::nullopt;
  }

  // `and` and `or` are the least and the greatest of two truths.
  std::optional<Id> connected(const Node& node) const {
    for (const int side : {0, 1}) {
      const std::optional<Int64> known = whole(node.arguments[side]);
      const Id other = node.arguments[1 - side];
      if (!known || *known < 0 || *known > 1 || !is_truth(other)) continue;
      return (*known == 0) == (node.op == Op::min) ? node.arguments[side] : other;
    }
    return std::nullopt;
  }

  std::optional<Id> applied(const Node& node) {
    const Node& first = at(node.arguments[0]);
    if (node.op == Op::where && first.kind == Kind::constant)
      return node.arguments[first.number() != 0 ? 1 : 2];
    if (is_float(node.dtype)) return std::nullopt;
    if (node.op == Op::min || node.op == Op::max) return connected(node);
    return node.op >= Op::less && node.op <= Op::not_equal ? compared(node) : std::nullopt;
  }

  Shape extents_;
  Edges& edges_;
  Builder* builder_ = nullptr;
};

}  // namespace

void add_edge(std::vector<Interval>& edges, Interval edge) {
  if (edge.size() <= 0) return;
  std::erase_if(edges, [&](const Interval& other) {
    if (other.end < edge.begin || other.begin > edge.end) return false;
    edge = {std::min(edge.begin, other.begin), std::max(edge.end, other.end)};
    return true;
  });
  edges.insert(std::ranges::upper_bound(edges, edge), edge);
}

Program in_interior(const Program& stage, Edges& edges) {
  return rebuilt(stage, stage.domain, Simplifier(stage.domain, edges));
}

}  // namespace expr::march
