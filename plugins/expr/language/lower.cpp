#include <algorithm>
#include <numbers>

#include "apply.hpp"
#include "lowering.hpp"

namespace expr {

Lowering::Lowering(const Group& group)
    : group_(group), is_in_domain_(group.inputs.size() + group.members.size()) {
  for (const std::size_t value : group.outputs) is_in_domain_[value] = true;
  // Members that only finish a reduction are smaller than it, so they never decide.
  std::optional<std::pair<Int64, std::size_t>> largest;
  for (std::size_t value = is_in_domain_.size(); value-- > group.inputs.size();) {
    if (!is_in_domain_[value]) continue;
    const Member& member = member_of(value);
    for (std::size_t i = 0; i < member.operands.size(); ++i) {
      if (!member.formula.only_gathers(i)) is_in_domain_[member.operands[i]] = true;
    }
    const std::pair size(kp::element_count(member.domain), member.domain.size());
    if (largest > size) continue;
    largest = size;
    domain_ = member.domain;
  }
  here_.offsets.resize(domain_.size());
}

Program Lowering::as_written() && {
  const Id result = read(group_.outputs[0], here_);
  Program program{group_.inputs, std::move(builder_).take(), {{result}}, domain_};
  drop_unused_nodes(program);
  return program;
}

Program Lowering::run() && {
  Program program{.inputs = group_.inputs, .domain = domain_};
  for (const std::size_t value : group_.outputs) program.outputs.push_back({read(value, here_)});

  const std::uint32_t reduced = reduced_axes_.value_or(~0U);
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    const Shape& shape = member_of(group_.outputs[i]).shape;
    auto& [value, per_element] = program.outputs[i];
    const Rate rate = builder_[value].rate;
    const Int64 size = kp::element_count(shape);
    per_element = size != kp::element_count(totals_shape()) || rate == Rate::element;
    require(!per_element || (size == kp::element_count(domain_) && are_adjacent(domain_, reduced)),
            "its results differ in shape");
    if (per_element && rate == Rate::total) {
      require(broadcasts_to(shape, domain_), "its results differ in shape");
      value = builder_.spread(value);
    }
  }
  program.nodes = std::move(builder_).take();
  load_affine_gathers(program);
  normalise(program, reduced);
  return program;
}

Typed Lowering::evaluate_node(const Member& member, std::size_t position,
                              std::vector<Typed> arguments, const Place& place) {
  const Formula& formula = member.formula;
  const auto& node = formula.tree[position];
  const auto real = [&](double value) {
    return Typed{builder_.constant(DType::float64, value), true, true};
  };
  const auto from = [&](std::size_t input, Id value) {
    const DType dtype = formula.inputs[input].dtype;
    return Typed{.id = value, .stored = size_of(dtype) == 2 ? std::optional(dtype) : std::nullopt};
  };
  switch (node.op) {
    case Op::integer: return {integer(node.integer), true, true};
    case Op::real: return real(node.real);
    case Op::name:
      if (const auto input = formula.input_at(position)) {
        const Id value = read(member.operands[*input], place);
        // A bare conversion rounds once, even of a scalar that is wider than the formula's type.
        const bool is_bare = formula.tree.size() == 1 && builder_[value].dtype == DType::float64;
        return from(*input, is_bare ? value : widened(formula, value));
      }
      return real(node.name == "pi" ? std::numbers::pi : highest<double>());
    case Op::index:
    case Op::size: {
      const Int64 given = whole_constant(arguments[0], "the axis of index or size");
      const std::size_t axis = checked_axis(given, member.domain.size(), "expr");
      if (node.op == Op::size) return {.id = integer(member.domain[axis]), .fixed = true};
      return {coordinate(member.domain, axis, place)};
    }
    case Op::shift:
    case Op::at: {
      const std::size_t input = *formula.input_at(node.arguments[0]);
      arguments.erase(arguments.begin());
      return from(input, node.op == Op::shift ? shift(member, input, arguments, place)
                                              : gather(member, input, arguments, place));
    }
    case Op::uniform:
    case Op::normal: return {draw(member, node.op, arguments, place)};
    default: return apply_typed(builder_, formula, node.op, std::move(arguments));
  }
}

// The root's value. `unsound` learns where a power of integers is no integer, though floats are
// wanted; with `float_powers`, every power that may be such is taken in floats.
Typed Lowering::evaluate_tree(const Member& member, const Place& place, Id& unsound,
                              bool float_powers) {
  const Formula& formula = member.formula;
  const auto is_integer = [&](Typed value) { return !is_float(builder_[value.id].dtype); };
  std::vector<Typed> values(formula.tree.size());
  for (std::size_t position = 0; position < values.size(); ++position) {
    if (formula.is_subject[position]) continue;
    std::vector<Typed> arguments;
    for (const std::size_t at : formula.tree[position].arguments) arguments.push_back(values[at]);
    if (formula.tree[position].op == Op::power && formula.wants_float && !arguments[1].fixed &&
        std::ranges::all_of(arguments, is_integer)) {
      const Id leaves = leaves_integers(builder_, arguments[0], arguments[1]);
      unsound = builder_.apply(Op::max, {unsound, leaves});
      if (float_powers) arguments[1].id = builder_.convert(formula.float_type, arguments[1].id);
    }
    values[position] = evaluate_node(member, position, std::move(arguments), place);
  }
  return values.back();
}

