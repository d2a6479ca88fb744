// Finds and records the fastest correct candidate for each step.
#pragma once

#include "measure/contest.hpp"
#include "plan/planner.hpp"

namespace kp::host {

struct TunedStep {
  std::string op{};
  std::string label{};
  Task task{};
  std::vector<std::size_t> step_numbers{};
  Contest contest{};
  std::optional<Offer> winner{};  ///< none if no candidate could be checked and found right
  unsigned needed_flags = 0;      ///< of the winner, for its loop's sake
  bool is_fused = false;
  bool is_named = false;  ///< the file chose its implementation, so it only gets a record
  bool recorded = false;
};

/// Works on random copies of the real shapes, never on the pipeline's data. `only` narrows the
/// candidates of each operation that has an implementation of that name.
std::vector<TunedStep> tune(const Plan& plan, Device& device, const std::string& only,
                            const Watchdog& watchdog, const StepProgress& progress);

/// Warns if a winner could not be recorded.
void note_unrecorded(const std::vector<TunedStep>& steps, const Notes& notes);

/// The pipeline's YAML with `impl` and `config` spelled out in each `auto` step that is not
/// fused, with the given params as its defaults, and with paths that hold from `new_folder`.
/// `pipeline` is expanded, and the files that it uses are copied in under `define`.
Node pin_choices(const Node& document, const Pipeline& pipeline,
                 const std::vector<TunedStep>& steps, const std::vector<std::string>& settings,
                 const std::filesystem::path& new_folder);

}  // namespace kp::host
