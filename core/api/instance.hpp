// A program's memory, kernels and graphs on one stream. It serves one call at a time.
#pragma once

#include "api/arrays.hpp"
#include "api/interruption.hpp"
#include "api/program.hpp"
#include "device/jit.hpp"
#include "execute/executor.hpp"

namespace kp::host {

struct Invocation {
  const DLTensor* arguments = nullptr;
  /// Dense. One that `while` collects comes with room for every pass, and gets its true length.
  DLTensor* results = nullptr;
  void* stream = nullptr;
  Interruption interruption{};
  std::function<void(const std::string& name, const Tensor&)>
      print{};  ///< for `save`, from another thread
};

class Instance {
public:
  explicit Instance(std::shared_ptr<const Program> program);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  /// Gives the checks that failed. After an exception other than Interrupted it is of no more use,
  /// nor after any run that saves.
  std::vector<Error> run(Invocation& call, bool is_captured);

  const Program& program() const { return *program_; }
  /// Of its device's memory.
  double share() const;

private:
  ExecutorOptions options();
  void* place(const DLTensor& array, ValueId value);
  void lend(const Invocation& call, bool is_captured);
  void checkpoint();
  void enqueue_and_wait();
  std::vector<Error> conclude();
  void deliver(const Invocation& call);

  std::shared_ptr<const Program> program_;
  const Plan& plan_;
  std::unique_ptr<Device> device_;
  Porter porter_;
  PrivateKernels kernels_;
  std::map<ValueId, Memory> staging_;  // for arrays that cannot be used where they lie
  Memory stop_memory_;
  std::atomic_ref<bool> stop_;
  Invocation* call_ = nullptr;
  std::thread::id caller_;
  std::optional<Executor> executor_;
  Pointers home_;
};

}  // namespace kp::host
