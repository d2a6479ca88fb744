// Index arithmetic once for a stretch of a row, and not at each element.
//
// Along a row, most indices are level or rise by a fixed slope, until they meet an edge or a test
// changes its outcome. The row is cut there, and a gather from each stretch is a strided copy.
#pragma once

#include "instructions.hpp"

namespace expr::cpu {

enum class Form : std::uint8_t { varied, level, ramp };

/// The form that each node of a program has within a stretch.
class Forms {
public:
  /// Where stretches would not pay, every node is `varied`.
  explicit Forms(const Program& program);

  Form operator[](Id id) const { return forms_[id]; }
  /// The nodes that are not varied, in order.
  const std::vector<std::pair<Id, Instruction>>& simple() const { return simple_; }

private:
  std::vector<Form> forms_;
  std::vector<std::pair<Id, Instruction>> simple_;
};

/// One thread's present stretch.
class Stretch {
public:
  /// `block` already has the values of the uniform nodes.
  Stretch(const Forms& forms, const Block& block);

  /// Starts at the block's first element, and shortens the block to the stretch.
  void fit(Block& block);

  /// Of a node that is not varied, or is uniform.
  bool is_true(Id id) const;
  /// These two are as an Instruction. The first writes out a node that is not varied, and the
  /// second is a gather whose index is a ramp.
  const void* expand(Id id, Int64 count, void* scratch) const;
  const void* follow(const Node& gather, Int64 count, void* scratch) const;

private:
  Int64 head(Id id) const { return *static_cast<const Int64*>(heads_[id]); }
  Int64 slope_of(const Node& node);
  Int64 slope_of_fold(const Node& node);
  void stop_where_sign_changes(Number value, Int64 slope);

  const Forms& forms_;
  Block first_;  // of one element
  std::vector<const void*> heads_;
  std::vector<std::array<std::byte, sizeof(Int64)>> slots_;
  std::vector<Int64> slopes_;
  Int64 count_ = 0;
};

}  // namespace expr::cpu
