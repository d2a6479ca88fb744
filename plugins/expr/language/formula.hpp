// A described step, parsed and checked against its inputs.
#pragma once

#include <kernelpipe/fusion.hpp>

#include "program.hpp"

namespace expr {

struct Formula {
  Formula(const kp::Description& description, std::vector<kp::TensorType> input_types);

  /// The input that a name stands for; none for `pi`, `inf` and what is no name.
  std::optional<std::size_t> input_at(std::size_t position) const;
  /// True for an input that only `at` reads, and that therefore need not broadcast.
  bool only_gathers(std::size_t input) const;
  /// What the inputs broadcast to, and `shape` if that is given.
  Shape broadcast(const std::optional<Shape>& shape = {}) const;

  kp::expression::Tree tree;
  std::vector<std::string> names;
  std::vector<kp::TensorType> inputs;
  Boundary boundary;
  double cval;
  kp::Reduction reduction;
  std::uint32_t reduced_axes;

  std::vector<bool> is_subject;  ///< by position: the tensor that a `shift` or an `at` reads
  bool has_float = false;        ///< false if it is made of integers alone
  bool wants_float = false;      ///< it has a float, or its `dtype` is one
  DType widest_float = DType::float64;
  DType float_type = DType::float64;    ///< what floats are computed in
  DType least_integer = DType::int32;   ///< what integer inputs are widened to
  DType widest_integer = DType::int64;  ///< the result's, where only literals and truths decide
};

/// True if `shape` broadcasts to exactly `target`.
bool broadcasts_to(const Shape& shape, const Shape& target);

/// Counts a negative axis from the end, and refuses one that a tensor of this rank lacks.
std::size_t checked_axis(Int64 axis, std::size_t rank, const char* parameter);

/// Refuses a negative extent, and a size that 64 bits cannot address.
void check_shape(const Shape& shape, const char* parameter);

}  // namespace expr
