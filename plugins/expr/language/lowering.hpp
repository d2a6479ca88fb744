// The state of one lowering. lower.cpp evaluates members, and reads.cpp finds what they read.
#pragma once

#include "affine.hpp"
#include "lower.hpp"
#include "typing.hpp"

namespace expr {

/// Where a value is read, from the element that is being computed.
struct Place {
  Shape offsets{};  ///< one for each axis of the group's domain
  Boundary boundary = Boundary::constant;
  /// Under a view, in place of the offsets: nodes for the last axes of the value, within them.
  std::optional<std::vector<Id>> coordinates{};
  bool is_neighbour = false;  ///< a `shift` led here

  auto operator<=>(const Place&) const = default;
};

class Lowering {
public:
  explicit Lowering(const Group& group);

  Program run() &&;
  Program as_written() &&;

private:
  static void require(bool condition, const char* otherwise) {
    if (!condition) throw kp::Refusal(otherwise);
  }
  bool is_input(std::size_t value) const { return value < group_.inputs.size(); }
  const Member& member_of(std::size_t value) const {
    return group_.members[value - group_.inputs.size()];
  }
  Id integer(Int64 value) { return builder_.constant(DType::int64, value); }

  Id evaluate(const Member& member, const Place& place);
  Typed evaluate_tree(const Member& member, const Place& place, Id& unsound, bool float_powers);
  Typed evaluate_node(const Member& member, std::size_t position, std::vector<Typed> arguments,
                      const Place& place);
  Id draw(const Member& member, Op op, const std::vector<Typed>& arguments, const Place& place);
  Id reduce(const Member& member, Id value, DType& dtype, const Place& place);
  /// The domain, with an extent of 1 for each reduced axis.
  Shape totals_shape() const;

  /// In the dtype that the value is stored in, so that fusing changes no rounding.
  Id read(std::size_t value, const Place& place);
  void check_rows(const Member& member, Rate rate) const;
  Id load(std::size_t input, const Place& place, Number outside = 0);
  Id shift(const Member& member, std::size_t input, const std::vector<Typed>& arguments,
           const Place& from);
  Id gather(const Member& member, std::size_t input, const std::vector<Typed>& arguments,
            const Place& from);
  Id read_shifted(const Member& member, std::size_t input, const Shape& offsets);
  Id read_at(const Member& member, std::size_t input, const std::vector<Id>& indices,
             bool is_neighbour);
  /// The offsets, if the indices are those of a `shift`.
  std::optional<Shape> as_shift(const Shape& shape, const std::vector<Id>& indices);

  /// The axis of the domain that an axis of a broadcast shape lies along.
  std::size_t domain_axis(const Shape& shape, std::size_t axis) const;
  /// Not yet folded back into the axis.
  Id moved_coordinate(std::size_t axis, Int64 offset);
  Id coordinate(const Shape& shape, std::size_t axis, const Place& place);
  /// Row-major over the axes whose bits are set.
  Id index_over(const Shape& shape, std::uint32_t axes, const Place& place);
  Id widened(const Formula& formula, Id value);
  Id cval(const Formula& formula, std::size_t input);
  Int64 whole_constant(Typed value, const std::string& what) const;

  const Group& group_;
  std::vector<bool> is_in_domain_;  ///< by value; false for one that is only read through `at`
  Shape domain_;
  Place here_;
  std::optional<std::uint32_t> reduced_axes_;
  Builder builder_;
  AffineForms forms_;
  std::map<std::pair<std::size_t, Place>, Id> lowered_;
};

}  // namespace expr
