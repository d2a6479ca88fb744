// Checks each load and store of a launch: its bounds, its races, and whether anything was written.
#pragma once

#include <kernelpipe/emulator_abi.h>

#include <cstdlib>
#include <memory>
#include <optional>

#include "device/emulator/clock.hpp"
#include "device/emulator/library_image.hpp"

namespace kp::host::emulator {

class MemoryChecker {
public:
  MemoryChecker(const kp_emulator_launch_args& launch, const LibraryImage& image, Clock& clock,
                std::span<const char> dynamic_shared);

  /// False if the access must not go ahead. The thread's own stack is the caller's business.
  bool allows(const char* address, std::size_t bytes, int kind, std::uint32_t thread,
              const void* code);

  /// The first race, or else the first other mistake. A missing barrier often shows first as a
  /// read of unwritten memory, and as the race that it is only once the writer has had its turn.
  const std::optional<Fault>& fault() const { return race_ ? race_ : other_; }

private:
  enum class Space : std::uint8_t { input, global, shared };

  /// What last happened to a few bytes. Two readers suffice: any third thread races with one.
  struct Cell {
    Access write;
    std::array<Access, 2> readers;  ///< or atomics, which likewise may overlap one another
  };

  struct Region {
    std::string name;
    std::span<const char> memory;
    Space space = Space::global;
    unsigned cell_shift = 0;  ///< a cell is as wide as the narrowest access so far
    std::unique_ptr<Cell, decltype(&std::free)> cells{nullptr, std::free};
  };

  struct Attempt {
    const char* address;
    std::size_t bytes;
    int kind;
    Access access;
  };

  bool is_routine_read(const char* address, std::size_t bytes, const Access& access);
  bool check(const Attempt& attempt);
  Region* find(const Attempt& attempt);
  bool add_shared_variable(const char* address);
  static std::span<Cell> cells_for(Region& region, const Attempt& attempt);
  void record(Region& region, const Attempt& attempt);
  void add_reader(const Region& region, Cell& cell, const Access& access) const;
  bool is_settled(const Region& region, const Access& earlier, std::uint32_t thread) const;

  Deed deed(const Access& access, std::string what) const;
  Deed deed(const Region& region, const Attempt& attempt) const;
  void report_race(const Region& region, const Attempt& attempt, const Access& earlier, bool wrote);
  void report_stray(const Attempt& attempt);
  void report(std::string title, Deed deed, std::string advice = {});

  const LibraryImage* image_;
  Clock* clock_;
  std::span<const char> arguments_;
  std::vector<Region> regions_;
  std::array<std::uint16_t, 256> likely_region_{};  ///< by code address: what it touched last
  std::optional<Fault> race_;
  std::optional<Fault> other_;
};

}  // namespace kp::host::emulator
