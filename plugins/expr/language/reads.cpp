// Names, `shift` and `at` as loads and gathers, or as an earlier member computed at another place.
#include <algorithm>

#include "apply.hpp"
#include "lowering.hpp"

namespace expr {

Id Lowering::read(std::size_t value, const Place& place) {
  if (is_input(value)) return load(value, place);
  const auto key = std::pair(value, place);
  if (const auto found = lowered_.find(key); found != lowered_.end()) return found->second;
  // Views of views could otherwise multiply without bound.
  constexpr std::size_t most_nodes = 4000;
  require(!place.coordinates || builder_.nodes().size() < most_nodes, "too large for one kernel");
  const Id result = evaluate(member_of(value), place);
  check_rows(member_of(value), builder_[result].rate);
  return lowered_[key] = result;
}

// Without `keepdims`, totals may broadcast along other axes than those that they came from. Then a
// member may only finish them, one by one.
void Lowering::check_rows(const Member& member, Rate rate) const {
  const Shape rows = totals_shape();
  const bool only_finishes = rate == Rate::total &&
                             member.formula.reduction == kp::Reduction::none &&
                             kp::element_count(member.domain) == kp::element_count(rows);
  for (std::size_t i = 0; i < member.operands.size() && !only_finishes; ++i) {
    const auto operand = lowered_.find({member.operands[i], here_});
    if (operand == lowered_.end() || builder_[operand->second].rate != Rate::total) continue;
    const Shape& shape = member.formula.inputs[i].shape;
    const bool is_spread = kp::element_count(shape) != kp::element_count(rows);
    require(broadcasts_to(shape, is_spread ? domain_ : rows),
            "a reduction's result does not line up with its rows");
  }
}

Id Lowering::load(std::size_t input, const Place& place, Number outside) {
  const auto& [dtype, shape] = group_.inputs[input];
  if (place.coordinates) {
    const Id index = index_over(shape, ~0U, place);
    return builder_.add(
        {.kind = Kind::gather, .dtype = dtype, .arguments = {index}, .input = input});
  }
  Access access{0, here_.offsets, here_.offsets, place.boundary};
  const Shape strides = dense_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const std::size_t along = domain_axis(shape, axis);
    access.strides[along] = strides[axis];
    access.offsets[along] = place.offsets[along];
  }
  if (!access.is_shifted()) access.boundary = Boundary::constant;
  return builder_.add({.kind = Kind::load,
                       .dtype = dtype,
                       .bits = bits_of(dtype, outside),
                       .input = input,
                       .access = access});
}

Id Lowering::shift(const Member& member, std::size_t input, const std::vector<Typed>& arguments,
                   const Place& from) {
  require(!from.is_neighbour, "it would read a neighbour's neighbours");
  const Shape& shape = member.formula.inputs[input].shape;
  Shape offsets;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Int64 offset = whole_constant(arguments[axis], "an offset of shift (unlike at)");
    offsets.push_back(shortened(offset, shape[axis], member.formula.boundary));
  }
  if (!from.coordinates) return read_shifted(member, input, offsets);

  std::vector<Id> indices;
  indices.reserve(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    indices.push_back(
        builder_.apply(Op::add, {coordinate(shape, axis, from), integer(offsets[axis])}));
  }
  return read_at(member, input, indices, true);
}

Id Lowering::read_shifted(const Member& member, std::size_t input, const Shape& offsets) {
  const Formula& formula = member.formula;
  const auto& [dtype, shape] = formula.inputs[input];
  const bool constant = formula.boundary == Boundary::constant;
  Place place{.offsets = here_.offsets, .boundary = formula.boundary, .is_neighbour = true};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) place.offsets[domain_axis(shape, axis)] = offsets[axis];
    if (shape[axis] == 1 && constant && offsets[axis] != 0) return cval(formula, input);
  }
  const std::size_t value = member.operands[input];
  if (place.offsets == here_.offsets) return widened(formula, read(value, here_));
  if (!constant) return widened(formula, read(value, place));

  const Id outside = cval(formula, input);
  const Number number = builder_[outside].number();
  if (is_input(value) && convert(dtype, builder_[outside].dtype, number) == number) {
    return widened(formula, load(value, place, number));
  }
  place.boundary = Boundary::nearest;
  Id result = widened(formula, read(value, place));
  for (std::size_t axis = 0; axis < domain_.size(); ++axis) {
    if (place.offsets[axis] == 0) continue;
    const Id index = moved_coordinate(axis, place.offsets[axis]);
    result = builder_.if_inside(index, domain_[axis], result, outside);
  }
  return result;
}

