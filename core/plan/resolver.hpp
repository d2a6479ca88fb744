// Follows names through expanded steps: resolve.cpp, resolve_loop.cpp and resolve_branch.cpp.
#pragma once

#include "plan/liveness.hpp"
#include "plan/passes.hpp"

namespace kp::host {

class Resolver {
public:
  Resolver(Plan& plan, const Registry& registry, const Notes& notes)
      : plan_(plan), registry_(registry), notes_(notes) {}

  void run();

private:
  using Values = ByName<ValueId>;

  Operand type_of(ValueId value) const { return plan_.values[value].type; }
  bool have_one_type(ValueId a, ValueId b) const;
  ValueId add_value(const TensorType& type, const Word& name);
  ValueId find(const Word& name);
  /// For a step, which needs to know the shape.
  ValueId read(const Word& name);
  /// Of those that have one now.
  Values values_of(const Names& names) const;

  /// `live` need hold only the names that the steps write.
  Block resolve_block(const std::vector<Step>& steps, Names live);
  Compute resolve_operation(const OperationStep& step);
  void resolve_assign(const AssignStep& step);
  Save resolve_save(const SaveStep& step);

  /// A loop whose body is being resolved.
  struct OpenLoop {
    Loop* loop;
    /// Names that only an inner loop writes, which keep their values where that makes no pass.
    std::vector<std::pair<Word, ValueId>> kept{};
  };

  Loop resolve_loop(const LoopStep& step, const Names& live_after);
  Condition resolve_condition(const Formula& formula, const Word& text, const char* key);
  void resolve_collect(const LoopStep& step, Loop& loop);
  void open_every(const LoopStep& step, Loop& arm);
  /// What the name held at the end of the enclosing loop's last pass; none outside any loop.
  std::optional<ValueId> from_last_pass(const Word& name, ValueId like);
  void close_carry(Loop& loop, Carry carry, const Word& name);

  void resolve_branch(const BranchStep& step, const Names& live_after, Block& into);
  Loop open_arm(const BranchStep& step, Loop::Kind kind);
  /// Gives each name that has a value a carry, whose entry the body then reads.
  ByName<Carry> open_carries(const Names& names);

  Plan& plan_;
  const Registry& registry_;
  const Notes& notes_;
  Liveness liveness_;
  Values scope_;
  std::vector<OpenLoop> open_loops_;
  std::map<ValueId, std::size_t> ragged_;  // collected under `while`, by which loop
};

}  // namespace kp::host
