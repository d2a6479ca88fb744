// Lets a plugin bid to run many passes of a counted loop as one step: temporal blocking. A
// `const kp::LoopBidder` at namespace scope is to a loop what a kp::Bidder is to a group.
#pragma once

#include <kernelpipe/loops_abi.h>

#include <kernelpipe/bid.hpp>

namespace kp {

/// The step has the body's inputs, as they are before the first pass, and the body's outputs, as
/// they are after the last.
struct Loop {
  Group body{};
  Int64 passes = 1;
  /// So many of the first outputs are the first inputs of the next pass. Each may be given the
  /// memory of its input.
  std::size_t carried = 0;
  std::size_t collected = 0;  ///< so many of the last outputs have a row for each pass
  bool counted = false;       ///< the input after the carried ones grows by one in each pass
};

/// A refusal that one member is to blame for. `check` shows it beside the loop.
struct Obstacle : Refusal {
  Obstacle(std::size_t at, const std::string& why) : Refusal(why), member(at) {}
  std::size_t member;
};

struct LoopBid {
  Bid bid{};  ///< for all the passes
  /// The most that one trip over memory makes, under a configuration or none.
  std::function<Int64(std::string_view config)> passes_a_trip{};
};

namespace detail {

struct LoopBidderSpec {
  LoopBid (*bid)(const Loop&);
};

KP_LOCAL inline LoopBid bid_for(const kp_loop& raw) {
  return declared<LoopBidderSpec>().front().bid(
      {group_from(*raw.body), raw.passes, raw.carried, raw.collected, raw.counted != 0});
}

struct BoundLoopBid : BoundBid {
  BoundLoopBid(LoopBid taken, const kp_device& device)
      : BoundBid(std::move(taken.bid), device), passes_a_trip(std::move(taken.passes_a_trip)) {}

  static const BoundLoopBid* of(const kp_implementation* implementation) {
    return static_cast<const BoundLoopBid*>(static_cast<const BoundBid*>(implementation->context));
  }

  std::function<Int64(std::string_view)> passes_a_trip;
};

KP_LOCAL inline kp_status estimate_loop(kp_loop_estimate_args* args) noexcept {
  return guarded(*args->message, [&] {
    try {
      args->seconds = bid_for(*args->loop).bid.seconds;
    } catch (const Obstacle& obstacle) {
      args->blamed = obstacle.member;
      throw;
    }
  });
}

KP_LOCAL inline kp_status bind_loop(kp_loop_bind_args* args) noexcept {
  return guarded(*args->message, [&] {
    auto bound = std::make_unique<BoundLoopBid>(bid_for(*args->loop), *args->device);
    args->implementation = bound.release()->raw();
  });
}

KP_LOCAL inline void unbind_loop(const kp_implementation* implementation) noexcept {
  delete BoundLoopBid::of(implementation);
}

KP_LOCAL inline std::int64_t passes_a_trip(const kp_implementation* implementation,
                                           const char* config) noexcept {
  return BoundLoopBid::of(implementation)->passes_a_trip(config);
}

}  // namespace detail

struct KP_LOCAL LoopBidder {
  /// A plugin has at most one. `bid` gives the same answer whenever it sees the same loop.
  explicit LoopBidder(LoopBid (*bid)(const Loop&)) noexcept {
    static const kp_loops_extension table{sizeof(kp_loops_extension), detail::estimate_loop,
                                          detail::bind_loop, detail::unbind_loop,
                                          detail::passes_a_trip};
    static const Extension extension({KP_EXTENSION_LOOPS, &table});
    detail::declared<detail::LoopBidderSpec>().push_back({bid});
  }
};

}  // namespace kp
