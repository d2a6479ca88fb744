// How blocks hand their totals to the one that adds them up. Each word travels with a flag of its
// own, so no fence or counter is needed, and the trip takes one store and one load.
#pragma once

#include "kernels/totals.cuh"

namespace expr {

/// Starts out zero, and is left so for the next launch.
template <class Totals>
class Mailbox {
public:
  void post(const Totals& totals) {
    const auto letter = kp::bits_as<Letter>(totals);
#pragma unroll
    for (int i = 0; i < words; ++i) slots_[i] = full | letter.at[i];
  }

  /// False if some of it has yet to arrive.
  bool peek(Totals& totals) const {
    Letter letter;
    Slot all = full;
#pragma unroll
    for (int i = 0; i < words; ++i) {
      const Slot slot = slots_[i];
      letter.at[i] = static_cast<unsigned>(slot);
      all &= slot;
    }
    totals = kp::bits_as<Totals>(letter);
    return all != 0;
  }

  void clear() {
#pragma unroll
    for (int i = 0; i < words; ++i) slots_[i] = 0;
  }

private:
  using Slot = unsigned long long;
  static constexpr Slot full = Slot{1} << 32;
  static constexpr int words = sizeof(Totals) / sizeof(unsigned);
  struct Letter {
    unsigned at[words];
  };

  volatile Slot slots_[words];
};

/// Waits for every block to post, and gives each thread of this one the totals of them all.
template <class Totals, int blocks>
Totals collect(Mailbox<Totals> (&boxes)[blocks]) {
  constexpr int in_flight = blocks > block_threads ? kp::ceil_div(32, sizeof(Totals)) : 1;
  Totals totals;
#pragma unroll 1
  for (int first = threadIdx.x; first < blocks; first += in_flight * block_threads) {
    Totals some[in_flight];
    const auto box = [&](int k) { return first + k * block_threads; };
    for (bool arrived = false; !arrived;) {
      arrived = true;
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        if (box(k) < blocks) arrived &= boxes[box(k)].peek(some[k]);
      }
    }
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (box(k) >= blocks) break;
      merge(totals, some[k]);
      boxes[box(k)].clear();
    }
  }
  join_team<1, block_threads>(totals);
  return totals;
}

}  // namespace expr
