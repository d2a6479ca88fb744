// The CPU, which also holds the emulator's memory. Work is done by the time it is "enqueued".
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <numeric>
#include <thread>

#include "base/emulator_mode.hpp"
#include "base/threads.hpp"
#include "device/device.hpp"
#include "device/emulator/emulator.hpp"

namespace kp::host {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Int64 worth_threads = 1 << 16;
constexpr int exercise_rounds = 1 << 20;
constexpr int exercise_bytes = 384;  // enough chains to fill the widest vector units

// The widest vectors that the processor has, chosen when the program loads.
#if defined(__x86_64__) && !defined(__clang__)
#define WIDEST_VECTORS \
  __attribute__((target_clones("avx512f", "fma", "default"), optimize("O3", "fp-contract=fast")))
#else
#define WIDEST_VECTORS
#endif

template <class T>
WIDEST_VECTORS T multiply_adds(T factor) {
  std::array<T, exercise_bytes / sizeof(T)> chains;
  std::iota(chains.begin(), chains.end(), T{1});
  for (int round = 0; round < exercise_rounds; ++round) {
#pragma GCC unroll 96
    for (T& chain : chains) chain = chain * factor + factor;
  }
  return std::accumulate(chains.begin(), chains.end(), T{});
}

class CpuDevice : public Device {
public:
  explicit CpuDevice(DeviceInfo info) : info_(std::move(info)) {}

  const DeviceInfo& info() const override { return info_; }
  Memory allocate(std::size_t bytes) override { return allocate_host(bytes); }
  Memory allocate_mapped(std::size_t bytes) override { return allocate_host(bytes); }

  void copy(void* to, const void* from, std::size_t bytes) override {
    constexpr std::size_t piece = std::size_t{1} << 20U;
    parallel_for(bytes, piece, [&](std::size_t begin, std::size_t end) {
      if (begin == end) return;  // an empty tensor may have no address
      std::memcpy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin,
                  end - begin);
    });
  }

  void gather(void* to, const void* from, const Strided& layout) override {
    const Int64 length = layout.shape[layout.rank - 1];
    const Int64 stride = layout.strides[layout.rank - 1];
    layout.visit_word([&]<class Word>(Word) {
      constexpr Int64 width = sizeof(Word);
      parallel_for(layout.size / length, ceil_div(worth_threads, length),
                   [&](Int64 begin, Int64 end) {
                     for (Int64 row = begin; row < end; ++row) {
                       const char* const first =
                           static_cast<const char*>(from) + layout.offset_of(row * length) * width;
                       for (Int64 i = 0; i < length; ++i)
                         std::memcpy(static_cast<Word*>(to) + row * length + i,
                                     first + i * stride * width, width);
                     }
                   });
    });
  }

  void fill(void* to, unsigned char byte, std::size_t bytes) override {
    std::memset(to, byte, bytes);
  }

  void generate(const Generator& generator, const Tensor& tensor) override {
    visit(tensor.dtype, [&]<class T>(T) {
      parallel_for(tensor.size(), worth_threads, [&](Int64 begin, Int64 end) {
        for (Int64 i = begin; i < end; ++i) tensor.as<T>()[i] = generate_element<T>(generator, i);
      });
    });
  }

  void advance_loop(const LoopControl& control, bool first) override { advance(control, first); }

  void store_rows(void* rows, std::size_t row_bytes, const Int64* index, const void* from,
                  std::size_t bytes) override {
    copy(static_cast<char*>(rows) + *index * row_bytes, from, bytes);
  }

  void exchange(void* a, void* b, std::size_t bytes, const AtPhase& when) override {
    if (!when.holds()) return;
    std::swap_ranges(static_cast<char*>(a), static_cast<char*>(a) + bytes, static_cast<char*>(b));
  }

  void require_any(const bool* const* flags, std::size_t count, bool* unmet) override {
    if (std::none_of(flags, flags + count, [](const bool* flag) { return *flag; })) *unmet = true;
  }

  void push_frame(const FramePush& push, std::span<const FramePiece> pieces) override {
    FrameQueue& queue = *push.queue;
    while (!push.try_claim(std::atomic_ref(queue.frames_read), std::atomic_ref(queue.bytes_read)))
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    for (const FramePiece& piece : pieces)
      copy(push.claimed() + piece.offset, piece.from, piece.bytes);
    std::atomic_ref(queue.frames_written).store(push.cursor->frames);
  }

  void sweep_cache(const void* scratch, std::size_t bytes) override {
    constexpr std::size_t line = 64;
    parallel_for(bytes, line, [&](std::size_t begin, std::size_t end) {
      for (std::size_t at = begin; at < end; at += line) {
        [[maybe_unused]] const char byte = static_cast<const volatile char*>(scratch)[at];
      }
    });
  }

  double exercise_arithmetic(DType dtype) override {
    parallel_for(thread_count(), 1, [&](std::size_t /*begin*/, std::size_t /*end*/) {
      volatile double opaque = 0.5;  // so that the compiler cannot do the work itself
      opaque = dtype == DType::float64 ? multiply_adds<double>(opaque)
                                       : multiply_adds(static_cast<float>(opaque));
    });
    return 2.0 * exercise_rounds * exercise_bytes / static_cast<double>(size_of(dtype)) *
           describe_cpu().multiprocessors;
  }

  Mark mark() override { return std::make_shared<Clock::time_point>(Clock::now()); }
  void wait_for(const Mark& /*mark*/) override {}
  double milliseconds(const Mark& from, const Mark& to) override {
    const auto time = [](const Mark& mark) { return *static_cast<Clock::time_point*>(mark.get()); };
    return std::chrono::duration<double, std::milli>(time(to) - time(from)).count();
  }
  void synchronize() override {}

private:
  DeviceInfo info_;
};

}  // namespace

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(describe_cpu()); }
std::unique_ptr<Device> open_emulator() { return std::make_unique<CpuDevice>(describe_emulator()); }

std::unique_ptr<Device> open_jit_emulator() {
  DeviceInfo emulator = describe_emulator();
  emulator.ordinal = jit_emulator_ordinal;
  return std::make_unique<CpuDevice>(emulator);
}

}  // namespace kp::host
