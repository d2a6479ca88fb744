// Checks each load and store of a launch: its bounds, its races, and whether anything was written.
#pragma once

#include "device/emulator/fault_log.hpp"
#include "device/emulator/regions.hpp"

namespace kp::host::emulator {

/// What a shuffle from outside its mask gives: a NaN of any width, which arithmetic passes on.
inline constexpr std::uint64_t undefined_value = 0x7ffb7ffb7ffb7ffb;

class MemoryChecker {
public:
  /// `counters` may be null.
  MemoryChecker(const kp_emulator_launch_args& launch, const LibraryImage& image, Clock& clock,
                FaultLog& faults, Counters* counters);

  /// False if the access must not go ahead. The thread's own stack is the caller's business.
  bool allows(const char* address, std::size_t bytes, int kind, std::uint32_t thread,
              const void* code);

  /// A store is announced before it is made, so its value is looked at later: call this whenever
  /// the thread stops.
  void look_at_last_store() {
    if (store_) judge_store();
  }

  /// From now on, a store of undefined_value to global memory is an error, which `origin` explains.
  void watch_for_undefined(Event origin) { undefined_origin_ = std::move(origin); }

private:
  struct Attempt {
    const char* address;
    std::size_t bytes;
    int kind;
    Access access;
  };

  /// One whose value matters.
  struct Store {
    const Region* region;
    Attempt attempt;
    std::optional<Access> rival_write{};
    std::optional<Access> rival_read{};
    std::string before{};
  };

  bool is_routine_read(Region& region, const char* address, std::size_t bytes,
                       const Access& access);
  bool check(const Attempt& attempt, Region*& region);
  void record(Region& region, const Attempt& attempt);
  void judge_store();
  void add_reader(const Region& region, Cell& cell, const Access& access) const;
  bool is_settled(const Region& region, const Access& earlier, std::uint32_t thread) const;

  Site site_of(const Access& access) const {
    return {.code = image_->memory().data() + access.code};
  }
  Event event(const Access& access, std::string what) const;
  Event event(std::span<const char> memory, const std::string& name, const Attempt& attempt) const;
  void report_race(const Region& region, const Attempt& attempt, const Access& earlier, bool wrote,
                   bool is_same_value = false);
  void report_stray(const Attempt& attempt);
  void report(FaultKind kind, const char* title, const Region& region, const Attempt& attempt,
              const char* advice);

  const LibraryImage* image_;
  Clock* clock_;
  FaultLog* faults_;
  Counters* counters_;
  Regions regions_;
  std::array<Region*, 1024> likely_region_{};  ///< by code address: what it touched last
  std::optional<Store> store_;
  std::optional<Event> undefined_origin_;
};

}  // namespace kp::host::emulator
