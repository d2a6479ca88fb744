#include "measure/stopwatch.hpp"

#include <algorithm>
#include <deque>

namespace kp::host {
namespace {

constexpr std::size_t longest_batch = 8;
constexpr double batch_milliseconds = 40;
constexpr int most_samples = 9;
constexpr double patience_milliseconds = 400;  // for each contender

// A CPU reports the cache of one core.
std::size_t sweep_bytes(const DeviceInfo& device) {
  return 2 * device.l2_bytes * (device.kind == DeviceKind::cuda ? 1 : device.multiprocessors);
}

struct Entrant {
  Work announce;
  Work batch{};
  std::size_t runs = 1;
  int wanted = 0;
  std::vector<double> samples{};
  std::vector<std::pair<Mark, Mark>> marks{};
};

double time_once(Device& device, const Contender& contender) {
  contender.announce();
  const Mark start = device.mark();
  contender.run(0);
  return device.milliseconds(start, device.mark());
}

Entrant warm_up(Device& device, const Contender& contender, std::size_t copies) {
  const double cold = time_once(device, contender);
  // So long a run dwarfs any first-time cost, and is its own sample.
  if (cold > 5 * patience_milliseconds) return {.announce = contender.announce, .samples = {cold}};
  const double estimate = std::max(time_once(device, contender), 1e-4);

  Entrant entrant{contender.announce};
  entrant.runs =
      static_cast<std::size_t>(std::clamp<double>(batch_milliseconds / estimate, 1, longest_batch));
  const double affordable = patience_milliseconds / (estimate * static_cast<double>(entrant.runs));
  entrant.wanted = static_cast<int>(std::clamp<double>(affordable, 3, most_samples));
  entrant.batch = [&contender, runs = entrant.runs, copies] {
    for (std::size_t run = 0; run < runs; ++run) contender.run(run % copies);
  };
  if (entrant.runs > 1) {
    if (contender.capturable && device.graphs() != nullptr)
      entrant.batch = device.graphs()->record(entrant.batch);
    entrant.batch();
    device.synchronize();
  }
  return entrant;
}

// The host stays a few batches ahead, so that a GPU never rests.
double sustain(Device& device, const Entrant& entrant, double seconds) {
  constexpr std::size_t lead = 4;
  const Mark start = device.mark();
  std::deque<Mark> queued;
  double elapsed = 0;
  const auto finish_a_batch = [&] {
    entrant.announce();
    while (queued.size() < lead) {
      entrant.batch();
      queued.push_back(device.mark());
      entrant.announce();
    }
    device.wait_for(queued.front());
    elapsed = device.milliseconds(start, queued.front());
    queued.pop_front();
  };
  while (elapsed < 500 * seconds) finish_a_batch();
  const double heated = elapsed;
  std::size_t runs = 0;
  for (; runs == 0 || elapsed < 1000 * seconds; runs += entrant.runs) finish_a_batch();
  for (const Mark& mark : queued) {
    entrant.announce();
    device.wait_for(mark);
  }
  return (elapsed - heated) / static_cast<double>(runs);
}

Timing summarise(std::vector<double> samples) {
  std::ranges::sort(samples);
  const std::size_t outliers = samples.size() / 5;
  const double median = std::max(samples[samples.size() / 2], 1e-9);
  return {median, (samples[samples.size() - 1 - outliers] - samples[outliers]) / median,
          static_cast<int>(samples.size())};
}

}  // namespace

std::size_t copies_for(std::size_t working_set_bytes, const DeviceInfo& device) {
  const bool outgrows_cache = working_set_bytes >= 2 * sweep_bytes(device);
  return outgrows_cache || device.kind == DeviceKind::emulator ? 1 : longest_batch;
}

std::vector<Timing> time_contenders(Device& device, const std::vector<Contender>& contenders,
                                    std::size_t copies, double sustain_seconds) {
  const std::size_t swept = copies > 1 ? sweep_bytes(device.info()) : 0;
  const Memory scratch = device.allocate(swept);
  device.fill(scratch.get(), 0, swept);
  std::vector<Entrant> entrants;
  entrants.reserve(contenders.size());
  for (const Contender& contender : contenders)
    entrants.push_back(warm_up(device, contender, copies));

  // Nothing waits until all is enqueued, so a GPU never rests between samples.
  for (int round = 0; round < most_samples; ++round) {
    for (Entrant& entrant : entrants) {
      if (round >= entrant.wanted) continue;
      entrant.announce();
      if (swept > 0) device.sweep_cache(scratch.get(), swept);
      const Mark start = device.mark();
      entrant.batch();
      entrant.marks.emplace_back(start, device.mark());
    }
  }
  for (std::size_t round = 0; round < most_samples; ++round) {
    for (const Entrant& entrant : entrants) {
      if (round >= entrant.marks.size()) continue;
      entrant.announce();
      device.wait_for(entrant.marks[round].second);
    }
  }
  device.synchronize();
  std::vector<Timing> timings;
  for (Entrant& entrant : entrants) {
    for (const auto& [start, end] : entrant.marks) {
      entrant.samples.push_back(device.milliseconds(start, end) /
                                static_cast<double>(entrant.runs));
    }
    Timing& timing = timings.emplace_back(summarise(entrant.samples));
    if (sustain_seconds == 0) continue;
    // A run too long to repeat has sustained itself.
    timing.sustained_milliseconds =
        entrant.batch ? sustain(device, entrant, sustain_seconds) : timing.milliseconds;
  }
  return timings;
}

}  // namespace kp::host
