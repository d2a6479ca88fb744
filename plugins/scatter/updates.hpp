// A scatter step as a table of updates. It has a row for each element of the broadcast indices and
// a column for each element of base's other axes; a row goes to the row of base that it names.
#pragma once

#include <kernelpipe/arithmetic.hpp>
#include <kernelpipe/declare.hpp>
#include <limits>
#include <type_traits>

namespace scatter {

using kp::Int64;

enum class Kind : unsigned char { add, min, max };

inline constexpr int most_axes = 8;

/// The target of a row with an index beyond the edge.
inline constexpr int skipped = -1;

/// Where each element of a shape lies in an operand that is broadcast to it.
struct Broadcast {
  int rank = 1;  ///< after merging neighbours, which are listed from the fastest on
  Int64 extents[most_axes]{1};
  Int64 strides[most_axes]{};

  KP_HOST_DEVICE Int64 offset_of(Int64 element) const {
    Int64 offset = 0;
    for (int k = 0; k < rank - 1; ++k) {
      offset += element % extents[k] * strides[k];
      element /= extents[k];
    }
    return offset + element * strides[rank - 1];
  }
};

struct Operand {
  const void* data = nullptr;
  kp::DType dtype = kp::DType::float32;
  Broadcast rows{};
};

/// A float meets an integer base only as a scalar, which is truncated as in NumPy.
template <class Total, class From>
KP_HOST_DEVICE Total convert(From value) {
  if constexpr (kp::is_integer<Total> && !kp::is_integer<From>) {
    const auto number = kp::cast<double>(value);
    return number > -0x1p63 && number < 0x1p63 ? static_cast<Total>(static_cast<Int64>(number)) : 0;
  } else {
    return kp::cast<Total>(value);
  }
}

/// kp::visit for kernels too: calls `use` with the operand's data as a pointer of its own type.
template <class Use>
KP_HOST_DEVICE void with_elements(const Operand& operand, Use use) {
  switch (operand.dtype) {
    case kp::DType::float32: return use(static_cast<const float*>(operand.data));
    case kp::DType::float64: return use(static_cast<const double*>(operand.data));
    case kp::DType::float16: return use(static_cast<const kp::Half*>(operand.data));
    case kp::DType::bfloat16: return use(static_cast<const kp::BFloat16*>(operand.data));
    case kp::DType::int32: return use(static_cast<const kp::Int32*>(operand.data));
    case kp::DType::int64: return use(static_cast<const Int64*>(operand.data));
  }
}

template <class Use>
KP_HOST_DEVICE void with_indices(const Operand& operand, Use use) {
  operand.dtype == kp::DType::int32 ? use(static_cast<const kp::Int32*>(operand.data))
                                    : use(static_cast<const Int64*>(operand.data));
}

/// Adds one more axis' index to a target.
template <class Target, class Index>
KP_HOST_DEVICE Target extend(Target target, Index index, Target extent) {
  const bool inside = index >= 0 && index < extent && target != skipped;
  return inside ? target * extent + static_cast<Target>(index) : skipped;
}

struct Updates {
  Kind kind = Kind::add;
  Int64 rows = 0;
  Int64 width = 0;
  Int64 base_rows = 0;

  int index_count = 0;
  Operand indices[most_axes]{};
  Int64 extents[most_axes]{};  ///< of base's indexed axes
  Operand values{};
  Broadcast value_columns{};
  bool has_one_value = false;

  KP_HOST_DEVICE Int64 count() const { return rows * width; }
  KP_HOST_DEVICE Int64 base_cells() const { return base_rows * width; }

  /// The row of base that this row goes to, or `skipped`.
  KP_HOST_DEVICE Int64 target_of(Int64 row) const {
    Int64 target = 0;
    for (int k = 0; k < index_count; ++k) {
      const Int64 at = indices[k].rows.offset_of(row);
      with_indices(indices[k],
                   [&](const auto* index) { target = extend(target, index[at], extents[k]); });
    }
    return target;
  }

  template <class Total>
  KP_HOST_DEVICE Total value_at(Int64 row, Int64 column) const {
    const Int64 at = values.rows.offset_of(row) + value_columns.offset_of(column);
    Total value = 0;
    with_elements(values, [&](const auto* elements) { value = convert<Total>(elements[at]); });
    return value;
  }
};

/// Throws a Refusal if the inputs do not fit together.
Updates updates_of(const kp::Problem& problem);

/// What the cells of a base of T are held in while they take updates.
template <class T>
using TotalOf = std::conditional_t<kp::is_16_bit<T>, float, T>;

/// Integers wrap, and NaN spreads.
template <class Total>
KP_HOST_DEVICE Total combine(Kind kind, Total total, Total value) {
  if (kind == Kind::add) return kp::arithmetic::add(total, value);
  return kind == Kind::min ? kp::arithmetic::minimum(total, value)
                           : kp::arithmetic::maximum(total, value);
}

/// The value that changes no total.
template <class Total>
KP_HOST_DEVICE Total identity(Kind kind) {
  using Limits = std::numeric_limits<Total>;
  if (kind == Kind::add) return -Total{0};
  if (kind == Kind::min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
}

/// Only base may give its memory to the result.
inline constexpr std::uint64_t base_only = 1;

/// Room for the totals of a 16-bit base. Other dtypes are totalled in the output itself.
inline std::size_t totals_bytes(const kp::Problem& problem) {
  const kp::Tensor base = problem.input(0);
  return kp::size_of(base.dtype) == 2 ? base.size() * sizeof(float) : 0;
}

}  // namespace scatter
