// A map or a reduce, as the ways of dividing it among ranks see it.
#pragma once

#include <kernelpipe/partition.hpp>

#include "language/lower.hpp"
#include "partition/calls.hpp"

namespace expr {

class DividedStep {
public:
  /// The first index of an `at`: `base` plus a constant.
  struct Row {
    std::string base;
    Int64 offset = 0;
  };

  DividedStep(const kp::Description& description, Member whole);

  const Formula& formula() const { return member_.formula; }
  const Shape& domain() const { return member_.domain; }
  const std::string& expression() const { return expression_; }
  bool reduces() const { return formula().reduction != kp::Reduction::none; }

  /// The input that a `shift` or an `at` reads.
  std::size_t subject_of(const FunctionCall& call) const;
  /// The value of a part of the expression, if it is a constant whole number.
  std::optional<Int64> constant(const std::string& part) const;
  /// Whether a call of `index` or `size` asks about the first axis.
  bool is_about_rows(const FunctionCall& call) const;
  Row row_of(const FunctionCall& at) const;
  /// The dtype that a part of the expression has by itself.
  DType dtype_of(const std::string& part) const;

  /// Sets how the slabs' results are joined, when each has only some of the domain's elements.
  void join_parts(kp::Partition& partition) const;
  /// The parameters of such a slab, whose own elements are those where `test` holds.
  kp::Settings settings_of_part(const std::string& expression, const std::string& test) const;

private:
  std::string expression_;
  Member member_;
};

/// Each slab has some rows of the domain.
kp::Partition partition_domain(const DividedStep& step, const kp::Problem& problem);

/// Each slab has some rows of the tensors that `at` probes, and computes the elements that read
/// those. None if the step is no such probe.
std::optional<kp::Partition> partition_probed(const DividedStep& step, const kp::Large& large);

/// So that a negative one can follow an operator.
inline std::string bracketed(Int64 value) { return "(" + std::to_string(value) + ")"; }

}  // namespace expr
