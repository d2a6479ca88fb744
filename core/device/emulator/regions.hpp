// The memory that a launch may use. Each piece joins when it is first touched.
#pragma once

#include <cstdlib>
#include <deque>
#include <memory>

#include "device/emulator/clock.hpp"
#include "device/emulator/session.hpp"

namespace kp::host::emulator {

/// What last happened to a few bytes. Two readers suffice: any third thread races with one.
struct Cell {
  Access write;
  std::array<Access, 2> readers;  ///< or atomics, which likewise may overlap one another
};

struct Region {
  enum class Kind : std::uint8_t {
    input,
    global,
    shared,
    unchecked,  ///< arguments, constants and the like
    of_host,    ///< a variable whose address the host passed
  };

  std::string given_name;
  std::span<const char> memory;
  Kind kind = Kind::global;
  const Allocation* allocation = nullptr;
  unsigned cell_shift = 0;  ///< a cell is as wide as the narrowest access so far
  std::unique_ptr<Cell, decltype(&std::free)> cells{nullptr, std::free};

  std::string name() const { return allocation != nullptr ? allocation->name() : given_name; }
  std::span<Cell> cells_for(const void* address, std::size_t bytes);
};

class Regions {
public:
  Regions(const kp_emulator_launch_args& launch, const LibraryImage& image);

  /// Null if no region holds all of it.
  Region* find(const void* address, std::size_t bytes);
  /// For an access that find() has not placed. Null if none is near.
  const Region* nearest(const void* address) const;
  /// True if a stray access there falls in a gap, and harms nothing.
  bool is_harmless(const void* address, std::size_t bytes) const;

private:
  bool is_by_dynamic_shared(const void* address, std::size_t bytes) const;
  bool is_in_image(const void* address, std::size_t bytes) const;
  bool add_shared_variable(const void* address);
  bool add_variable(const void* address);

  const LibraryImage* image_;
  std::span<const char> arguments_;
  std::span<const char> dynamic_shared_;
  std::deque<Region> regions_;
  Region literals_{
      {}, {}, Region::Kind::unchecked};  // and all else of the library that has no name
  std::map<const Allocation*, Region> allocations_;
};

}  // namespace kp::host::emulator
