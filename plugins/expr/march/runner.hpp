// Runs all the passes of a chain, trip by trip, on any device.
#pragma once

#include <memory>
#include <span>

#include "../operations.hpp"
#include "chain.hpp"

namespace expr::march {

/// Makes one trip. `tensors` are the chain's inputs, then the targets of its stores; an output that
/// only the last trip writes is null until then.
using TripLauncher =
    std::function<void(const kp::Call&, std::span<void*> tensors, Int64 passes_done)>;

/// One way to run a chain.
struct Method {
  std::string config{};  ///< its name, for `tune`
  double seconds = 0;    ///< of all the passes
  Int64 depth = 1;       ///< of the deepest trip
  std::size_t scratch_bytes = 0;
  std::uint64_t overwritable_inputs = 0;  ///< by the first output, a bit each
  /// For `depth`, or one less. The chain outlives the launcher.
  std::function<TripLauncher(const Chain&, Int64 depth, const kp_device&)> prepare{};
};

/// What a kind of device offers.
struct Marcher {
  kp::ImplementationSpec spec;  ///< without an operation or callbacks
  /// Refuses a chain that it has no way to run.
  std::vector<Method> (*methods)(const Chain&, const kp_device&);
};

/// Those that were built into the plugin.
inline std::vector<Marcher>& marchers() {
  static std::vector<Marcher> list;
  return list;
}

/// At namespace scope, adds to them.
struct Registration {
  explicit Registration(Marcher marcher) noexcept { marchers().push_back(std::move(marcher)); }
};

/// Trips go from the carried tensors to a spare copy and back, so a loop takes an even number.
Int64 trip_count(const Passes& passes, Int64 depth);

/// The depths up to `deepest` that make a difference: each is that of the deepest of its trips.
std::vector<Int64> useful_depths(const Passes& passes, Int64 deepest);

/// A method's own scratch memory comes first.
std::size_t workspace_bytes(const Chain& chain, const Method& method, const kp::Problem& problem);

kp::Launcher prepare(std::shared_ptr<const Chain> chain, const Method& method,
                     const kp::Problem& problem);

}  // namespace expr::march
