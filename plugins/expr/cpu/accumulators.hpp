// The running totals of one node, for a block of results.
#pragma once

#include "../language/program.hpp"

namespace expr::cpu {

/// `places` is read only by a total that finds one.
struct Accumulator {
  std::size_t size;  ///< of one running total
  void (*clear)(void* totals, Int64 count);
  /// totals[i] takes values[i].
  void (*take_each)(void* totals, const void* values, const Int64* places, Int64 count);
  /// The one total takes every value.
  void (*take_all)(void* total, const void* values, const Int64* places, Int64 count);
  /// totals[i] takes others[i].
  void (*merge)(void* totals, const void* others, Int64 count);
  /// As values of the node's dtype.
  void (*read)(const void* totals, void* values, Int64 count);
};

Accumulator accumulator_for(const Program& program, const Node& node);

}  // namespace expr::cpu
