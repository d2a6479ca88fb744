#pragma once

#include <cstring>

#include "support/pipelines.hpp"
#include "support/steps.hpp"

namespace kp::test {

/// The pipeline with its loops blocked in time, against its steps one by one on the CPU.
inline void require_same_bits(const std::string& yaml, const std::string& device_name) {
  const Ran wanted = run_pipeline(yaml, "cpu", {.fuse = false, .use_tuning = false});
  const Ran ran = run_pipeline(yaml, device_name, {.use_tuning = false, .always_block = true});
  REQUIRE(ran.failures.empty());
  for (const auto& [name, tensor] : wanted.results) {
    CAPTURE(name, largest_difference(ran.results.at(name), tensor));
    REQUIRE(TensorType(ran.results.at(name)) == TensorType(tensor));
    REQUIRE(std::memcmp(ran.results.at(name).data, tensor.data, tensor.bytes()) == 0);
  }
}

}  // namespace kp::test
