// Runs the blocks of one launch in turn, and each block's threads from barrier to barrier.
#pragma once

#include "device/emulator/fiber.hpp"
#include "device/emulator/memory_checker.hpp"

namespace kp::host::emulator {

class Scheduler {
public:
  Scheduler(const kp_emulator_launch_args& launch, const LibraryImage& image);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// Reports each fault to the session, and goes on where it can. Gives the one that ended the
  /// launch.
  std::optional<FaultKind> run();

  /// The scheduler whose kernel is running. What follows is for that kernel's threads to call.
  static Scheduler& current() { return *current_; }

  void access(const void* address, std::size_t bytes, int kind, const void* code);
  int barrier(int predicate, const Site& site);
  std::uint64_t meet_warp(int kind, std::uint32_t mask, std::uint64_t value,
                          std::uint32_t source_lane, const Site& site);
  void fence() { clock_.fence(); }
  void block_fence() { clock_.block_fence(); }
  void* dynamic_shared() const { return launch_->dynamic_shared; }
  /// For what the kernel's own checks find. It returns only if the thread can go on.
  void on_fault(const std::string& title, const char* what, const Site& site);

private:
  enum class State : std::uint8_t { ready, at_barrier, at_warp, finished };

  struct Thread {
    State state = State::ready;
    kp_dim3 index{};
    Site site{};
    int warp_kind = 0;
    std::uint32_t mask = 0;
    std::uint32_t source_lane = 0;
    std::uint64_t brings = 0;
    std::uint64_t receives = 0;
  };

  static void run_thread();
  void wait(State state);
  void stop(FaultKind kind);
  void run_block();
  void run_warp(std::uint32_t first);
  bool release_warps();
  bool release_warp(std::uint32_t first, const Thread& caller);
  void release_active_lanes(std::span<Thread> warp, Site site);
  std::uint64_t shuffled(std::uint32_t first, std::uint32_t lane, std::uint32_t present);
  bool release_barrier();
  std::span<Thread> warp_from(std::uint32_t first);
  Event whereabouts(std::uint32_t thread) const;
  void report(FaultKind kind, const char* title, std::uint32_t thread, std::uint32_t other,
              const char* advice = "");

  static inline Scheduler* current_ = nullptr;  // the session has one launch at a time
  const kp_emulator_launch_args* launch_;
  std::vector<Thread> threads_;
  Clock clock_;
  FaultLog faults_;
  Counters counters_;
  MemoryChecker memory_;
  std::uint64_t block_ = 0;
  std::uint32_t running_ = 0;
  Fiber* fiber_ = nullptr;
  bool has_yielded_ = false;
  std::uint32_t accesses_this_turn_ = 0;
  std::optional<FaultKind> stopped_by_;
};

}  // namespace kp::host::emulator
