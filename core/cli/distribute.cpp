#include "cli/distribute.hpp"

#include <fmt/format.h>

#include <limits>
#include <thread>

#include "base/text.hpp"
#include "base/threads.hpp"
#include "cli/print.hpp"
#include "cli/signals.hpp"
#include "ranks/shared_files.hpp"

namespace kp::host {
namespace {

// True if the machine has too few for each rank to have its own.
bool take_a_gpu(SharedFlags& flags, const Ranks& on_machine) {
  const std::string asked = lowercase(flags.device);
  if (asked != "auto" && asked != "cuda") return false;
  int gpus = 0;
  while (!why_no_gpu(gpus)) ++gpus;
  if (gpus > 0) flags.device = fmt::format("cuda:{}", on_machine.own % gpus);
  return gpus > 0 && gpus < on_machine.count;
}

// OpenMP reads this when the first plugin loads. mpirun may have bound the rank to fewer cores.
void take_some_cores(const Ranks& on_machine) {
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / on_machine.count;
  setenv("OMP_NUM_THREADS", std::to_string(std::clamp(share, 1, thread_count())).c_str(), 0);
}

}  // namespace

std::vector<Flag> DistributeFlags::with_distribution_flags(std::vector<Flag> own) {
  own.push_back({"--split-from", &split_from,
                 "With --distribute, split tensors of this size or more", "BYTES"});
  own.push_back({"--ghost-rows", &ghost_rows,
                 "With --distribute, how deep a loop's exchange may be", "ROWS"});
  return own;
}

Distribution DistributeFlags::distribution(const Ranks& ranks, bool shares_gpus) const {
  constexpr Int64 any = std::numeric_limits<Int64>::max();
  Distribution made{.ranks = ranks, .shares_gpus = shares_gpus};
  if (!split_from.empty()) made.split_from = parse_count(split_from, "--split-from", 0, any);
  if (!ghost_rows.empty()) made.ghost_rows = parse_count(ghost_rows, "--ghost-rows", 1, any);
  return made;
}

Exit as_one_of_a_team(SharedFlags& flags, const std::function<Exit(Team&)>& command) {
  Team team;
  handle_signals_as_rank(team.name(), team.ranks());
  if (!team.is_first()) silence_notes();
  take_some_cores(team.ranks_on_machine());
  team.agree_on_gpus(take_a_gpu(flags, team.ranks_on_machine()));

  bool is_alone = false;
  const Exit exit = reporting_errors(flags.json, [&] {
    try {
      return command(team);
    } catch (const TeamStopped& stopped) {
      if (stopped.error) throw Error(*stopped.error);
      return Exit::done;
    } catch (...) {
      is_alone = true;
      throw team.blamed(caught_error());
    }
  });
  std::fflush(nullptr);
  if (is_alone) team.abort(exit);
  team.finish();
  return exit;
}

void require_same_inputs(const Plan& plan, Team& team) {
  std::string own;
  for (const PlannedInput& input : plan.inputs)
    own += to_string(plan.values[input.value].whole_type());
  const bool is_same = team.broadcast(own) == own;
  team.together([&] {
    if (!is_same)
      reject(plan.pipeline.where,
             "its inputs have other shapes or dtypes than those of the first rank",
             "every rank must see the same files");
  });
}

void add_output_files(const Plan& plan, RunReport& report, OutputFiles& files, Team& team) {
  const auto split_of = [&](const std::string& name) {
    return plan.values[plan.results.at(name).value].split;
  };
  for (const auto& [path, members] : output_files(plan)) {
    std::vector<SharedTensor> tensors;
    for (const NamedTensor& member : members) {
      tensors.push_back({member, split_of(member.name)});
      tensors.back().own.tensor = report.results.at(member.name);
    }
    add_shared_file(team, files, path, tensors);
  }
  for (auto& [name, tensor] : report.results) {
    const std::optional<Split> split = split_of(name);
    const auto is_printed = [&, wanted = name](const Output& any) {
      return any.name.text == wanted && !any.path;
    };
    if (!split) continue;
    if (std::ranges::any_of(plan.pipeline.outputs, is_printed)) {
      tensor = gather_on_first(team, tensor, *split);
    } else {
      static_cast<Tensor&>(tensor) = {split->whole(tensor)};  // for its type alone
    }
  }
}

}  // namespace kp::host
