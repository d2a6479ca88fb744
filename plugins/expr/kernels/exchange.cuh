// A barrier across the grid that also joins the blocks' totals, in one trip to the cache.
//
// Each block posts its totals in a mailbox, and thread i of every block watches mailbox i. Every
// 8-byte word holds 4 bytes of the totals and the number of the round, so a word that shows the
// right round is whole, and there is no counter to wait for first.
#pragma once

#include "kernels/totals.cuh"

namespace expr {

class Exchange {
public:
  using Word = unsigned long;
  static constexpr int most_words = 16;  // of one mailbox

  /// `words` is zeroed, with room for two sets of mailboxes: no block gets two rounds ahead.
  explicit Exchange(Word* words) : words_(words) {}

  /// When this returns, what any block wrote before it called is visible.
  template <class Totals>
  Totals join(Totals own) {
    constexpr int count = kp::ceil_div(sizeof(Totals), sizeof(unsigned));
    static_assert(count <= most_words);
    ++round_;
    Word* mailboxes = words_ + round_ % 2 * most_words * block_threads;
    unsigned halves[count] = {};

    join_team<1, block_threads>(own);  // also waits for the block's stores
    if (threadIdx.x == 0) {
      memcpy(halves, &own, sizeof own);
      asm volatile("fence.acq_rel.gpu;" ::: "memory");
#pragma unroll
      for (int i = 0; i < count; ++i) {
        post(mailboxes + i * block_threads + blockIdx.x, Word{round_} << 32 | halves[i]);
      }
    }

    Totals all;
    if (threadIdx.x < gridDim.x) {
      for (bool arrived = false; !arrived;) {
        arrived = true;
#pragma unroll
        for (int i = 0; i < count; ++i) {
          const Word word = peek(mailboxes + i * block_threads + threadIdx.x, i + 1 == count);
          arrived &= word >> 32 == round_;
          halves[i] = static_cast<unsigned>(word);
        }
      }
      memcpy(&all, halves, sizeof all);
    }
    join_team<1, block_threads>(all);
    return all;
  }

private:
  static void post(Word* to, Word word) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory");
  }

  static Word peek(const Word* from, bool acquire) {
    Word word;
    if (acquire) {
      asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory");
    } else {
      asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory");
    }
    return word;
  }

  Word* words_;
  unsigned round_ = 0;
};

}  // namespace expr
