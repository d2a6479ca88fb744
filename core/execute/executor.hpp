// Runs a Plan on a Device. Tensors stay on the device from the load to the fetch.
#pragma once

#include "execute/frame_writer.hpp"
#include "execute/loop_runner.hpp"
#include "execute/prepared_step.hpp"
#include "ranks/combiner.hpp"
#include "ranks/courier.hpp"
#include "ranks/shared_saver.hpp"

namespace kp::host {

/// Wraps one launch of a step; it must call `launch`.
using StepWatcher = std::function<void(const Compute&, const Pointers& inputs,
                                       const Pointers& outputs, const Work& launch)>;

struct ExecutorOptions {
  Supervision supervision{};  ///< its progress is that of the outermost loops
  /// With a watcher, loops run from the host, so that it sees every pass.
  StepWatcher watcher{};
  std::optional<Saving> saving{};  ///< with none, `save` does nothing
  Team* team = nullptr;            ///< for the plan of one rank among several
  Notes notes = ignore_note;
};

class Executor {
public:
  /// Allocates, compiles and records. The plan and the device must outlive it.
  Executor(const Plan& plan, Device& device, ExecutorOptions options = {});
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  void load_inputs() { storage_.load_inputs(); }
  Storage& storage() { return storage_; }
  /// Forgets what became of the loops in earlier runs.
  void reset_loops();
  void enqueue(const Action& action);
  void enqueue_all();

  // These wait for the device.
  LoopState loop_state(std::size_t loop) { return loops_.at(loop).state(); }
  /// Rejects a value that was read though nothing had written it.
  void check_requirements();
  /// Waits for the disk too. Gives the number of frames in each series.
  std::map<std::filesystem::path, Int64> finish_saving();
  TensorType type_of(const std::string& result);
  /// On the CPU this is a view, valid while the executor lives.
  HostTensor fetch(const std::string& result);

private:
  struct Step {
    std::string label;
    std::unique_ptr<PreparedStep> prepared;
  };

  struct Requirement {
    Memory flags;  ///< pointers into the loops' states
    Memory unmet;
  };

  void add_requirement(const Require& require);
  void add_loops(const Block& block, bool outermost);
  void perform(const Compute& step);
  void perform(const Copy& copy);
  void perform(const Append& append);
  void perform(const Save& save);
  void perform(const Require& require);
  void perform(const Transfer& transfer) { courier_->perform(transfer); }
  void perform(const Combine& combine) { combiner_->perform(combine); }
  void perform(const Loop& loop);

  const Plan& plan_;
  Device& device_;
  ExecutorOptions options_;
  Storage storage_;
  std::map<const Compute*, Step> steps_;
  std::map<std::size_t, LoopRunner> loops_;
  std::map<const Require*, Requirement> requirements_;
  std::optional<Courier> courier_;
  std::optional<Combiner> combiner_;
  std::optional<SharedSaver> shared_saver_;
  std::optional<FrameWriter> writer_;  // last, since it waits for work that uses the others
};

}  // namespace kp::host
