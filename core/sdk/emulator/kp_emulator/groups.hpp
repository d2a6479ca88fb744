// Cooperative groups: a block, and the lanes of one warp. The grid cannot meet, since blocks run in
// turn.
#pragma once

#include <cuda_runtime.h>

#include <concepts>

namespace cooperative_groups {

/// A block if it has no lanes.
class thread_group {
public:
  explicit thread_group(unsigned lanes = 0) : lanes_(lanes) {}

  unsigned size() const {
    return lanes_ != 0 ? __popc(lanes_) : blockDim.x * blockDim.y * blockDim.z;
  }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const {
    if (lanes_ != 0) return __popc(lanes_ & ((1U << kp::emulator::lane()) - 1));
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  }
  void sync(KP_CALLER) const {
    lanes_ != 0 ? __syncwarp(lanes_, file, line) : __syncthreads(file, line);
  }

  /// The lanes of this thread's piece, if the group is cut into pieces of so many.
  unsigned lanes_of_piece(unsigned length) const {
    const unsigned first = thread_rank() / length * length;
    if (lanes_ == 0) return ~0U >> (32 - min(length, size() - first)) << first % 32;
    unsigned piece = 0;
    for (unsigned rank = first; rank < min(first + length, size()); ++rank)
      piece |= 1U << lane_of(rank);
    return piece;
  }

protected:
  unsigned lane_of(unsigned rank) const {
    const unsigned first = __builtin_ctz(lanes_);
    if (((lanes_ >> first) & ((lanes_ >> first) + 1)) == 0)
      return first + rank;  // they are adjacent
    unsigned rest = lanes_;
    for (; rank > 0; --rank) rest &= rest - 1;
    return __builtin_ctz(rest);
  }

  unsigned lanes_;
};

class thread_block : public thread_group {
public:
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

class coalesced_group : public thread_group {
public:
  explicit coalesced_group(unsigned lanes, unsigned place = 0, unsigned count = 1)
      : thread_group(lanes), place_(place), count_(count) {}
  coalesced_group(const thread_group& parent, unsigned length)
      : coalesced_group(parent.lanes_of_piece(length), parent.thread_rank() / length,
                        (parent.size() + length - 1) / length) {}

  unsigned meta_group_rank() const { return place_; }
  unsigned meta_group_size() const { return count_; }

  template <class T>
  T shfl(T value, unsigned source, KP_CALLER) const {
    return kp::emulator::shuffle(lanes_, value, lane_of(source % size()), file, line);
  }
  template <class T>
  T shfl_down(T value, unsigned delta, KP_CALLER) const {
    return shfl(value, thread_rank() + (thread_rank() + delta < size() ? delta : 0), file, line);
  }
  template <class T>
  T shfl_up(T value, unsigned delta, KP_CALLER) const {
    return shfl(value, thread_rank() - (delta <= thread_rank() ? delta : 0), file, line);
  }
  template <class T>
  T shfl_xor(T value, unsigned flipped, KP_CALLER) const {
    return shfl(value, thread_rank() ^ flipped, file, line);
  }

  int any(int predicate, KP_CALLER) const { return __any_sync(lanes_, predicate, file, line); }
  int all(int predicate, KP_CALLER) const { return __all_sync(lanes_, predicate, file, line); }
  unsigned ballot(int predicate, KP_CALLER) const {
    return by_rank(__ballot_sync(lanes_, predicate, file, line));
  }
  template <class T>
  unsigned match_any(T value, KP_CALLER) const {
    return by_rank(__match_any_sync(lanes_, value, file, line));
  }

  template <class Label>
  coalesced_group of_label(Label label, const char* file, int line) const {
    return coalesced_group(__match_any_sync(lanes_, label, file, line));
  }

private:
  unsigned by_rank(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rank = 0; rank < size(); ++rank) ranks |= (lanes >> lane_of(rank) & 1U) << rank;
    return ranks;
  }

  unsigned place_, count_;
};

template <unsigned length, class Parent = void>
class thread_block_tile : public coalesced_group {
public:
  explicit thread_block_tile(const thread_group& parent) : coalesced_group(parent, length) {}
  template <class Other>
  thread_block_tile(const thread_block_tile<length, Other>& other) : coalesced_group(other) {}

