// The steps of a plan. Each only enqueues.
#pragma once

#include "plan.hpp"

namespace matmul {

// In plain.cu, for any GPU.
void launch_plain(const kp::Call& call, const Plan& plan);
void launch_sum_slices(const kp::Call& call, const Plan& plan);
/// Recomputes the tiles that the float16 route could not vouch for.
void launch_repair(const kp::Call& call, const Plan& plan);
/// Writes alpha * sums + beta * c to the output. Sums of 16-bit floats are float32.
void launch_finish(const kp::Call& call, std::byte* sums);
/// Writes beta * c alone to the output.
void launch_addend(const kp::Call& call, double beta);

// In ../hopper.
void launch_copies(const kp::Call& call, const Plan& plan, int part);
void launch_direct(const kp::Call& call, const Plan& plan);
void launch_tensor_cores(const kp::Call& call, const Plan& plan, int part);

}  // namespace matmul
