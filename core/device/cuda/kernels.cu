#include <algorithm>

#include "device/cuda/handles.hpp"
#include "device/cuda/kernels.hpp"

namespace kp::host::cuda {
namespace {

constexpr int block_threads = 256;
constexpr int exercise_chains = 16;
constexpr int exercise_rounds = 4096;

__device__ unsigned never_read;  // keeps the compiler from dropping the measuring kernels' work

template <class Body>
__device__ void for_each_index(Int64 count, Body body) {
  const Int64 stride = Int64{gridDim.x} * blockDim.x;
  for (Int64 i = Int64{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) body(i);
}

template <class T>
__global__ void generate_elements(Generator generator, T* out, Int64 count) {
  for_each_index(count, [&](Int64 i) { out[i] = generate_element<T>(generator, i); });
}

__global__ void advance_only(const __grid_constant__ LoopControl control, bool first) {
  advance(control, first);
}

// A look crosses the bus, which would slow a short pass, so there is one only now and then.
__device__ bool is_told_to_stop(const LoopControl& control) {
  constexpr Int64 nanoseconds_between_looks = 10'000'000;
  if (control.stop == nullptr) return false;
  Int64 now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  if (now - control.state->looked_at_stop < nanoseconds_between_looks) return false;
  if (*static_cast<const volatile bool*>(control.stop)) return true;
  control.state->looked_at_stop = now;
  return false;
}

__global__ void advance_and_set(const __grid_constant__ LoopControl control, bool first,
                                cudaGraphConditionalHandle target) {
  cudaGraphSetConditional(target, advance(control, first) && !is_told_to_stop(control) ? 1 : 0);
  if (control.progress != nullptr) __threadfence_system();  // lets the host see it now
}

template <class Word>
__global__ void store_words(Word* rows, Int64 row_words, const Int64* index, const Word* from,
                            Int64 count) {
  for_each_index(count, [&](Int64 i) { rows[*index * row_words + i] = from[i]; });
}

template <class Word>
__global__ void gather_words(Word* to, const Word* from, const __grid_constant__ Strided layout) {
  for_each_index(layout.size, [&](Int64 i) { to[i] = from[layout.offset_of(i)]; });
}

struct SomePieces {
  static constexpr std::size_t capacity = 32;
  CopiedPiece at[capacity];
};

// The grid's y is the piece. Every dtype fills whole shorts.
__global__ void copy_words(const __grid_constant__ SomePieces pieces) {
  const CopiedPiece piece = pieces.at[blockIdx.y];
  const auto copy_as = [&]<class Word>(Word zero) {
    for_each_index(static_cast<Int64>(piece.bytes / sizeof(Word)), [&](Int64 i) {
      reinterpret_cast<Word*>(piece.to)[i] =
          piece.from != nullptr ? reinterpret_cast<const Word*>(piece.from)[i] : zero;
    });
  };
  const std::size_t bits = reinterpret_cast<std::size_t>(piece.to) |
                           reinterpret_cast<std::size_t>(piece.from) | piece.bytes;
  bits % sizeof(int4) == 0  ? copy_as(int4{})
  : bits % sizeof(int) == 0 ? copy_as(0)
                            : copy_as(short{});
}

__global__ void exchange_words(int4* a, int4* b, Int64 count, AtPhase when) {
  if (!when.holds()) return;
  for_each_index(count, [&](Int64 i) {
    const int4 held = a[i];
    a[i] = b[i];
    b[i] = held;
  });
}

__global__ void test_flags(const bool* const* flags, std::size_t count, bool* unmet) {
  for (std::size_t i = 0; i < count; ++i) {
    if (*flags[i]) return;
  }
  *unmet = true;
}

__global__ void claim_frame(FramePush push) {
  const volatile FrameQueue& queue = *push.queue;
  while (!push.try_claim(queue.frames_read, queue.bytes_read)) __nanosleep(20'000);
}

__global__ void store_frame(FramePush push, std::size_t offset, const int4* from, Int64 count) {
  int4* const to = reinterpret_cast<int4*>(push.claimed() + offset);
  for_each_index(count, [&](Int64 i) { to[i] = from[i]; });
}

__global__ void publish_frame(FramePush push) {
  __threadfence_system();
  static_cast<volatile FrameQueue*>(push.queue)->frames_written = push.cursor->frames;
  __threadfence_system();  // lets the host see it now
}

__global__ void read_words(const int4* words, Int64 count) {
  for_each_index(count, [&](Int64 i) {
    const int4 word = words[i];
    if (word.x == 1 && word.y + word.z + word.w == 1) never_read = 1;
  });
}

template <class T>
__global__ void multiply_adds(T factor) {
  T chains[exercise_chains];
  for (int i = 0; i < exercise_chains; ++i) chains[i] = static_cast<T>(threadIdx.x + i);
#pragma unroll 16
  for (int round = 0; round < exercise_rounds; ++round) {
    for (T& chain : chains) chain = fma(chain, factor, T{1});
  }
  for (const T chain : chains) {
    if (chain < 0) never_read = 1;
  }
}

template <class... Parameters, class... Arguments>
void launch(cudaStream_t stream, void (*kernel)(Parameters...), Int64 threads,
            const Arguments&... arguments) {
  if (threads == 0) return;
  const auto blocks =
      static_cast<unsigned>(std::min<Int64>(ceil_div(threads, block_threads), 1 << 14));
  kernel<<<blocks, std::min<Int64>(threads, block_threads), 0, stream>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

}  // namespace

void generate(cudaStream_t stream, const Generator& generator, const Tensor& tensor) {
  visit(tensor.dtype, [&]<class T>(T) {
    launch(stream, generate_elements<T>, tensor.size(), generator, tensor.as<T>(), tensor.size());
  });
}

void advance_loop(cudaStream_t stream, const LoopControl& control, bool first,
                  std::optional<Graphs::Switch> target) {
  target ? launch(stream, advance_and_set, 1, control, first, *target)
         : launch(stream, advance_only, 1, control, first);
}

void store_rows(cudaStream_t stream, void* rows, std::size_t row_bytes, const Int64* index,
                const void* from, std::size_t bytes) {
  const auto store_as = [&]<class Word>(Word) {
    const auto count = static_cast<Int64>(bytes / sizeof(Word));
    launch(stream, store_words<Word>, count, static_cast<Word*>(rows),
           static_cast<Int64>(row_bytes / sizeof(Word)), index, static_cast<const Word*>(from),
           count);
  };
  row_bytes % sizeof(int4) == 0 ? store_as(int4{}) : store_as(short{});
}

// The copy engines would take a call each, and make the stream wait for another channel.
void copy_pieces(cudaStream_t stream, std::span<const CopiedPiece> pieces) {
  for (std::size_t first = 0; first < pieces.size(); first += SomePieces::capacity) {
    const auto some = pieces.subspan(first, std::min(SomePieces::capacity, pieces.size() - first));
    SomePieces held{};
    std::ranges::copy(some, held.at);
    const std::size_t longest = std::ranges::max(some, {}, &CopiedPiece::bytes).bytes;
    const auto blocks = static_cast<unsigned>(
        std::min<std::size_t>(longest / (2 * sizeof(int4) * block_threads) + 1, 1U << 14U));
    copy_words<<<dim3(blocks, some.size()), block_threads, 0, stream>>>(held);
    check(cudaGetLastError(), "launching a kernel");
  }
}

void gather(cudaStream_t stream, void* to, const void* from, const Strided& layout) {
  layout.visit_word([&]<class Word>(Word) {
    launch(stream, gather_words<Word>, layout.size, static_cast<Word*>(to),
           static_cast<const Word*>(from), layout);
  });
}

// Buffers are padded to their alignment, so whole words are safe.
void exchange(cudaStream_t stream, void* a, void* b, std::size_t bytes, const AtPhase& when) {
  const Int64 count = ceil_div(static_cast<Int64>(bytes), sizeof(int4));
  launch(stream, exchange_words, count, static_cast<int4*>(a), static_cast<int4*>(b), count, when);
}

void require_any(cudaStream_t stream, const bool* const* flags, std::size_t count, bool* unmet) {
  launch(stream, test_flags, 1, flags, count, unmet);
}

void push_frame(cudaStream_t stream, const FramePush& push, std::span<const FramePiece> pieces) {
  launch(stream, claim_frame, 1, push);
  for (const FramePiece& piece : pieces) {
    const Int64 count = ceil_div(static_cast<Int64>(piece.bytes), sizeof(int4));
    launch(stream, store_frame, count, push, piece.offset, static_cast<const int4*>(piece.from),
           count);
  }
  launch(stream, publish_frame, 1, push);
}

void sweep_cache(cudaStream_t stream, const void* scratch, std::size_t bytes) {
  const auto count = static_cast<Int64>(bytes / sizeof(int4));
  launch(stream, read_words, count, static_cast<const int4*>(scratch), count);
}

double exercise_arithmetic(cudaStream_t stream, DType dtype, int multiprocessors) {
  const Int64 threads = Int64{multiprocessors} * 16 * block_threads;
  dtype == DType::float64 ? launch(stream, multiply_adds<double>, threads, 0.999)
                          : launch(stream, multiply_adds<float>, threads, 0.999F);
  return 2.0 * exercise_chains * exercise_rounds * static_cast<double>(threads);
}

}  // namespace kp::host::cuda
