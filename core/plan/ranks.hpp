// What a plan holds when several ranks share a pipeline: where rows lie, and how they move.
#pragma once

#include <algorithm>
#include <kernelpipe/partition.hpp>

#include "base/host_tensor.hpp"

namespace kp::host {

using ValueId = std::size_t;

struct Rows {
  Int64 begin = 0;
  Int64 end = 0;

  Int64 count() const { return std::max<Int64>(end - begin, 0); }
  Rows widened(Int64 by) const { return {begin - by, end + by}; }
  Rows within(const Rows& other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
};

struct Ranks {
  int own = 0;
  int count = 1;

  /// Of a split tensor with so many rows.
  Rows share(Int64 rows, int rank) const {
    const auto start = [&](Int64 any) {
      return any * (rows / count) + std::min(any, rows % count);
    };
    return {start(rank), start(rank + 1)};
  }
  Rows share(Int64 rows) const { return share(rows, own); }
};

/// A rank has its share of one axis: the first, or a later one in what a loop has collected.
struct Split {
  Int64 rows = 0;
  std::size_t axis = 0;

  TensorType with_rows(TensorType type, Int64 count) const {
    type.shape[axis] = count;
    return type;
  }
  TensorType whole(const TensorType& part) const { return with_rows(part, rows); }
  /// How many separate stretches of the whole tensor a share is.
  Int64 sheets(const TensorType& type) const {
    return element_count({type.shape.begin(), type.shape.begin() + axis});
  }
  Int64 row_size(const TensorType& type) const {
    return element_count({type.shape.begin() + axis + 1, type.shape.end()});
  }
};

/// Copies bytes between values, perhaps by way of other ranks. It alone changes a value after the
/// action that wrote it.
struct Transfer {
  /// Only a rank's own work lies between a `send` and its `receive`.
  enum class Phase : std::uint8_t { local, send, receive };

  struct Spot {
    std::optional<ValueId> value{};  ///< none: the buffer that messages pass through
    std::size_t offset = 0;
  };
  struct Piece {
    std::optional<Spot> from{};  ///< none: zeros
    Spot to{};
    std::size_t bytes = 0;
  };
  struct Message {
    int peer = 0;
    bool is_outgoing = false;
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  Phase phase = Phase::local;
  std::vector<ValueId> inputs{};  ///< with those that it changes
  std::vector<ValueId> outputs{};
  std::vector<Piece> pieces{};
  std::vector<Message> messages{};  ///< of a `send`
  bool is_exchange = false;         ///< of edges, and not of whole tensors
  std::string label{};              ///< empty if it is not worth showing
};

/// Joins the parts of a result, on all ranks, into the whole of it on each.
struct Combine {
  std::vector<ValueId> parts{};
  ValueId to = 0;
  Join join = Join::sum;
  DType part_dtype = DType::float64;
  double divisor = 1;
  bool is_for_first = false;  ///< no other rank needs it
};

}  // namespace kp::host
