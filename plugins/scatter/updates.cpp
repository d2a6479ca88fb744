#include "updates.hpp"

#include <algorithm>

namespace scatter {
namespace {

using kp::Refusal;
using kp::Shape;

constexpr std::size_t first_index = 2;

std::string describe(const kp::Problem& problem, std::size_t input) {
  return problem.input_name(input) + " is " + kp::to_string(problem.input(input));
}

Shape index_shape(const kp::Problem& problem) {
  Shape shape;
  for (std::size_t i = first_index; i < problem.input_count(); ++i) {
    const kp::Tensor index = problem.input(i);
    if (kp::is_float(index.dtype)) {
      const std::string name = problem.input_name(i);
      throw Refusal("indices must be integers, but " + describe(problem, i) +
                    "; the inputs are base, values, then indices, and this makes integers: "
                    "{op: map, out: " +
                    name + ", expr: floor(" + name + "), dtype: int32}");
    }
    if (index.shape.size() > shape.size()) {
      shape.insert(shape.begin(), index.shape.size() - shape.size(), 1);
    }
    auto extent = shape.end() - index.rank();
    for (const Int64 own : index.shape) {
      if (own != 1 && *extent != 1 && own != *extent) {
        throw Refusal("the indices must broadcast together, but " + describe(problem, i) +
                      " and those before it have shape " + kp::to_string(shape));
      }
      if (own != 1) *extent = own;
      ++extent;
    }
  }
  return shape;
}

bool broadcasts_to(const Shape& operand, const Shape& shape) {
  return operand.size() <= shape.size() &&
         std::equal(operand.rbegin(), operand.rend(), shape.rbegin(),
                    [](Int64 own, Int64 wanted) { return own == 1 || own == wanted; });
}

// The operand's stride along each of `rank` axes.
Shape strides_of(const Shape& operand, std::size_t rank) {
  Shape strides(rank, 0);
  Int64 stride = 1;
  for (std::size_t k = 1; k <= operand.size(); ++k) {
    const Int64 extent = operand[operand.size() - k];
    if (extent != 1) strides[rank - k] = stride;
    stride *= extent;
  }
  return strides;
}

Broadcast broadcast_over(const Shape& shape, const Int64* strides) {
  Broadcast merged{.rank = 0};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    const int last = merged.rank - 1;
    if (last >= 0 && strides[axis] == merged.strides[last] * merged.extents[last]) {
      merged.extents[last] *= shape[axis];
    } else {
      merged.extents[merged.rank] = shape[axis];
      merged.strides[merged.rank++] = strides[axis];
    }
  }
  return merged.rank == 0 ? Broadcast{} : merged;
}

void check_values(const kp::Problem& problem, const Shape& indices, const Shape& whole) {
  const kp::Tensor values = problem.input(1);
  if (!broadcasts_to(values.shape, whole)) {
    throw Refusal("the values must broadcast to " + kp::to_string(whole) +
                  ", which is the indices' shape " + kp::to_string(indices) +
                  " and then base's other axes, but " + describe(problem, 1));
  }
  if (!kp::is_float(problem.input(0).dtype) && kp::is_float(values.dtype) && values.rank() > 0) {
    throw Refusal("an integer base would lose the values' fractions: " + describe(problem, 0) +
                  " and " + describe(problem, 1) + "; give the base a float dtype");
  }
  double count = 1;
  for (const Int64 extent : whole) count *= static_cast<double>(std::max<Int64>(extent, 1));
  if (count > 0x1p48) throw Refusal("the updates, " + kp::to_string(whole) + ", are over 2^48");
}

}  // namespace

Updates updates_of(const kp::Problem& problem) {
  const kp::Tensor base = problem.input(0);
  const kp::Tensor values = problem.input(1);
  const auto index_count = static_cast<int>(problem.input_count() - first_index);
  if (index_count > base.rank()) {
    throw Refusal("there is one index tensor for each leading axis of the base, but " +
                  describe(problem, 0) + " and there are " + std::to_string(index_count));
  }
  const Shape rows = index_shape(problem);
  const Shape columns(base.shape.begin() + index_count, base.shape.end());
  Shape whole = rows;
  whole.insert(whole.end(), columns.begin(), columns.end());
  check_values(problem, rows, whole);

  const std::string kind = problem.text("kind");
  const Shape value_strides = strides_of(values.shape, whole.size());
  Updates updates{.kind = kind == "add"   ? Kind::add
                          : kind == "min" ? Kind::min
                                          : Kind::max,
                  .rows = kp::element_count(rows),
                  .width = kp::element_count(columns),
                  .base_rows = 1,
                  .index_count = index_count,
                  .values = {values.data, values.dtype, broadcast_over(rows, value_strides.data())},
                  .value_columns = broadcast_over(columns, value_strides.data() + rows.size()),
                  .has_one_value = values.size() == 1};
  for (int k = 0; k < index_count; ++k) {
    const kp::Tensor index = problem.input(first_index + k);
    updates.indices[k] = {index.data, index.dtype,
                          broadcast_over(rows, strides_of(index.shape, rows.size()).data())};
    updates.extents[k] = base.shape[k];
    updates.base_rows *= base.shape[k];
  }
  return updates;
}

}  // namespace scatter
