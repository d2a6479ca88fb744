#include "lower.hpp"

#include <algorithm>
#include <numbers>

#include "apply.hpp"
#include "typing.hpp"

namespace expr {
namespace {

/// Where a value is read, from the element that is being computed.
struct Place {
  Shape offsets;  ///< one for each axis of the group's domain
  Boundary boundary = Boundary::constant;

  bool is_here() const { return offsets == Shape(offsets.size()); }
  auto operator<=>(const Place&) const = default;
};

void require(bool condition, const char* otherwise) {
  if (!condition) throw kp::Refusal(otherwise);
}

// An equivalent offset no longer than the boundary's period, so that indices cannot overflow.
Int64 shortened(Int64 offset, Int64 extent, Boundary boundary) {
  const Int64 cycle = period(boundary, extent);
  return cycle > 0 ? offset % cycle : std::clamp(offset, -extent, extent);
}

class Lowering {
public:
  explicit Lowering(const Group& group) : group_(group) {
    // Members that only finish a reduction are smaller than it, so they never decide.
    domain_ = std::ranges::max(group.members, {}, [](const Member& member) {
                return std::pair(kp::element_count(member.domain), member.domain.size());
              }).domain;
    here_.offsets.resize(domain_.size());
  }

  Program as_written() && {
    const Id result = read(group_.outputs[0], here_);
    Program program{group_.inputs, std::move(builder_).take(), {{result}}, domain_};
    drop_unused_nodes(program);
    return program;
  }

  Program run() && {
    Program program{.inputs = group_.inputs, .domain = domain_};
    for (const std::size_t value : group_.outputs) program.outputs.push_back({read(value, here_)});

    const std::uint32_t reduced = reduced_axes_.value_or(~0U);
    Int64 kept = 1;
    for (std::size_t axis = 0; axis < domain_.size(); ++axis) {
      if (((reduced >> axis) & 1U) == 0) kept *= domain_[axis];
    }
    for (std::size_t i = 0; i < program.outputs.size(); ++i) {
      const Shape& shape = member_of(group_.outputs[i]).shape;
      const Rate rate = builder_[program.outputs[i].value].rate;
      const Int64 size = kp::element_count(shape);
      program.outputs[i].per_element = size != kept || rate == Rate::element;
      require(!program.outputs[i].per_element ||
                  (kept == 1 && rate != Rate::total && size == kp::element_count(domain_)),
              "its results differ in shape");
    }
    program.nodes = std::move(builder_).take();
    normalise(program, reduced);
    return program;
  }

private:
  bool is_input(std::size_t value) const { return value < group_.inputs.size(); }
  const Member& member_of(std::size_t value) const {
    return group_.members[value - group_.inputs.size()];
  }

  // The axis of the domain that an axis of a broadcast shape lies along.
  std::size_t domain_axis(const Shape& shape, std::size_t axis) const {
    require(broadcasts_to(shape, domain_), "its steps differ in shape");
    return axis + domain_.size() - shape.size();
  }

  Id load(std::size_t input, const Place& place, Number outside = 0) {
    const auto& [dtype, shape] = group_.inputs[input];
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

  // Not yet folded back into the axis.
  Id moved_coordinate(std::size_t axis, Int64 offset) {
    const Id own = builder_.add({.kind = Kind::coordinate, .bits = domain_[axis], .axis = axis});
    return offset == 0 ? own : builder_.apply(Op::add, {own, integer(offset)});
  }

  Id coordinate(const Shape& shape, std::size_t axis, const Place& place) {
    if (shape[axis] == 1) return integer(0);
    const std::size_t along = domain_axis(shape, axis);
    const Id moved = moved_coordinate(along, place.offsets[along]);
    return place.offsets[along] == 0 ? moved : builder_.fold(place.boundary, moved, shape[axis]);
  }

  Id integer(Int64 value) { return builder_.constant(DType::int64, value); }

  // In the dtype that the value is stored in, so that fusing changes no rounding.
  Id read(std::size_t value, const Place& place) {
    if (is_input(value)) return load(value, place);
    const auto key = std::pair(value, place);
    if (const auto found = lowered_.find(key); found != lowered_.end()) return found->second;
    const Member& member = member_of(value);
    const Id result = evaluate(member, place);
    require(place.is_here() || builder_[result].rate != Rate::total, "it shifts a reduction");
    return lowered_[key] = result;
  }

  Id widened(const Formula& formula, Id value) {
    const DType dtype = builder_[value].dtype;
    if (is_float(dtype)) return builder_.convert(formula.float_type, value);
    return dtype == DType::int32 ? builder_.convert(formula.least_integer, value) : value;
  }

  Id cval(const Formula& formula, std::size_t input) {
    const DType dtype = formula.inputs[input].dtype;
    if (!is_float(dtype) && convert(dtype, DType::float64, formula.cval) != formula.cval) {
      throw kp::Refusal(formula.names[input] + " is " + to_string(dtype) +
                            ", so cval must be a whole number that fits it",
                        "cval");
    }
    const DType given = is_float(dtype) ? DType::float64 : dtype;
    return widened(formula, builder_.constant(given, formula.cval));
  }

  Int64 whole_constant(Typed value, const std::string& what) const {
    const Node& node = builder_[value.id];
    const Number whole = convert(DType::int64, node.dtype, node.number());
    if (node.kind == Kind::constant && whole == node.number()) return static_cast<Int64>(whole);
    throw kp::Refusal(what + " must be a constant whole number", "expr");
  }

  Id shift(const Member& member, std::size_t input, const std::vector<Typed>& offsets,
           const Place& from) {
    require(from.is_here(), "it would read a neighbour's neighbours");
    const Formula& formula = member.formula;
    const auto& [dtype, shape] = formula.inputs[input];
    const bool constant = formula.boundary == Boundary::constant;
    Place place{here_.offsets, formula.boundary};
    bool always_outside = false;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Int64 offset = whole_constant(offsets[axis], "an offset of shift (unlike at)");
      if (shape[axis] == 1) {
        always_outside |= constant && offset != 0;
      } else {
        place.offsets[domain_axis(shape, axis)] = shortened(offset, shape[axis], place.boundary);
      }
    }
    if (always_outside) return cval(formula, input);
    const std::size_t value = member.operands[input];
    if (place.is_here()) return widened(formula, read(value, here_));
    if (!constant) return widened(formula, read(value, place));

    const Id outside = cval(formula, input);
    const Number number = builder_[outside].number();
    if (is_input(value) && convert(dtype, builder_[outside].dtype, number) == number) {
      return widened(formula, load(value, place, number));
    }
    Id result = widened(formula, read(value, {place.offsets, Boundary::nearest}));
    for (std::size_t axis = 0; axis < domain_.size(); ++axis) {
      if (place.offsets[axis] == 0) continue;
      const Id index = moved_coordinate(axis, place.offsets[axis]);
      result = builder_.if_inside(index, domain_[axis], result, outside);
    }
    return result;
  }

