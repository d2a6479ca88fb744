#include "measure/limits.hpp"

#include <algorithm>

namespace kp::host {
namespace {

// Dense 16-bit tensor-core flops for each float32 flop of a multiprocessor, from NVIDIA's figures.
double tensor_core_ratio(int compute_capability) {
  switch (compute_capability) {
    case 0: return 0;
    case 75: return 8;
    case 80:
    case 90: return 16;
    case 100:
    case 103: return 32;
    default: return 4;
  }
}

// The best of a few tries at `work`, which returns how much it did.
double best_rate(Device& device, const std::function<double()>& work) {
  constexpr int tries = 4;
  double best = 0;
  for (int i = 0; i < tries; ++i) {
    const Mark start = device.mark();
    const double amount = work();
    best = std::max(best, 1e3 * amount / device.milliseconds(start, device.mark()));
  }
  return best;
}

// A group computes in the dtype of its costliest member.
DType arithmetic_dtype(const Task& task) {
  if (!task.group) return task.inputs.empty() ? task.outputs[0].dtype : task.inputs[0].dtype;
  const auto flops = [](const FusedMember& member) { return cost_of(member.task).flops; };
  return arithmetic_dtype(std::ranges::max_element(task.group->members, {}, flops)->task);
}

}  // namespace

std::optional<double> Limits::share(const Task& task, const Offer& offer,
                                    double milliseconds) const {
  if (offer.implementation->device() != device || device == DeviceKind::emulator)
    return std::nullopt;
  const double tensor_core_cost = offer.support.tensor_core_cost;
  const bool is_wide = size_of(arithmetic_dtype(task)) == 8;
  double rate = is_wide ? float64_flops : float32_flops;
  if (tensor_core_cost > 0 && tensor_flops > 0)
    rate = std::max(tensor_flops / tensor_core_cost, is_wide ? float64_tensor_flops : 0);
  const Cost cost = cost_of(task);
  return 1e3 * std::max(cost.bytes / copy_bytes, cost.flops / rate) / milliseconds;
}

// A CPU's last cache is not swept, and its cores are shared with other programs.
bool Limits::is_beaten_by(std::optional<double> share_of_limit) const {
  return share_of_limit.value_or(0) > (device == DeviceKind::cuda ? 2 : 8);
}

Limits measure_limits(Device& device) {
  const DeviceInfo& info = device.info();
  const std::size_t wanted = std::size_t{info.kind == DeviceKind::cuda ? 1024U : 64U} << 20U;
  const std::size_t bytes = std::min(wanted, info.free_bytes / 8);
  const Memory memory = device.allocate(2 * bytes);
  device.generate({.kind = Generator::Kind::uniform},
                  {{DType::float64, {static_cast<Int64>(bytes / sizeof(double))}}, memory.get()});
  Limits limits{.device = info.kind};
  limits.copy_bytes = best_rate(device, [&] {
    device.copy(memory.get() + bytes, memory.get(), bytes);
    return 2 * static_cast<double>(bytes);
  });
  limits.float32_flops =
      best_rate(device, [&] { return device.exercise_arithmetic(DType::float32); });
  limits.float64_flops =
      best_rate(device, [&] { return device.exercise_arithmetic(DType::float64); });
  limits.tensor_flops = limits.float32_flops * tensor_core_ratio(info.compute_capability);
  const bool has_dmma = info.compute_capability == 80 || info.compute_capability == 90;
  limits.float64_tensor_flops = has_dmma ? 2 * limits.float64_flops : 0;
  return limits;
}

}  // namespace kp::host
