// A loop whose body is a few programs.
#pragma once

#include "program.hpp"

namespace expr {

struct Stage {
  Program program;
  std::vector<std::size_t> values;  ///< the loop's value for each of its inputs, then its outputs
};

/// Its values are numbered as a kp_group's are.
struct Passes {
  Int64 count = 1;
  std::vector<kp::TensorType> types{};  ///< of every value
  std::size_t input_count = 0;
  std::vector<Stage> stages{};
  std::vector<std::size_t> yields{};  ///< what the first inputs become after a pass
  std::vector<std::size_t> outputs{};
};

}  // namespace expr
