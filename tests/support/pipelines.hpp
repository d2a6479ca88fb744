// Pipelines from text, planned and run in this process.
#pragma once

#include "pipeline/read.hpp"
#include "plan/planner.hpp"
#include "verify/checked_run.hpp"

namespace kp::test {

/// The bundled plugins.
const host::Registry& registry();

/// Opened once: "cpu", "cuda" or "emulator".
host::Device& device(const std::string& name);

/// The text stands for a file called p.yaml.
host::Pipeline pipeline_from(const std::string& yaml, const host::Overrides& overrides = {});
host::Plan plan_from(const std::string& yaml, const host::PlanOptions& options = {});

struct Ran {
  std::map<std::string, host::HostTensor> results;  ///< of `outputs` and `expect`
  std::string failures;                             ///< their reports, or empty
};

/// Writes no file. `options.device` is replaced.
Ran run_pipeline(const std::string& yaml, const std::string& device_name = "cpu",
                 host::PlanOptions options = {}, const host::RunOptions& running = {});

}  // namespace kp::test
