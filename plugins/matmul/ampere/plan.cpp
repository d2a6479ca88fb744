#include "ampere/plan.hpp"

#include <algorithm>
#include <cstdio>

#include "tuned/fitted.hpp"

namespace matmul::staged {
namespace {

int stage_bytes(const Step& step, const Plan& plan) {
  const StagedShape& s = plan.staged;
  const int bytes = stored_bytes(step, plan);
  return s.operand_bytes(s.rows, plan.runs_along_k(0), bytes) + s.operand_bytes(s.columns, plan.runs_along_k(1), bytes);
}

// The sums, two rounds of operands, and addresses.
int registers(const Step& step, const Plan& plan) {
  const int rows = plan.staged.rows / plan.staged.warps_down;
  const int columns = plan.staged.columns / plan.staged.warps_across;
  if (plan.planes == 2) return rows * columns / 32 + columns + 60;
  const int fragments = plan.in_float64 ? (step.element_bytes() == 8 ? 4 : 3) : 2;
  return rows * columns / 32 * (plan.in_float64 ? 2 : 1) + (rows + columns) / 4 * fragments + 28;
}

}  // namespace

int shared_bytes(const Step& step, const Plan& plan) {
  const StagedShape& s = plan.staged;
  return std::max(s.stages * stage_bytes(step, plan), s.teams * s.rows * s.sums_pitch() * (plan.in_float64 ? 8 : 4));
}

int resident_blocks(const Step& step, const Plan& plan, const kp_device& device) {
  constexpr int reserved_shared_bytes = 1024;
  const int bytes = shared_bytes(step, plan);
  const auto needed = static_cast<int>(kp::round_up(registers(step, plan), 8));
  if (bytes > device.shared_bytes_per_block || needed > 256) return 0;
  const int warps = device.registers_per_multiprocessor / 4 / (32 * needed) * 4;
  return std::min({device.shared_bytes_per_multiprocessor / (bytes + reserved_shared_bytes), warps * 32 / plan.staged.threads(), 4, 1024 / plan.staged.threads()});
}

Candidate with_best_tile(Plan plan, const Step& step, const kp::Problem& problem) {
  plan.kernel = Kernel::staged;
  StagedShape& s = plan.staged;
  int slices = 1;
  std::sscanf(getenv("KP_TILE"), "%d,%d,%d,%d,%d,%d,%d", &s.rows, &s.columns, &s.warps_down, &s.warps_across, &s.teams, &s.stages, &slices);
  plan.height = s.rows;
  plan.width = s.columns;
  if (resident_blocks(step, plan, problem.device()) == 0) throw kp::Refusal("no fit");
  return {Slicer(step, problem).with_slices(plan, slices, step_bytes * s.teams / stored_bytes(step, plan) / std::max(plan.planes, 1)), 1};
}

}  // namespace matmul::staged
