// Runs the blocks of one launch in turn, and each block's threads from barrier to barrier.
#pragma once

#include "base/host_tensor.hpp"
#include "device/emulator/fiber.hpp"
#include "device/emulator/memory_checker.hpp"

namespace kp::host::emulator {

class Scheduler {
public:
  Scheduler(const kp_emulator_launch_args& launch, const LibraryImage& image);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// Stops at the first fault.
  std::optional<Fault> run();

  /// The scheduler whose kernel is running. What follows is for that kernel's threads to call.
  static Scheduler& current() { return *current_; }

  void access(const void* address, std::size_t bytes, int kind, const void* code);
  int barrier(int predicate, const Site& site);
  std::uint64_t meet_warp(int kind, std::uint32_t mask, std::uint64_t value,
                          std::uint32_t source_lane, const Site& site);
  void fence() { clock_.fence(); }
  void* dynamic_shared() const { return dynamic_shared_.get(); }
  /// Ends the launch; the calling thread is never resumed.
  void abandon(std::string title, std::string deed, const Site& site);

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
  void run_block();
  bool release_warps();
  bool release_warp(std::uint32_t first, const Thread& caller);
  bool release_barrier();
  Deed whereabouts(std::uint32_t thread) const;

  static inline Scheduler* current_ = nullptr;  // plugins are called from one thread at a time
  const kp_emulator_launch_args* launch_;
  std::vector<Thread> threads_;
  Memory dynamic_shared_;
  Clock clock_;
  MemoryChecker memory_;
  std::uint64_t block_ = 0;
  std::uint32_t running_ = 0;
  Fiber* fiber_ = nullptr;
  std::optional<Fault> fault_;
};

/// The coordinates of the `index`-th block or thread.
kp_dim3 unflatten(std::uint64_t index, const kp_dim3& size);
inline std::uint64_t volume(const kp_dim3& size) { return std::uint64_t{size.x} * size.y * size.z; }

}  // namespace kp::host::emulator
