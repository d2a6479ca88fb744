// Copies of actions, for passes that run the same steps in more than one place.
#pragma once

#include <set>

#include "plan/plan.hpp"

namespace kp::host {

/// A new value of the same type and name.
ValueId add_twin(Plan& plan, ValueId value);

/// Gives each value that a copy writes a new number, and each loop a new id.
class Cloner {
public:
  explicit Cloner(Plan& plan) : plan_(plan) {}

  /// What stands for `value` in the copies.
  ValueId operator()(ValueId value) const;
  void bind(ValueId value, ValueId to) { renamed_[value] = to; }
  ValueId define(ValueId value);
  bool has_made(ValueId value) const { return made_.contains(value); }

  Action clone(Action action);
  /// The arm's steps, with no test; or nothing, if it is not `taken`.
  void splice(const Loop& arm, bool taken, Block& into);

private:
  void use(ValueId& value) const { value = (*this)(value); }
  void rename(Action& action);
  void rename_inside(Loop& loop);

  Plan& plan_;
  std::map<ValueId, ValueId> renamed_;
  std::set<ValueId> made_;
  std::map<std::size_t, std::size_t> loop_ids_;
};

}  // namespace kp::host
