// Concrete problems, drawn from the samples that an operation declares.
#pragma once

#include "registry/task.hpp"
#include "verify/compare.hpp"

namespace kp::host::conformance {

/// One sample in one dtype.
struct Family {
  const Operation* operation = nullptr;
  const kp_sample* sample = nullptr;
  DType dtype = DType::float32;
  bool is_first_dtype = false;
  Node shapes{};
  Node parameters{};
  std::vector<std::string> size_names{};
  std::size_t most_sizes_in_a_shape = 0;
};

/// Rejects a sample that does not parse.
std::vector<Family> families_of(const Operation& operation);

struct Case {
  const Family* family = nullptr;
  std::vector<Int64> sizes{};
  std::uint64_t seed = 0;
  bool emulated = true;  ///< the emulator is slow, and gets only some
  bool tiled = false;    ///< from draw_tiled_cases, and so allowed to be larger

  bool operator==(const Case&) const = default;
  double volume() const;

  /// Rejects sizes that the operation refuses.
  Task task() const;
  /// Round 0 is the data of pipeline().
  std::vector<HostTensor> inputs(const Task& task, std::uint64_t round) const;
  /// Runs the implementation beside the reference. Uses no plugin code, so it is safe after a
  /// crash.
  std::string pipeline(const Offer& offer, const std::string& tolerance) const;
  /// Cases with one size less, the boldest cuts first.
  std::vector<Case> smaller() const;
};

/// Empty, tiny, odd, lopsided and round sizes, from small to large.
std::vector<Case> draw_cases(const Family& family, std::uint64_t seed);

/// For an implementation that takes only whole tiles: each size a multiple of `tile`.
std::vector<Case> draw_tiled_cases(const Family& family, Int64 tile, std::uint64_t seed);

/// Stands for an operation's fusion description, which is checked as one more implementation.
const Implementation& description_subject();

}  // namespace kp::host::conformance
