#include "measure/contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "device/jit.hpp"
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

std::string stage_of(const Task& task, const Offer& offer) {
  return fmt::format("{} on {}: {}", offer.label(), to_string(offer.implementation->device()),
                     signature(task));
}

// The host holds the tensors too, and the reference's outputs for both sets of data.
std::string why_it_cannot_fit(const Task& task, const DeviceInfo& device) {
  std::size_t on_host = tensor_bytes(task);
  if (task.group || !Oracle::is_slow_for(task)) {
    for (const TensorType& type : task.outputs) on_host += 2 * type.bytes();
  }
  for (const auto& [bytes, where] :
       {std::pair{tensor_bytes(task), device}, {on_host, describe_cpu()}}) {
    if (bytes <= where.free_bytes) continue;
    return fmt::format("alone it would need {} of memory, and {} has {} free",
                       format_bytes(static_cast<double>(bytes)), where.name,
                       format_bytes(static_cast<double>(where.free_bytes)));
  }
  return {};
}

std::vector<Offer> gather_offers(const Task& task, const DeviceInfo& device,
                                 const ContestOptions& options, const Offer& pinned,
                                 std::vector<Absence>& absent) {
  constexpr std::size_t quick_bytes = std::size_t{16} << 20U;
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
      const auto& casualties = options.watchdog.casualties;
      if (const auto fate = casualties.find(stage_of(task, offer)); fate != casualties.end()) {
        absent.push_back({offer.label(), "it " + fate->second, true});
      } else if (offer.accepted()) {
        offers.push_back(std::move(offer));
      } else {
        absent.push_back({offer.label(), offer.refusal});
      }
    }
  }
  return offers;
}

class Referee {
public:
  Referee(const Task& task, const ContestOptions& options, Contest& contest)
      : task_(task),
        watchdog_(options.watchdog),
        sustain_seconds_(options.sustain_seconds),
        contest_(contest),
        reference_stage_("the reference: " + signature(task)) {
    const auto fate = watchdog_.casualties.find(reference_stage_);
    if (fate == watchdog_.casualties.end()) {
      contest.unchecked = Oracle::why_none_for(task);
    } else {
      contest.unchecked = "the reference " + fate->second;
      contest.absent.push_back({"the check", contest.unchecked, true});
    }
  }

  /// The candidates of one device.
  void run_heat(Device& device, const std::vector<Offer>& offers) {
    if (offers.empty()) return;
    watchdog_.begin({}, false);
    const std::size_t workspace =
        std::ranges::max(offers, {}, &Offer::workspace_bytes).workspace_bytes;
    const std::size_t each = tensor_bytes(task_) + workspace;
    const std::size_t room = device.info().free_bytes / 3 / std::max<std::size_t>(each, 1);
    const std::size_t copies =
        std::clamp<std::size_t>(room, 1, copies_for(tensor_bytes(task_), device.info()));
    std::deque<Workbench> benches;
    while (benches.size() < copies) benches.emplace_back(task_, device, workspace);

    std::vector<Runner> runners(offers.size());
    prepare_side_by_side(offers.size(), [&](std::size_t i) {
      runners[i] = {{offers[i]}, stage_of(task_, offers[i])};
      watchdog_.begin(runners[i].stage, false);
      runners[i].step = std::make_unique<PreparedStep>(task_, offers[i], device.info());
    });
    std::erase_if(runners, [&](const Runner& runner) { return drops_out(runner, benches[0]); });
    check(runners, benches[0], 0, "");
    time(runners, device, benches);
    for (Runner& runner : runners) {
      if (device.graphs() == nullptr || !runner.placing.offer.implementation->has(capturable))
        continue;
      runner.placing.kernels =
          device.graphs()->kernels_of([&] { benches[0].launch(*runner.step); });
    }

    // A kernel may keep what it saw: data, if the addresses stay, or the addresses themselves.
    watchdog_.begin({}, false);
    benches[0].refill(second_seed);
    check(runners, benches[0], 1, "launched again on other data, ");
    if (room > 0 && contest_.unchecked.empty()) {
      watchdog_.begin({}, false);
      benches[0].refill(1);
      Workbench elsewhere(task_, device, workspace, second_seed);
      check(runners, elsewhere, 1, "launched again at other addresses, ");
    }
    watchdog_.begin({}, false);
    for (Runner& runner : runners) contest_.placings.push_back(std::move(runner.placing));
  }

private:
  static constexpr std::uint64_t second_seed = 2;

