// An operation knows how far its own rounding strays, but not what later steps make of that: they
// may average it away or magnify it. So the replay measures it, as in stochastic arithmetic. Beside
// the exact run go three in which every result is moved by its allowance. How far those drift from
// the exact one is the tolerance. Members that round exactly disturb nothing, and cost one run.
#include "verify/replay.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/text.hpp"
#include "base/threads.hpp"

namespace kp::host {
namespace {

/// Errors of one sign add up in a sum, and those of random sign in a difference of neighbours. With
/// each sign also reversed, a value near a threshold crosses it in one of the runs.
enum Disturbance : std::uint8_t { upward, at_random, reversed, disturbance_count };

struct Versions {
  HostTensor exact{};
  std::vector<HostTensor> disturbed{};  ///< empty, or one for each Disturbance
  double allowance = 0;

  const HostTensor& under(std::size_t how) const {
    return disturbed.empty() ? exact : disturbed[how];
  }
};

HostTensor disturb(const Tensor& source, double allowance, std::size_t how, std::uint64_t seed) {
  HostTensor result(source);
  // Sizes differ from member to member, or two errors could cancel exactly.
  const auto draw = [&](std::uint64_t index) {
    std::uint64_t bits = (index + (seed << 40U) + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 31U) * 0xbf58476d1ce4e5b9U;
    const double uniform = static_cast<double>(bits >> 11U) * 0x1p-53 - 0.5;
    return uniform + std::copysign(1.0, uniform);
  };
  // A whole step of a 16-bit float, upward in every element, would swamp any sum.
  const double last_place = how == upward ? 0 : 2 * roundoff(source.dtype);
  const double sign = how == reversed ? -1 : 1;
  const double steady = std::abs(draw(source.size()));
  visit(source.dtype, [&]<class T>(T) {
    parallel_for(source.size(), 1 << 16, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        const T value = source.as<T>()[i];
        const double size = allowance + last_place * std::abs(cast<double>(value));
        const double move = size * (how == upward ? steady : sign * draw(i));
        const bool moves = std::isfinite(move) && std::abs(move) >= (is_integer<T> ? 1 : 0);
        result.as<T>()[i] = moves ? cast<T>(cast<double>(value) + move) : value;
      }
    });
  });
  return result;
}

std::optional<Offer> fastest_on_cpu(const Task& task) {
  std::optional<Offer> best;
  for (const Implementation& candidate : task.operation->implementations) {
    if (candidate.device() != DeviceKind::cpu || candidate.has(on_request)) continue;
    Offer offer = ask(candidate, task, describe_cpu());
    if (offer.accepted() && (!best || offer.support.priority > best->support.priority))
      best = std::move(offer);
  }
  return best;
}

struct ExactRun {
  Offer offer;
  HostTensor result;
  double allowance;
};

ExactRun run_exactly(const Task& task, const Offer& offer, const HostTensors& inputs) {
  const HostTensor result = run_on_host(task, offer, inputs)[0];
  return {offer, result, rounding_allowance(task, inputs, result)};
}

// Later members need every element, for which the reference may be too slow. Then the fastest
// implementation stands in, if it agrees with the reference on a sample.
ExactRun run_member(const Task& task, const HostTensors& inputs) {
  constexpr double quick_work = 2e6;
  const std::optional<Offer> reference = reference_offer(task);
  const Cost cost = cost_of(task);
  if (reference && cost.flops + cost.bytes / 4 <= quick_work)
    return run_exactly(task, *reference, inputs);
  const SpotValues spots = spot_check(task, inputs);
  if (reference && spots.indices.empty()) return run_exactly(task, *reference, inputs);

  ExactRun fast = run_exactly(task, fastest_on_cpu(task).value(), inputs);
  const Tolerance tolerance = with_final_rounding(fast.allowance, fast.result.dtype);
  if (reference && !compare(fast.result, spots.values, tolerance, spots.indices).passed())
    return run_exactly(task, *reference, inputs);
  fast.allowance *= 2;  // it may stray one way, and what it judges the other
  return fast;
}