Id Lowering::gather(const Member& member, std::size_t input, const std::vector<Typed>& arguments,
                    const Place& from) {
  const Formula& formula = member.formula;
  const auto& [dtype, shape] = formula.inputs[input];
  if (kp::element_count(shape) == 0) {
    if (formula.boundary == Boundary::constant) return cval(formula, input);
    if (kp::element_count(domain_) == 0) return widened(formula, builder_.constant(dtype, 0));
    throw kp::Refusal("at cannot read " + formula.names[input] + ", which is empty", "expr");
  }
  std::vector<Id> indices;
  indices.reserve(arguments.size());
  for (const Typed& given : arguments) {
    const Typed whole = apply_typed(builder_, formula, Op::floor, {{given.id, given.weak}});
    indices.push_back(builder_.convert(DType::int64, whole.id));
  }
  if (auto offsets = from == here_ ? as_shift(shape, indices) : std::nullopt) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      (*offsets)[axis] = shortened((*offsets)[axis], shape[axis], formula.boundary);
    }
    return read_shifted(member, input, *offsets);
  }

  const std::size_t value = member.operands[input];
  const auto is_affine = [&](Id index) { return forms_.of(builder_.nodes(), index).has_value(); };
  const auto is_fixed = [&](Id index) { return builder_[index].rate == Rate::uniform; };
  require(is_input(value) || std::ranges::all_of(indices, is_affine),
          "`at` reads a result of the same group at indices that are not affine");
  require(is_input(value) || !is_in_domain_[value] || !std::ranges::all_of(indices, is_fixed),
          "`at` probes a result of the same group");
  return read_at(member, input, indices, from.is_neighbour);
}

Id Lowering::read_at(const Member& member, std::size_t input, const std::vector<Id>& indices,
                     bool is_neighbour) {
  const Formula& formula = member.formula;
  const Shape& shape = formula.inputs[input].shape;
  Place place{.coordinates = indices, .is_neighbour = is_neighbour};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (*place.coordinates)[axis] = builder_.fold(formula.boundary, indices[axis], shape[axis]);
  }
  Id result = widened(formula, read(member.operands[input], place));
  if (formula.boundary != Boundary::constant) return result;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    result = builder_.if_inside(indices[axis], shape[axis], result, cval(formula, input));
  }
  return result;
}

std::optional<Shape> Lowering::as_shift(const Shape& shape, const std::vector<Id>& indices) {
  if (!broadcasts_to(shape, domain_)) return {};
  Shape offsets;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::optional<Affine> form = forms_.of(builder_.nodes(), indices[axis]);
    Affine::Terms own;
    if (shape[axis] > 1) own[domain_axis(shape, axis)] = {.factor = 1};
    if (!form || form->terms != own) return {};
    offsets.push_back(form->constant);
  }
  return offsets;
}

std::size_t Lowering::domain_axis(const Shape& shape, std::size_t axis) const {
  require(broadcasts_to(shape, domain_), "its steps differ in shape");
  return axis + domain_.size() - shape.size();
}

Id Lowering::moved_coordinate(std::size_t axis, Int64 offset) {
  const Id own = builder_.add({.kind = Kind::coordinate, .bits = domain_[axis], .axis = axis});
  return offset == 0 ? own : builder_.apply(Op::add, {own, integer(offset)});
}

Id Lowering::coordinate(const Shape& shape, std::size_t axis, const Place& place) {
  if (shape[axis] == 1) return integer(0);
  if (place.coordinates) {
    return (*place.coordinates)[axis + place.coordinates->size() - shape.size()];
  }
  const std::size_t along = domain_axis(shape, axis);
  const Id moved = moved_coordinate(along, place.offsets[along]);
  return place.offsets[along] == 0 ? moved : builder_.fold(place.boundary, moved, shape[axis]);
}

Id Lowering::index_over(const Shape& shape, std::uint32_t axes, const Place& place) {
  std::vector<Id> coordinates;
  Shape extents;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (((axes >> axis) & 1U) == 0) continue;
    coordinates.push_back(coordinate(shape, axis, place));
    extents.push_back(shape[axis]);
  }
  return builder_.row_major(coordinates, extents);
}

Id Lowering::widened(const Formula& formula, Id value) {
  const DType dtype = builder_[value].dtype;
  if (is_float(dtype)) return builder_.convert(formula.float_type, value);
  return dtype == DType::int32 ? builder_.convert(formula.least_integer, value) : value;
}

Id Lowering::cval(const Formula& formula, std::size_t input) {
  const DType dtype = formula.inputs[input].dtype;
  if (!is_float(dtype) && convert(dtype, DType::float64, formula.cval) != formula.cval) {
    throw kp::Refusal(formula.names[input] + " is " + to_string(dtype) +
                          ", so cval must be a whole number that fits it",
                      "cval");
  }
  const DType given = is_float(dtype) ? DType::float64 : dtype;
  return widened(formula, builder_.constant(given, formula.cval));
}

Int64 Lowering::whole_constant(Typed value, const std::string& what) const {
  const Node& node = builder_[value.id];
  const Number whole = convert(DType::int64, node.dtype, node.number());
  if (node.kind == Kind::constant && whole == node.number()) return static_cast<Int64>(whole);
  throw kp::Refusal(what + " must be a constant whole number", "expr");
}

}  // namespace expr
