#include "stage.hpp"

#include <algorithm>
#include <cmath>

#include "interior.hpp"

namespace expr::march {
namespace {

// A stage that reads farther leaves too little of a tile that is not halo.
constexpr Int64 longest_reach = 8;

// Choices are not made between 16-bit floats.
DType arithmetic_type(DType dtype) { return size_of(dtype) == 2 ? DType::float32 : dtype; }

// True if, but for its offsets, the access reads each cell where broadcasting puts it.
bool is_plain_shift(const Access& access, const Shape& shape, const Shape& domain) {
  if (access.start != 0 || !broadcasts_to(shape, domain)) return false;
  Shape strides = dense_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), domain.size() - shape.size(), 0);
  return access.strides == strides;
}

class OnTorus {
public:
  OnTorus(const Chain& chain, const LoneMember& member) : chain_(chain), member_(member) {}

  Id operator()(Builder& builder, Node node) {
    builder_ = &builder;
    if (node.kind == Kind::coordinate) return coordinate_of(node.axis);
    if (node.kind == Kind::load) return load(node);
    if (node.kind == Kind::gather && !chain_.is_invariant(node.input)) {
      if (chain_.is_scalar(node.input)) return scalar(node);
      refuse("it reads a changing tensor at computed indices");
    }
    return add_folded(builder, std::move(node));
  }

private:
  [[noreturn]] void refuse(const std::string& why) const { throw Obstacle(member_.index, why); }

  Id integer(Int64 value) { return builder_->constant(DType::int64, value); }
  Id coordinate(Axis axis) {
    return builder_->add({.kind = Kind::coordinate, .bits = chain_.extents[axis], .axis = axis});
  }
  Id coordinate_of(std::size_t own_axis) {
    return member_.axes[own_axis] ? coordinate(*member_.axes[own_axis]) : integer(0);
  }
  Id scalar(const Node& node) {
    return builder_->add({.kind = Kind::load, .dtype = node.dtype, .input = node.input});
  }

  // None unless the load is a shift of a tensor that lies on the grid as the member does.
  std::optional<Cell> shift_of(const Node& node) const {
    const Shape& domain = member_.program.domain;
    const Shape& shape = chain_.types[node.input].shape;
    const bool is_input = node.input < chain_.input_count;
    if (is_input && kp::element_count(shape) != volume(chain_.extents)) return std::nullopt;
    if (!is_plain_shift(node.access, shape, domain)) return std::nullopt;
    Cell offset{};
    for (std::size_t axis = 0; axis < domain.size(); ++axis) {
      if (!member_.axes[axis]) continue;
      Int64 by = node.access.offsets[axis];
      if (node.access.boundary == Boundary::wrap && 2 * std::abs(by) > domain[axis])
        by -= by > 0 ? domain[axis] : -domain[axis];
      if (std::abs(by) > longest_reach) return std::nullopt;
      offset[*member_.axes[axis]] = by;
    }
    return offset;
  }

  Id load(const Node& node) {
    if (chain_.is_scalar(node.input) && !node.access.is_shifted()) return scalar(node);
    if (const auto offset = shift_of(node)) return bounded(node, *offset, planes);
    if (!chain_.is_invariant(node.input)) {
      refuse("it reads more than " + std::to_string(longest_reach) + " cells away");
    }
    return load_as_gather(
        *builder_, node, member_.program.domain,
        [&](std::size_t axis) { return coordinate_of(axis); },
        [&](Id index) {
          return builder_->add({.kind = Kind::gather,
                                .dtype = node.dtype,
                                .arguments = {index},
                                .input = node.input});
        });
  }

  bool is_padding(const Node& load) const {
    return chain_.padding == load.number() &&
           std::signbit(*chain_.padding) == std::signbit(load.number());
  }

  // The cell at `offset`, with the load's boundary applied from `first_axis` on. A cell that a
  // boundary folds back is no farther away than the one that it stands for.
  Id bounded(const Node& load, Cell offset, int first_axis) {
    const DType dtype = arithmetic_type(load.dtype);
    if (first_axis > columns) {
      const Access shift{.strides = {1, 1, 1},
                         .offsets = {offset.begin(), offset.end()},
                         .boundary = Boundary::wrap};
      return builder_->convert(
          dtype,
          builder_->add(
              {.kind = Kind::load, .dtype = load.dtype, .input = load.input, .access = shift}));
    }
    const auto axis = static_cast<Axis>(first_axis);
    const Int64 by = offset[axis];
    const Int64 extent = chain_.extents[axis];
    const Boundary boundary = load.access.boundary;
    Id result = bounded(load, offset, axis + 1);
    const auto choose = [&](Op test, Id left, Id right, Id if_so) {
      const Id holds = builder_->convert(dtype, builder_->apply(test, {left, right}));
      result = builder_->apply(Op::where, {holds, if_so, result});
    };
    if (by == 0 || boundary == Boundary::wrap) return result;
    if (boundary == Boundary::constant) {
      if (is_padding(load)) return result;
      const Id outside = builder_->constant(dtype, load.number());
      by < 0 ? choose(Op::less, coordinate(axis), integer(-by), outside)
             : choose(Op::less, integer(extent - 1 - by), coordinate(axis), outside);
      return result;
    }
    for (Int64 inset = 0; inset < std::min(std::abs(by), extent); ++inset) {
      const Int64 at = by < 0 ? inset : extent - 1 - inset;
      offset[axis] = fold(boundary, at + by, extent) - at;
      choose(Op::equal, coordinate(axis), integer(at), bounded(load, offset, axis + 1));
    }
    return result;
  }

  const Chain& chain_;
  const LoneMember& member_;
  Builder* builder_ = nullptr;
};

}  // namespace

Id add_folded(Builder& builder, Node node) {
  if (node.kind == Kind::apply) return builder.apply(node.op, std::move(node.arguments));
  if (node.kind == Kind::convert) return builder.convert(node.dtype, node.arguments[0]);
  return builder.add(std::move(node));
}

Id load_as_gather(Builder& builder, const Node& load, const Shape& domain,
                  const std::function<Id(std::size_t axis)>& coordinate,
                  const std::function<Id(Id index)>& fetch) {
  const Access& access = load.access;
  const auto integer = [&](Int64 value) { return builder.constant(DType::int64, value); };
  const auto moved = [&](std::size_t axis) {
    return builder.apply(Op::add, {coordinate(axis), integer(access.offsets[axis])});
  };
  Id index = integer(access.start);
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    if (access.strides[axis] == 0) continue;
    const Id at = access.offsets[axis] == 0
                      ? coordinate(axis)
                      : builder.fold(access.boundary, moved(axis), domain[axis]);
    index = builder.apply(
        Op::add, {index, builder.apply(Op::multiply, {at, integer(access.strides[axis])})});
  }
  const DType dtype = arithmetic_type(load.dtype);
  Id result = builder.convert(dtype, fetch(index));
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    if (access.boundary != Boundary::constant || access.offsets[axis] == 0) continue;
    result = builder.if_inside(moved(axis), domain[axis], result,
                               builder.constant(dtype, load.number()));
  }
  return result;
}

Stage make_stage(Chain& chain, const LoneMember& member) {
  Program anywhere =
      rebuilt(member.program, {chain.extents.begin(), chain.extents.end()}, OnTorus(chain, member));
  Program interior = in_interior(anywhere, chain.edges);
  return {std::move(anywhere), std::move(interior)};
}

}  // namespace expr::march