Versions replay_member(const FusedMember& member, const std::vector<Versions>& values,
                       std::uint64_t seed) {
  const auto operands = [&](const auto& pick) {
    HostTensors tensors;
    for (const std::size_t value : member.operands) tensors.push_back(pick(values[value]));
    return tensors;
  };
  const ExactRun run =
      run_member(member.task, operands([](const Versions& any) { return any.exact; }));
  const bool inherits = std::ranges::any_of(
      member.operands, [&](std::size_t value) { return !values[value].disturbed.empty(); });
  Versions result{run.result, {}, run.allowance};
  if (!inherits && run.allowance == 0) return result;

  double drift = 0;
  for (std::size_t how = 0; how < disturbance_count; ++how) {
    const auto pick = [how](const Versions& any) { return any.under(how); };
    const HostTensor moved =
        inherits ? run_on_host(member.task, run.offer, operands(pick))[0] : run.result;
    if (inherits) drift = std::max(drift, compare(moved, run.result, {}).largest_finite_error);
    result.disturbed.push_back(disturb(moved, run.allowance, how, seed));
  }
  result.allowance += 2 * drift;
  return result;
}

/// For each value, the last member that needs it.
std::vector<std::size_t> last_readers(const Task& fused) {
  const FusedGroup& group = *fused.group;
  std::vector<std::size_t> last(fused.inputs.size() + group.members.size());
  for (std::size_t i = 0; i < group.members.size(); ++i) {
    for (const std::size_t value : group.members[i].operands) last[value] = i;
  }
  for (const std::size_t value : group.outputs) last[value] = group.members.size();
  return last;
}

/// Takes the inputs, and gives the outputs.
std::vector<Versions> replay_pass(const Task& fused, std::vector<Versions> values, Int64 pass) {
  const FusedGroup& group = *fused.group;
  const std::vector<std::size_t> last = last_readers(fused);
  for (std::size_t i = 0; i < group.members.size(); ++i) {
    values.push_back(replay_member(group.members[i], values, pass * last.size() + values.size()));
    for (const std::size_t value : group.members[i].operands) {
      if (last[value] == i) values[value] = {};
    }
  }
  std::vector<Versions> outputs;
  outputs.reserve(group.outputs.size());
  for (const std::size_t value : group.outputs) outputs.push_back(values[value]);
  return outputs;
}

}  // namespace

std::string why_no_replay(const Task& fused) {
  const std::vector<FusedMember>& members = fused.group->members;
  const std::vector<std::size_t> last = last_readers(fused);
  std::vector<double> freed(members.size() + 1);
  double held = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (!fastest_on_cpu(members[i].task)) return members[i].label + " cannot run on the CPU";
    const double bytes =
        static_cast<double>(members[i].task.outputs[0].bytes()) * (2.0 + +disturbance_count);
    held += bytes;
    if (held > static_cast<double>(describe_cpu().free_bytes) / 2)
      return "its members would need " + format_bytes(held) + " of host memory to run one by one";
    freed[last[fused.inputs.size() + i]] += bytes;
    held -= freed[i];
  }
  return {};
}

std::vector<Replayed> replay_members(const Task& fused, const HostTensors& inputs) {
  const Passes passes = fused.group->passes.value_or(Passes{});
  std::vector<Versions> entries;
  entries.reserve(inputs.size());
  for (const HostTensor& input : inputs) entries.push_back({input});
  std::vector<Replayed> outputs(fused.outputs.size());
  const std::size_t first_collected = outputs.size() - passes.collected;
  for (std::size_t i = first_collected; i < outputs.size(); ++i)
    outputs[i].value = HostTensor(fused.outputs[i]);

  for (Int64 pass = 0; pass < passes.count; ++pass) {
    const std::vector<Versions> results = replay_pass(fused, entries, pass);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const HostTensor& result = results[i].exact;
      if (i < passes.carried) entries[i] = results[i];
      if (i < first_collected) {
        outputs[i] = {result, results[i].allowance};
        continue;
      }
      std::memcpy(outputs[i].value.as<std::byte>() + pass * result.bytes(), result.data,
                  result.bytes());
      outputs[i].allowance = std::max(outputs[i].allowance, results[i].allowance);
    }
    if (!passes.counted) continue;
    entries[passes.carried] = {HostTensor(fused.inputs[passes.carried])};
    *entries[passes.carried].exact.as<Int64>() = *inputs[passes.carried].as<Int64>() + pass + 1;
  }
  return outputs;
}

}  // namespace kp::host
