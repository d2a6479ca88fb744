#include "measure/contest.hpp"

#include <algorithm>

#include "execute/workbench.hpp"
#include "verify/oracle.hpp"

namespace kp::host {
namespace {

std::size_t tensor_bytes(const Task& task) {
  std::size_t bytes = 0;
  for (const TensorType& type : task.inputs) bytes += type.bytes();
  for (const TensorType& type : task.outputs) bytes += type.bytes();
  return bytes;
}

std::vector<Offer> gather_offers(const Task& task, const DeviceInfo& device,
                                 const ContestOptions& options, const Offer& pinned,
                                 std::vector<Absence>& absent) {
  constexpr std::size_t quick_bytes = std::size_t{64} << 20U;
  const bool is_quick = !Oracle::is_slow_for(task) && tensor_bytes(task) <= quick_bytes;
  std::vector<Offer> offers;
  for (const Implementation& candidate : task.operation->implementations) {
    const bool native = candidate.device() == device.kind;
    const bool named = std::ranges::count(options.impls, candidate.name) > 0;
    if (!options.impls.empty() && !named) continue;
    if (!native && (candidate.device() != DeviceKind::cpu || options.this_device_only)) continue;
    if ((!native || candidate.name == "reference") && !named && !is_quick) {
      absent.push_back({candidate.name, "slow at this size; name it with --impl to time it"});
      continue;
    }
    std::vector<std::string> configs{""};
    for (const std::string& config : candidate.configs()) {
      const bool is_pinned = pinned.implementation == &candidate && pinned.config == config;
      if (options.every_config || is_pinned) configs.push_back(config);
    }
    for (const std::string& config : configs) {
      Offer offer = ask(candidate, task, device, config);
      if (native && tensor_bytes(task) + offer.workspace_bytes > device.free_bytes) {
        offer.refusal = "its workspace does not fit in memory";
      }
      if (offer.accepted()) {
        offers.push_back(std::move(offer));
      } else {
        absent.push_back({offer.label(), offer.refusal});
      }
    }
  }
  return offers;
}

// Test data is the same on every device, so one oracle serves all heats.
void run_heat(const Task& task, Device& device, const std::vector<Offer>& offers,
              std::optional<Oracle>& oracle, Contest& contest) {
  if (offers.empty()) return;
  const std::size_t workspace =
      std::ranges::max(offers, {}, &Offer::workspace_bytes).workspace_bytes;
  const std::size_t copies = copies_for(tensor_bytes(task), device.info());
  std::deque<Workbench> benches;
  while (benches.size() < copies) benches.emplace_back(task, device, workspace);
  if (!oracle && Oracle::exists_for(task)) oracle.emplace(task, benches[0].inputs());

  const std::size_t first = contest.placings.size();
  std::deque<PreparedStep> steps;
  std::vector<Contender> contenders;
  for (const Offer& offer : offers) {
    PreparedStep& step = steps.emplace_back(task, offer, device.info());
    Placing& placing = contest.placings.emplace_back(Placing{offer});
    if (oracle) {
      benches[0].poison();
      benches[0].launch(step);
      placing.check = oracle->judge(benches[0].outputs());
    }
    contenders.push_back({[&benches, &step](std::size_t copy) { benches[copy].launch(step); },
                          offer.implementation->has(capturable)});
  }
  const std::vector<Timing> timings = time_contenders(device, contenders, copies);
  for (std::size_t i = 0; i < timings.size(); ++i) contest.placings[first + i].timing = timings[i];
}

}  // namespace

Contest hold_contest(const Task& task, Device& device, const ContestOptions& options,
                     const Offer& pinned) {
  Contest contest;
  std::vector<Offer> native;
  std::vector<Offer> on_cpu;
  for (Offer& offer : gather_offers(task, device.info(), options, pinned, contest.absent)) {
    (offer.implementation->device() == device.info().kind ? native : on_cpu)
        .push_back(std::move(offer));
  }
  std::optional<Oracle> oracle;
  run_heat(task, device, native, oracle, contest);
  run_heat(task, *open_cpu(), on_cpu, oracle, contest);
  contest.sampled = oracle && oracle->is_sampled();
  std::ranges::stable_sort(contest.placings, {},
                           [](auto& placing) { return placing.timing.milliseconds; });
  return contest;
}

}  // namespace kp::host
