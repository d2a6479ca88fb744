// Where one rank has each value of the whole plan, while its own plan is being written.
#pragma once

#include <deque>

#include "plan/planner.hpp"
#include "plan/sharing/division.hpp"

namespace kp::host::sharing {

struct Home {
  enum class Kind : std::uint8_t { whole, share, parts };

  Kind kind = Kind::whole;
  std::vector<ValueId> values{};  ///< one, or any number of parts
  Join join = Join::rows;
  double divisor = 1;
  DType part_dtype = DType::float64;
};

/// A value is put in another form in the outermost block that has it, so that loops do that once.
/// Only an arm keeps such work to itself, since it may seldom run.
class Holdings {
public:
  Holdings(const Plan& whole, Plan& own, const Distribution& distribution);

  Plan& plan() const { return own_; }
  const Operand& type_of(ValueId value) const { return whole_.values[value].type; }

  Block& block() { return scopes_.back().block; }
  void open(bool is_arm) { scopes_.push_back({.is_arm = is_arm}); }
  Block close();
  /// The block before which the value cannot change any more.
  Block& block_of(ValueId value) { return scope_of(value).block; }

  /// A value of the rank's plan, which stands for all of `value`, or for its share.
  ValueId add_like(ValueId value, bool is_share);
  void put(ValueId value, Home home);
  /// None for an input, which can be loaded in any form.
  const Home* home_of(ValueId value) const;
  bool is_large(ValueId value) const;
  bool is_split(ValueId value) const;

  ValueId whole(ValueId value);
  /// Of the first axis.
  ValueId share(ValueId value);
  /// As loops carry it: a share of the first axis if it is large.
  ValueId carried(ValueId value) { return is_large(value) ? share(value) : whole(value); }
  /// Whole if it is small, and otherwise a share of some axis.
  ValueId by_size(ValueId value);
  /// For a result that is only written or printed: its parts are joined on the first rank alone.
  ValueId for_output(ValueId value);

  /// Makes room for a tensor that loops will collect.
  void expect_rows(ValueId rows);
  /// Whether parts can be collected as they are, and joined only when they are read.
  bool can_collect_parts(const Append& append, const Home& from) const;
  void collect_parts(const Append& append, Join join);
  /// The tensor that one of a rank's parts is collected in.
  ValueId rows_for_part(const Append& append, std::size_t part);
  ValueId rows_for(const Append& append, bool is_share);

private:
  struct Record {
    std::optional<Home> home{};
    std::size_t depth = 0;
    std::size_t serial = 0;
  };
  struct Scope {
    bool is_arm = false;
    Block block{};
    std::map<std::pair<std::size_t, bool>, ValueId> forms{};  // by serial, and whether a share
  };

  Scope& scope_of(ValueId value);
  ValueId in_form(ValueId value, bool is_share);
  ValueId load(ValueId input, bool is_share);
  ValueId make_whole(ValueId value, Block& block);
  ValueId make_share(ValueId value, Block& block);

  const Plan& whole_;
  Plan& own_;
  std::size_t split_from_;
  std::deque<Scope> scopes_{1};
  std::map<ValueId, Record> records_;
  std::map<ValueId, const PlannedInput*> inputs_;
  std::size_t serials_ = 0;
};

bool is_large(const TensorType& type, const Distribution& distribution);

}  // namespace kp::host::sharing