  struct Runner {
    Placing placing{};
    std::string stage{};
    std::unique_ptr<PreparedStep> step{};
  };

  // One that runs only on request is work in progress, whose failure must not end the race.
  bool drops_out(const Runner& runner, Workbench& bench) {
    if (!runner.placing.offer.implementation->has(on_request)) return false;
    watchdog_.begin(runner.stage, false);
    try {
      bench.launch(*runner.step);
      return false;
    } catch (const Error& error) {
      contest_.absent.push_back({runner.placing.offer.label(), error.what(), true});
      return true;
    }
  }

  // Test data is the same on every device, so one oracle for each set of data serves all heats.
  void check(std::vector<Runner>& runners, Workbench& bench, std::size_t data, const char* when) {
    if (!contest_.unchecked.empty()) return;
    std::optional<Oracle>& oracle = oracles_.at(data);
    watchdog_.begin(reference_stage_, false);
    if (!oracle) oracle.emplace(task_, bench.view_inputs());
    contest_.sampled = oracle->is_sampled();
    for (Runner& runner : runners) {
      if (runner.placing.is_wrong()) continue;
      watchdog_.begin(runner.stage, true);
      bench.poison();
      bench.launch(*runner.step);
      const HostTensors outputs = bench.view_outputs();
      watchdog_.begin({}, false);
      Comparison now = oracle->judge(outputs);
      now.first_wrong.insert(0, when);
      std::optional<Comparison>& worst = runner.placing.check;
      const bool inconclusive = now.inconclusive && (!worst || worst->inconclusive);
      if (!worst || !now.passed() || now.relative_error() > worst->relative_error()) worst = now;
      worst->inconclusive = inconclusive;
    }
  }

  void time(std::vector<Runner>& runners, Device& device, std::deque<Workbench>& benches) const {
    std::vector<Contender> contenders;
    contenders.reserve(runners.size());
    for (const Runner& runner : runners) {
      contenders.push_back({[&](std::size_t copy) { benches[copy].launch(*runner.step); },
                            runner.placing.offer.implementation->has(capturable),
                            [&] { watchdog_.begin(runner.stage, true); }});
    }
    const std::vector<Timing> timings =
        time_contenders(device, contenders, benches.size(), sustain_seconds_);
    for (std::size_t i = 0; i < timings.size(); ++i) runners[i].placing.timing = timings[i];
  }

  const Task& task_;
  const Watchdog& watchdog_;
  double sustain_seconds_;
  Contest& contest_;
  std::string reference_stage_;
  std::array<std::optional<Oracle>, 2> oracles_;
};

}  // namespace

Contest hold_contest(const Task& task, Device& device, const ContestOptions& options,
                     const Offer& pinned) {
  options.watchdog.begin({}, false);
  Contest contest{.skipped = why_it_cannot_fit(task, device.info())};
  if (!contest.skipped.empty()) return contest;
  std::vector<Offer> native;
  std::vector<Offer> on_cpu;
  for (Offer& offer : gather_offers(task, device.info(), options, pinned, contest.absent)) {
    (offer.implementation->device() == device.info().kind ? native : on_cpu)
        .push_back(std::move(offer));
  }
  Referee referee(task, options, contest);
  referee.run_heat(device, native);
  referee.run_heat(*open_cpu(), on_cpu);
  std::ranges::stable_sort(contest.placings, {},
                           [](auto& placing) { return placing.timing.milliseconds; });
  return contest;
}

}  // namespace kp::host