Id Lowering::evaluate(const Member& member, const Place& place) {
  const Formula& formula = member.formula;
  const bool reduces = formula.reduction != kp::Reduction::none;
  const Id never = builder_.constant(DType::int32, 0);
  Id unsound = never;
  const Typed value = evaluate_tree(member, place, unsound, false);
  const Node root = builder_[value.id];
  DType dtype = root.dtype;
  if (formula.has_float || is_float(dtype)) {
    dtype = formula.widest_float;
  } else if (value.weak && (!value.fixed || root.bits == Int32(root.bits))) {
    dtype = formula.widest_integer;
  }

  Id result = value.id;
  if (unsound != never) {
    // The other elements keep their exact integers.
    const Id in_floats = evaluate_tree(member, place, unsound, true).id;
    const DType kept = reduces ? DType::float64 : member.dtype.value_or(dtype);
    const auto as_kept = [&](Id id) {
      return builder_.convert(size_of(kept) == 2 ? DType::float32 : kept,
                              builder_.convert(kept, id));
    };
    result = builder_.apply(Op::where, {as_kept(unsound), as_kept(in_floats), as_kept(result)});
  }
  if (reduces) result = reduce(member, result, dtype, place);
  return builder_.convert(member.dtype.value_or(dtype), result);
}

Id Lowering::draw(const Member& member, Op op, const std::vector<Typed>& arguments,
                  const Place& place) {
  const Id seed = arguments[0].id;
  if (is_float(builder_[seed].dtype) || builder_[seed].rate == Rate::element) {
    throw kp::Refusal(std::string("the seed of ") + (op == Op::uniform ? "uniform" : "normal") +
                          " must be one integer, made of whole numbers and integer scalars",
                      "expr");
  }
  const Id element = arguments.size() > 1 ? builder_.convert(DType::int64, arguments[1].id)
                                          : index_over(member.domain, ~0U, place);
  return builder_.add({.kind = Kind::random,
                       .dtype = member.formula.float_type,
                       .op = op,
                       .arguments = {builder_.convert(DType::int64, seed), element}});
}

// Sums run in 64 bits, and widen `dtype` as NumPy's do.
Id Lowering::reduce(const Member& member, Id value, DType& dtype, const Place& place) {
  using kp::Reduction;
  const Reduction kind = member.formula.reduction;
  const std::uint32_t axes = member.formula.reduced_axes | (~0U << domain_.size());
  require(place == here_, "it reads a reduction at other elements");
  require(member.domain == domain_ && reduced_axes_.value_or(axes) == axes,
          "its reductions differ in shape");
  reduced_axes_ = axes;
  const auto total = [&](Op op, DType type) {
    return builder_.add({.kind = Kind::total,
                         .dtype = type,
                         .op = op,
                         .arguments = {builder_.convert(type, value)}});
  };
  if (kind == Reduction::min || kind == Reduction::max) {
    return total(kind == Reduction::min ? Op::min : Op::max, builder_[value].dtype);
  }
  if (kind == Reduction::argmin || kind == Reduction::argmax) {
    dtype = DType::int64;
    return builder_.add({.kind = Kind::total,
                         .op = kind == Reduction::argmin ? Op::min : Op::max,
                         .arguments = {value, index_over(domain_, axes, place)}});
  }
  const Int64 length =
      kp::element_count(domain_) / std::max<Int64>(kp::element_count(member.shape), 1);
  // Integers that go to a float are summed as integers only where that cannot wrap.
  const bool may_wrap = builder_[value].dtype != DType::int32 || length > Int64{1} << 32;
  if (!is_float(dtype)) {
    const bool floats = kind == Reduction::mean || (member.formula.wants_float && may_wrap);
    dtype = floats ? DType::float64 : DType::int64;
  }
  const Id sum = total(Op::add, is_float(dtype) ? DType::float64 : DType::int64);
  if (kind == Reduction::sum) return sum;
  return builder_.apply(Op::divide, {sum, builder_.constant(DType::float64, length)});
}

Shape Lowering::totals_shape() const {
  Shape shape = domain_;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (((reduced_axes_.value_or(~0U) >> axis) & 1U) != 0) shape[axis] = 1;
  }
  return shape;
}

Program lower(const Group& group) { return Lowering(group).run(); }

Program lower_as_written(const Group& group) { return Lowering(group).as_written(); }

}  // namespace expr