  Id gather(const Member& member, std::size_t input, std::vector<Typed> indices) {
    require(is_input(member.operands[input]), "`at` reads a result of the same group");
    const Formula& formula = member.formula;
    const auto& [dtype, shape] = formula.inputs[input];
    const bool constant = formula.boundary == Boundary::constant;
    if (kp::element_count(shape) == 0) {
      if (constant) return cval(formula, input);
      if (kp::element_count(domain_) == 0) return widened(formula, builder_.constant(dtype, 0));
      throw kp::Refusal("at cannot read " + formula.names[input] + ", which is empty", "expr");
    }
    Id flat = integer(0);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      Id& index = indices[axis].id;
      index = builder_.convert(
          DType::int64,
          apply_typed(builder_, formula, Op::floor, {{index, indices[axis].weak}}).id);
      flat = builder_.apply(Op::add, {builder_.apply(Op::multiply, {flat, integer(shape[axis])}),
                                      builder_.fold(formula.boundary, index, shape[axis])});
    }
    Id result = widened(formula, builder_.add({.kind = Kind::gather,
                                               .dtype = dtype,
                                               .arguments = {flat},
                                               .input = member.operands[input]}));
    for (std::size_t axis = 0; constant && axis < shape.size(); ++axis) {
      result = builder_.if_inside(indices[axis].id, shape[axis], result, cval(formula, input));
    }
    return result;
  }

  Typed evaluate_node(const Member& member, std::size_t position, std::vector<Typed> arguments,
                      const Place& place) {
    const Formula& formula = member.formula;
    const auto& node = formula.tree[position];
    const auto real = [&](double value) {
      return Typed{builder_.constant(DType::float64, value), true, true};
    };
    const auto from = [&](std::size_t input, Id value) {
      const DType dtype = formula.inputs[input].dtype;
      return Typed{.id = value,
                   .stored = size_of(dtype) == 2 ? std::optional(dtype) : std::nullopt};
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
                                                : gather(member, input, std::move(arguments)));
      }
      default: return apply_typed(builder_, formula, node.op, std::move(arguments));
    }
  }

  // The root's value. `unsound` learns where a power of integers is no integer, though floats are
  // wanted; with `float_powers`, every power that may be such is taken in floats.
  Typed evaluate_tree(const Member& member, const Place& place, Id& unsound, bool float_powers) {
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

  Id evaluate(const Member& member, const Place& place) {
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
    if (reduces) result = reduce(member, result, dtype);
    return builder_.convert(member.dtype.value_or(dtype), result);
  }

  // Sums run in 64 bits, and widen `dtype` as NumPy's do.
  Id reduce(const Member& member, Id value, DType& dtype) {
    const kp::Reduction kind = member.formula.reduction;
    const std::uint32_t axes = member.formula.reduced_axes | (~0U << domain_.size());
    require(member.domain == domain_ && reduced_axes_.value_or(axes) == axes,
            "its reductions differ in shape");
    reduced_axes_ = axes;
    const auto total = [&](Op op, DType type) {
      return builder_.add({.kind = Kind::total,
                           .dtype = type,
                           .op = op,
                           .arguments = {builder_.convert(type, value)}});
    };
    if (kind == kp::Reduction::min || kind == kp::Reduction::max) {
      return total(kind == kp::Reduction::min ? Op::min : Op::max, builder_[value].dtype);
    }
    const Int64 length =
        kp::element_count(domain_) / std::max<Int64>(kp::element_count(member.shape), 1);
    // Integers that go to a float are summed as integers only where that cannot wrap.
    const bool may_wrap = builder_[value].dtype != DType::int32 || length > Int64{1} << 32;
    if (!is_float(dtype)) {
      const bool floats = kind == kp::Reduction::mean || (member.formula.wants_float && may_wrap);
      dtype = floats ? DType::float64 : DType::int64;
    }
    const Id sum = total(Op::add, is_float(dtype) ? DType::float64 : DType::int64);
    if (kind == kp::Reduction::sum) return sum;
    return builder_.apply(Op::divide, {sum, builder_.constant(DType::float64, length)});
  }

  const Group& group_;
  Shape domain_;
  Place here_;
  std::optional<std::uint32_t> reduced_axes_;
  Builder builder_;
  std::map<std::pair<std::size_t, Place>, Id> lowered_;
};

}  // namespace

Program lower(const Group& group) { return Lowering(group).run(); }

Program lower_as_written(const Group& group) { return Lowering(group).as_written(); }

}  // namespace expr
