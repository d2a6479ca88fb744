// One trip over memory: a chain unrolled `depth` times, and the order in which its planes are made.
//
// A tile is marched along the planes. In step s, a field makes its plane s - lag, from planes that
// its operands have made in this step or a few steps before.
#pragma once

#include "chain.hpp"

namespace expr::march {

using FieldId = std::size_t;

/// One value of one pass.
struct Field {
  std::size_t value = 0;  ///< of the chain
  Int64 pass = 0;
  const Stage* stage = nullptr;  ///< null if it comes from memory
  DType dtype = DType::float32;
  bool is_scalar = false;

  Int64 lag = 0;
  Halo halo{};           ///< where it is needed, round a tile's own cells
  Halo reach{};          ///< the offsets at which it is read
  Int64 oldest_own = 0;  ///< the most steps that a plane waits to be read in its own row
  std::optional<Int64> oldest_across{};  ///< and from other rows, if it ever is

  Int64 oldest() const { return std::max(oldest_own, oldest_across.value_or(0)); }
};

/// Writes a field's cells within `box` to a tensor, which is dense over the box.
struct Store {
  FieldId field = 0;
  std::size_t target = 0;  ///< an output of the chain, or after those a history
  Int64 pass = 0;
  Box box{};
};

struct Trip {
  /// Keeps a pointer to the chain.
  Trip(const Chain& chain, Int64 depth);

  /// The field that `reader` reads with a load.
  FieldId source(const Field& reader, const Node& load) const {
    return bound[reader.pass][load.input];
  }
  /// How many steps ago that field made the plane that is read.
  Int64 age(const Field& reader, const Node& load) const;
  /// In the store's tensor, counted from the trip's first pass.
  Int64 row_of(const Store& store) const {
    return chain->is_collected(store.target) ? store.pass : 0;
  }
  /// A constant node of the field's dtype, if the field holds that off the grid.
  std::optional<Node> padding(const Field& field) const;
  bool is_whole(const Store& store) const { return store.box.extents == chain->extents; }

  const Chain* chain;
  Int64 depth;
  std::vector<Field> fields{};                ///< operands come first
  std::vector<FieldId> order{};               ///< of the fields that some store needs
  std::vector<std::vector<FieldId>> bound{};  ///< by pass and value
  std::vector<Store> stores{};
  Halo computed{};  ///< covers the halo of every stage
  /// To make planes [a, b), take the steps [a + steps.begin, b + steps.end).
  Interval steps{};
  Int64 first_busy_step = 0;  ///< before it, planes only arrive
  Int64 longest_lag = 0;
};

}  // namespace expr::march