  static constexpr unsigned size() { return length; }
  static constexpr unsigned num_threads() { return length; }
};

/// Several warps. They meet at the block's barrier, so all tiles of a block must do alike.
template <unsigned length, class Parent>
  requires(length > 32)
class thread_block_tile<length, Parent> {
public:
  explicit thread_block_tile(const thread_group& /*block*/) {}

  static constexpr unsigned size() { return length; }
  static constexpr unsigned num_threads() { return length; }
  static unsigned thread_rank() { return thread_group().thread_rank() % length; }
  static unsigned meta_group_rank() { return thread_group().thread_rank() / length; }
  static unsigned meta_group_size() { return thread_group().size() / length; }
  static void sync(KP_CALLER) { __syncthreads(file, line); }
};

template <unsigned threads = 1024>
struct block_tile_memory {};

struct grid_group {
  static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long block_rank() {
    return blockIdx.x + gridDim.x * (blockIdx.y + 1ULL * gridDim.y * blockIdx.z);
  }
  static unsigned long long size() { return num_blocks() * thread_group().size(); }
  static unsigned long long num_threads() { return size(); }
  static unsigned long long thread_rank() {
    return block_rank() * thread_group().size() + thread_group().thread_rank();
  }
  __attribute__((unavailable("the emulator has no barrier across a grid"))) static void sync();
};

inline grid_group this_grid() { return {}; }
inline thread_block this_thread_block() { return {}; }
template <unsigned threads>
thread_block this_thread_block(block_tile_memory<threads>& /*unused*/) {
  return {};
}
inline coalesced_group coalesced_threads(KP_CALLER) {
  return coalesced_group(__activemask(file, line));
}
inline coalesced_group tiled_partition(const thread_group& parent, unsigned length) {
  return {parent, length};
}
template <unsigned length>
thread_block_tile<length> tiled_partition(const thread_group& parent) {
  return thread_block_tile<length>(parent);
}
inline coalesced_group labeled_partition(const coalesced_group& group, int label, KP_CALLER) {
  return group.of_label(label, file, line);
}
inline coalesced_group binary_partition(const coalesced_group& group, bool side, KP_CALLER) {
  return group.of_label(side, file, line);
}

inline void sync(const thread_group& group, KP_CALLER) { group.sync(file, line); }
__attribute__((unavailable("the emulator has no barrier across a grid"))) void sync(
    const grid_group&);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KP_OPERATION(name, result)                  \
  template <class T>                                \
  struct name {                                     \
    T operator()(T a, T b) const { return result; } \
  };
// NOLINTEND(bugprone-macro-parentheses)
KP_OPERATION(plus, a + b)
KP_OPERATION(less, b < a ? b : a)
KP_OPERATION(greater, a < b ? b : a)
KP_OPERATION(bit_and, (a & b))
KP_OPERATION(bit_or, a | b)
KP_OPERATION(bit_xor, a ^ b)
#undef KP_OPERATION

template <class T, class Operation = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Operation operation = {}, KP_CALLER) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    const T before = group.shfl_up(value, delta, file, line);
    if (delta <= group.thread_rank()) value = operation(before, value);
  }
  return value;
}

template <class T, class Operation = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Operation operation = {}, KP_CALLER) {
  const T before =
      group.shfl_up(inclusive_scan(group, value, operation, file, line), 1, file, line);
  return group.thread_rank() > 0 ? before : T{};
}

// Constrained, since a program that uses this namespace may have a `reduce` of its own.
template <class T, std::invocable<T, T> Operation>
T reduce(const coalesced_group& group, T value, Operation operation, KP_CALLER) {
  return group.shfl(inclusive_scan(group, value, operation, file, line), group.size() - 1, file,
                    line);
}

template <unsigned length, class Parent, class T, std::invocable<T, T> Operation>
  requires(length > 32)
T reduce(const thread_block_tile<length, Parent>& tile, T value, Operation operation, KP_CALLER) {
  static __shared__ T of_warps[32];
  const auto warp = tiled_partition<32>(this_thread_block());
  value = reduce(warp, value, operation, file, line);
  if (warp.thread_rank() == 0) of_warps[warp.meta_group_rank()] = value;
  tile.sync(file, line);
  const T* own = of_warps + tile.meta_group_rank() * (length / 32);
  value = own[0];
  for (unsigned i = 1; i < length / 32; ++i) value = operation(value, own[i]);
  tile.sync(file, line);
  return value;
}

}  // namespace cooperative_groups
