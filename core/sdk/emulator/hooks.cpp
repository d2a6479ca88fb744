// The one uninstrumented file of a plugin's emulated copy. The compiler's sanitizers call these
// functions, in place of their own run-time libraries, and each tells the host's emulator.
#include <cstdio>
#include <kp_emulator/hooks.hpp>

extern "C" {
kp_dim3 threadIdx, blockIdx, blockDim, gridDim;  // threads.hpp shows them as constants

// The linker's --wrap sends the instrumented files' calls through here.
void* __real_memmove(void* to, const void* from, size_t bytes);
void* __real_memset(void* to, int byte, size_t bytes);
}

namespace kp::emulator {
namespace {

// Null outside a kernel: launchers are instrumented too, and go unchecked.
const kp_emulator_extension* running = nullptr;

void touch(const void* address, size_t bytes, int kind, const void* code) {
  if (running != nullptr && bytes > 0) running->access(address, bytes, kind, code);
}

void* move(void* to, const void* from, size_t bytes, const void* code) {
  touch(from, bytes, KP_ACCESS_COPY, code);
  touch(to, bytes, KP_ACCESS_WRITE, code);
  return __real_memmove(to, from, bytes);
}

void* fill(void* to, int byte, size_t bytes, const void* code) {
  touch(to, bytes, KP_ACCESS_WRITE, code);
  return __real_memset(to, byte, bytes);
}

// The records that gcc and clang hand to -fsanitize=undefined's handlers.
struct Place {
  const char* file;
  int line;
  int column;
};
struct TypeRecord {
  unsigned short kind;
  unsigned short size_and_sign;  // twice the logarithm of the bits, plus one if signed
  char name[1];
};
struct IndexRecord {
  Place place;
  const TypeRecord* array;
  const TypeRecord* index;
};

void fault(const Place& place, const char* title, const char* deed) {
  if (running != nullptr) running->fault(title, deed, place.file, place.line);
}

void bad_index(const IndexRecord& record, long index) {
  constexpr unsigned signed_32_bits = 2 * 5 + 1;
  if (record.index->size_and_sign == signed_32_bits) index = static_cast<int>(index);
  char deed[256];
  std::snprintf(deed, sizeof deed, "uses index %ld of an array of type %.200s", index,
                &record.array->name[0]);
  fault(record.place, "out-of-bounds access", deed);
}

}  // namespace

kp_status run(const kp_emulator_extension& emulator, kp_emulator_launch_args& args) {
  // A library's thread-local memory, and so its __shared__ variables, exists once it is touched.
  static thread_local volatile char touched;
  touched = 1;
  gridDim = args.blocks;
  blockDim = args.threads;
  args.block_index = &blockIdx;
  args.thread_index = &threadIdx;
  running = &emulator;
  const kp_status status = emulator.launch(&args);
  running = nullptr;
  static_cast<void>(touched);
  return status;
}

int barrier(int predicate, const char* file, int line) {
  return running->barrier(predicate, file, line);
}

uint64_t warp(int kind, unsigned mask, uint64_t value, unsigned lane, const char* file, int line) {
  return running->warp(kind, mask, value, lane, file, line);
}

void fence() { running->fence(); }

void* dynamic_shared() { return running->dynamic_shared(); }

void begin_atomic(const void* address, void* old, size_t bytes) {
  touch(address, bytes, KP_ACCESS_ATOMIC, __builtin_return_address(0));
  __real_memmove(old, address, bytes);
}

void end_atomic(void* address, const void* value, size_t bytes) {
  __real_memmove(address, value, bytes);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KP_CALLER __builtin_return_address(0)
#define KP_ACCESS_HOOKS(prefix, bytes)                                                \
  void prefix##read##bytes(void* at) { touch(at, bytes, KP_ACCESS_READ, KP_CALLER); } \
  void prefix##write##bytes(void* at) { touch(at, bytes, KP_ACCESS_WRITE, KP_CALLER); }
#define KP_SIZED_HOOKS(bytes) \
  KP_ACCESS_HOOKS(__tsan_, bytes) KP_ACCESS_HOOKS(__tsan_unaligned_, bytes)
#define KP_COPY_HOOKS(prefix)                                       \
  void* prefix##memcpy(void* to, const void* from, size_t bytes) {  \
    return move(to, from, bytes, KP_CALLER);                        \
  }                                                                 \
  void* prefix##memmove(void* to, const void* from, size_t bytes) { \
    return move(to, from, bytes, KP_CALLER);                        \
  }                                                                 \
  void* prefix##memset(void* to, int byte, size_t bytes) {          \
    return fill(to, byte, bytes, KP_CALLER);                        \
  }
#define KP_OVERFLOW_HOOK(operation)                                                        \
  void __ubsan_handle_##operation##_overflow(const Place* place) {                         \
    fault(*place, "integer overflow", "overflows a signed integer; index with kp::Int64"); \
  }
// Counts such as std::shared_ptr's, in launchers. Only one host thread runs them.
#define KP_COUNTER_HOOKS(bits, T)                                            \
  T __tsan_atomic##bits##_load(const volatile T* at) { return *at; }         \
  void __tsan_atomic##bits##_store(volatile T* at, T value) { *at = value; } \
  T __tsan_atomic##bits##_fetch_add(volatile T* at, T value) {               \
    return __sync_fetch_and_add(at, value);                                  \
  }                                                                          \
  T __tsan_atomic##bits##_fetch_sub(volatile T* at, T value) {               \
    return __sync_fetch_and_sub(at, value);                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
KP_SIZED_HOOKS(1)
KP_SIZED_HOOKS(2)
KP_SIZED_HOOKS(4)
KP_SIZED_HOOKS(8)
KP_SIZED_HOOKS(16)
KP_COPY_HOOKS(__tsan_)
KP_COPY_HOOKS(__wrap_)
KP_OVERFLOW_HOOK(add)
KP_OVERFLOW_HOOK(sub)
KP_OVERFLOW_HOOK(mul)
KP_OVERFLOW_HOOK(negate)
KP_COUNTER_HOOKS(8, uint8_t)
KP_COUNTER_HOOKS(32, uint32_t)
KP_COUNTER_HOOKS(64, uint64_t)

void __tsan_read_range(void* at, size_t bytes) { touch(at, bytes, KP_ACCESS_COPY, KP_CALLER); }
void __tsan_write_range(void* at, size_t bytes) { touch(at, bytes, KP_ACCESS_WRITE, KP_CALLER); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void**) {}
void __tsan_vptr_update(void**, void*) {}
void __tsan_atomic_thread_fence(int) {}

void __ubsan_handle_out_of_bounds(const IndexRecord* record, long index) {
  bad_index(*record, index);
}
void __ubsan_handle_type_mismatch_v1(const Place* place) {
  fault(*place, "misaligned access", "uses a pointer that is not aligned for its type");
}
void __ubsan_handle_divrem_overflow(const Place* place) {
  fault(*place, "bad integer division", "divides by zero, or the lowest integer by -1");
}
}

}  // namespace kp::emulator
