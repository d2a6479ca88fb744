#include "verify/oracle.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <mutex>

#include "base/threads.hpp"
#include "execute/workbench.hpp"
#include "verify/replay.hpp"

namespace kp::host {
namespace {

constexpr double slow_flops = 1e9;

// A sample would miss most elements that were never written; their poison is easy to find.
std::optional<Int64> first_poisoned(const Tensor& tensor) {
  if (!is_float(tensor.dtype)) return std::nullopt;
  std::optional<Int64> first;
  std::mutex finding;
  parallel_for(tensor.size(), 1 << 18, [&](Int64 begin, Int64 end) {
    const Int64 found = visit(tensor.dtype, [&]<class T>(T) {
      std::array<unsigned char, sizeof(T)> poison{};
      poison.fill(poison_byte);
      const auto is_poison = [&](const T& value) {
        return std::bit_cast<decltype(poison)>(value) == poison;
      };
      return std::find_if(tensor.as<T>() + begin, tensor.as<T>() + end, is_poison) - tensor.as<T>();
    });
    const std::scoped_lock lock(finding);
    if (found < end) first = std::min(first.value_or(found), found);
  });
  return first;
}

}  // namespace

std::string Oracle::why_none_for(const Task& task) {
  if (task.group) return why_no_replay(task);
  return reference_offer(task) ? "" : "its operation has no reference";
}

bool Oracle::is_slow_for(const Task& task) { return cost_of(task).flops > slow_flops; }

Oracle::Oracle(const Task& task, const HostTensors& inputs) {
  if (task.group) {
    for (const Replayed& output : replay_members(task, inputs))
      expect(output.value, output.allowance, inputs);
    return;
  }
  const std::optional<Offer> reference = reference_offer(task);
  if (!reference) reject(task.where, task.operation->name + " has no reference to check against");
  const SpotValues spots = is_slow_for(task) ? spot_check(task, inputs) : SpotValues{};
  indices_ = spots.indices;
  for (const HostTensor& value :
       is_sampled() ? HostTensors{spots.values} : run_on_host(task, *reference, inputs)) {
    expect(value, rounding_allowance(task, inputs, value), inputs);
  }
}

// A result of zeros has no size of its own, so there the inputs say how large the data is.
void Oracle::expect(const HostTensor& value, double allowance, const HostTensors& inputs) {
  expected_.push_back(value);
  tolerances_.push_back(with_final_rounding(allowance, value.dtype));
  if (allowance == 0 || value.size() == 0) return;
  for (Int64 i = 0, size = value.size(); i < size; ++i) {
    const double magnitude = std::abs(value_at(value, i));
    if (magnitude > allowance && std::isfinite(magnitude)) return;
  }
  double data = largest_magnitude(value);
  if (data == 0) {
    for (const Tensor& input : inputs) data = std::max(data, largest_magnitude(input));
  }
  inconclusive_ = inconclusive_ || (data > 0 && allowance >= data);
}

Comparison Oracle::judge(const HostTensors& outputs) const {
  Comparison worst;
  for (std::size_t i = 0; i < outputs.size() && worst.passed(); ++i) {
    const Comparison next = compare(outputs[i], expected_[i], tolerances_[i], indices_);
    if (!next.passed() || next.relative_error() >= worst.relative_error()) worst = next;
  }
  if (worst.passed() && is_sampled()) {
    if (const std::optional<Int64> index = first_poisoned(outputs[0])) {
      worst.wrong = 1;
      worst.first_wrong = describe_element(outputs[0], *index) + ": it was never written";
    }
  }
  worst.inconclusive = inconclusive_ && worst.passed();
  return worst;
}

}  // namespace kp::host
