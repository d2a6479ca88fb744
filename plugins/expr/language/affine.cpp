#include "affine.hpp"

#include <algorithm>

namespace expr {
namespace {

// a + scale * b. An axis can have only one shift.
std::optional<Affine> combined(Affine a, Int64 scale, const Affine& b) {
  using kp::arithmetic::add, kp::arithmetic::multiply;
  a.constant = add(a.constant, multiply(scale, b.constant));
  for (const auto& [axis, term] : b.terms) {
    Affine::Term& sum =
        a.terms.try_emplace(axis, Affine::Term{0, term.offset, term.boundary}).first->second;
    if (sum.offset != term.offset || sum.boundary != term.boundary) return {};
    sum.factor = add(sum.factor, multiply(scale, term.factor));
    if (sum.factor == 0) a.terms.erase(axis);
  }
  return a;
}

std::optional<Affine> applied(Op op, const Affine& a, const Affine& b) {
  if (op == Op::negate) return combined({}, -1, a);
  if (op == Op::add || op == Op::subtract) return combined(a, op == Op::add ? 1 : -1, b);
  if (op == Op::multiply && a.terms.empty()) return combined({}, a.constant, b);
  if (op == Op::multiply && b.terms.empty()) return combined({}, b.constant, a);
  return {};
}

}  // namespace

std::optional<Affine> AffineForms::of(std::span<const Node> nodes, Id id) {
  while (forms_.size() <= id) {
    const Node& node = nodes[forms_.size()];
    const Bounds bounds = bounds_.emplace_back(bounds_of(node, bounds_));
    // What may wrap is not affine.
    const Number limit = node.dtype == DType::int32 ? 0x1p30L : 0x1p60L;
    const bool is_safe = !is_float(node.dtype) && bounds->magnitude() < limit;
    forms_.push_back(is_safe ? derive(node) : std::nullopt);
  }
  return forms_[id];
}

std::optional<Affine> AffineForms::derive(const Node& node) {
  if (node.kind == Kind::constant) return Affine{node.bits};
  if (node.kind == Kind::coordinate) {
    extents_[node.axis] = node.bits;
    return Affine{.terms = {{node.axis, {.factor = 1}}}};
  }
  if (node.arguments.empty()) return {};
  const std::optional<Affine>& first = forms_[node.arguments.front()];
  const std::optional<Affine>& last = forms_[node.arguments.back()];
  if (!first || !last) return {};
  if (node.kind == Kind::convert) return first;
  if (node.kind == Kind::apply) return applied(node.op, *first, *last);
  if (node.kind != Kind::fold) return {};

  const Boundary boundary =
      kp::has_images(node.access.boundary) ? node.access.boundary : Boundary::nearest;
  if (first->terms.empty()) return Affine{fold(boundary, first->constant, node.bits)};
  const auto [axis, term] = *first->terms.begin();
  if (first->terms.size() > 1 || term != Affine::Term{1} || extents_[axis] != node.bits) return {};
  const Int64 offset = shortened(first->constant, node.bits, boundary);
  return Affine{.terms = {{axis, offset == 0 ? term : Affine::Term{1, offset, boundary}}}};
}

void load_affine_gathers(Program& program) {
  AffineForms forms;
  for (Node& node : program.nodes) {
    if (node.kind != Kind::gather) continue;
    const std::optional<Affine> index = forms.of(program.nodes, node.arguments[0]);
    if (!index) continue;
    Access access{index->constant, Shape(program.domain.size()), Shape(program.domain.size())};
    bool has_one_boundary = true;
    for (const auto& [axis, term] : index->terms) {
      access.strides[axis] = term.factor;
      if (term.offset == 0) continue;
      has_one_boundary &= !access.is_shifted() || access.boundary == term.boundary;
      access.offsets[axis] = term.offset;
      access.boundary = term.boundary;
    }
    if (!has_one_boundary) continue;
    node.kind = Kind::load;
    node.arguments.clear();
    node.access = access;
  }
}

Int64 shortened(Int64 offset, Int64 extent, Boundary boundary) {
  const Int64 cycle = period(boundary, extent);
  return cycle > 0 ? offset % cycle : std::clamp(offset, -extent, extent);
}

}  // namespace expr
