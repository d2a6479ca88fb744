// Seeded pipelines with chains, loops, rewritten names and swaps, and a plain interpreter for them.
//
// Every value is a whole number, so every order of arithmetic must give the very same result.
#pragma once

#include <map>
#include <optional>

#include "support/steps.hpp"

namespace kp::test {

using Tensors = std::map<std::string, HostTensor>;

struct RandomPipeline {
  std::string yaml;
  Tensors outputs;  ///< from the references, run one step at a time
};

/// Of int64 or float64. None if its floats grow too large to stay exact.
std::optional<RandomPipeline> random_pipeline(std::uint64_t seed);

}  // namespace kp::test
