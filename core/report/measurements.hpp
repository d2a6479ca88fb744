// What `bench` and `tune` show.
#pragma once

#include "measure/benchmark.hpp"
#include "measure/tuner.hpp"

namespace kp::host {

std::string bench_text(const Json& report);

std::string tune_text(const Plan& plan, const std::vector<TunedStep>& steps, const Limits& limits);
Json tune_json(const Plan& plan, const std::vector<TunedStep>& steps, const Limits& limits);

}  // namespace kp::host
