// The one uninstrumented file of whatever is built for the emulator. The compiler's sanitizers call
// these functions, in place of their own run-time libraries, and each tells the host's emulator.
#include <pthread.h>

#include <cstdio>
#include <kernelpipe/detail/host.hpp>
#include <kp_emulator/hooks.hpp>
#include <stdexcept>

extern "C" {
kp_dim3 threadIdx, blockIdx, blockDim, gridDim;  // threads.hpp shows them as constants

// The linker's --wrap sends the instrumented files' calls through here.
void* __real_memmove(void* to, const void* from, size_t bytes);
void* __real_memset(void* to, int byte, size_t bytes);
void* __real_malloc(size_t bytes);
void __real_free(void* memory);
void __real___assert_fail(const char* condition, const char* file, unsigned line,
                          const char* function);

// `kernelpipe emulate` exports this, since a program may call CUDA while it is still being loaded.
[[gnu::weak, gnu::visibility("default")]] const kp_host* kp_host_of_program();
}

namespace kp::emulator {
namespace {

// These are null outside a kernel. A program's other threads go on meanwhile.
const kp_emulator_extension* running = nullptr;
const void* running_thread = nullptr;
pthread_mutex_t one_launch = PTHREAD_MUTEX_INITIALIZER;

// Empty until something is allocated there.
uintptr_t device_begin = 0;
uint64_t device_bytes = 0;

bool in_kernel() { return running_thread == __builtin_thread_pointer(); }

const kp_emulator_extension& emulator() {
  const kp_host* const host = detail::host() != nullptr ? detail::host() : kp_host_of_program();
  const auto* table =
      static_cast<const kp_emulator_extension*>(host->get_extension(KP_EXTENSION_EMULATOR));
  if (!KP_HAS_FIELD(table, kp_emulator_extension, memory))
    throw std::runtime_error("this plugin was built for a newer kernelpipe");
  return *table;
}

[[gnu::noinline]] bool ask(int action, int side, void*& address, size_t bytes, const char* caller,
                           const void* code) {
  kp_message message;
  kp_emulator_memory_args args{sizeof args, &message, action, side, address,
                               bytes,       caller,   code,   0,    0};
  const kp_status status = (in_kernel() ? *running : emulator()).memory(&args);
  if (status == KP_FAILED) throw std::runtime_error(message.text);
  address = args.address;
  device_begin = args.device_begin;
  device_bytes = args.device_bytes;
  return status == KP_OK;
}

void touch(const void* address, size_t bytes, int kind, const void* code) {
  if (bytes == 0) return;
  if (in_kernel()) return running->access(address, bytes, kind, code);
  if (reinterpret_cast<uintptr_t>(address) - device_begin >= device_bytes) return;
  void* stray = const_cast<void*>(address);
  ask(kind == KP_ACCESS_WRITE ? KP_MEMORY_WRITE : KP_MEMORY_READ, KP_MEMORY_HOST, stray, bytes,
      "host code", code);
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
  if (in_kernel()) running->fault(title, deed, place.file, place.line);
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

alignas(1024) char dynamic_memory[KP_EMULATOR_DYNAMIC_BYTES + 2 * dynamic_margin];

bool is_on_device() { return in_kernel(); }

kp_status run(const kp_emulator_extension& emulator, kp_emulator_launch_args& args) {
  // A library's thread-local memory, and so its __shared__ variables, exists once it is touched.
  static thread_local volatile char touched;
  touched = 1;
  pthread_mutex_lock(&one_launch);
  gridDim = args.blocks;
  blockDim = args.threads;
  args.block_index = &blockIdx;
  args.thread_index = &threadIdx;
  args.dynamic_shared = dynamic_memory + dynamic_margin;
  running = &emulator;
  running_thread = __builtin_thread_pointer();
  const kp_status status = emulator.launch(&args);
  running_thread = running = nullptr;
  pthread_mutex_unlock(&one_launch);
  static_cast<void>(touched);
  return status;
}

int launch(kp_emulator_launch_args& args) {
  if (in_kernel())
    running->fault("invalid launch", "launches a kernel, which the emulator cannot do", nullptr, 0);
  kp_message message{sizeof(kp_message), {}, {}};
  args.struct_size = sizeof args;
  args.message = &message;
  args.code = __builtin_return_address(0);
  if (run(emulator(), args) != KP_OK) throw std::runtime_error(message.text);
  return args.cuda_error;
}

bool use_memory(int action, int side, const void* address, size_t bytes, const char* caller) {
  void* memory = const_cast<void*>(address);
  return ask(action, side, memory, bytes, caller, __builtin_return_address(0));
}

void* allocate(size_t bytes, int side) {
  void* memory = nullptr;
  ask(KP_MEMORY_ALLOCATE, side, memory, bytes, "cudaMalloc", __builtin_return_address(0));
  return memory;
}

void* move_unchecked(void* to, const void* from, size_t bytes) {
  return __real_memmove(to, from, bytes);
}
void* fill_unchecked(void* to, int byte, size_t bytes) { return __real_memset(to, byte, bytes); }

int barrier(int predicate, const char* file, int line) {
  return running->barrier(predicate, file, line);
}

uint64_t warp(int kind, unsigned mask, uint64_t value, unsigned lane, const char* file, int line) {
  return running->warp(kind, mask, value, lane, file, line);
}

void fence() { running->fence(); }

void block_fence() {
  KP_HAS_FIELD(running, kp_emulator_extension, block_fence) ? running->block_fence() : fence();
}

void trap(const char* file, int line) {
  running->fault("failed assertion", "calls __trap()", file, line);
}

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
#define KP_OVERFLOW_HOOK(operation)                                        \
  void __ubsan_handle_##operation##_overflow(const Place* place) {         \
    fault(*place, "integer overflow",                                      \
          "overflows a signed integer; use 64 bits, or an unsigned type"); \
  }
// The host's own atomics, such as std::shared_ptr's counts.
#define KP_UPDATE_HOOK(bits, T, name, builtin)              \
  T __tsan_atomic##bits##_##name(volatile T* at, T value) { \
    return builtin(at, value, __ATOMIC_SEQ_CST);            \
  }
#define KP_SWAP_HOOK(bits, T, strength)                                                         \
  int __tsan_atomic##bits##_compare_exchange_##strength(volatile T* at, T* expected, T value) { \
    return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST,            \
                                       __ATOMIC_SEQ_CST);                                       \
  }
#define KP_COUNTER_HOOKS(bits, T)                                                     \
  T __tsan_atomic##bits##_load(const volatile T* at) {                                \
    return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                     \
  }                                                                                   \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T* at, T expected, T value) { \
    return __sync_val_compare_and_swap(at, expected, value);                          \
  }                                                                                   \
  KP_UPDATE_HOOK(bits, T, store, __atomic_exchange_n)                                 \
  KP_UPDATE_HOOK(bits, T, exchange, __atomic_exchange_n)                              \
  KP_UPDATE_HOOK(bits, T, fetch_add, __atomic_fetch_add)                              \
  KP_UPDATE_HOOK(bits, T, fetch_sub, __atomic_fetch_sub)                              \
  KP_UPDATE_HOOK(bits, T, fetch_and, __atomic_fetch_and)                              \
  KP_UPDATE_HOOK(bits, T, fetch_or, __atomic_fetch_or)                                \
  KP_UPDATE_HOOK(bits, T, fetch_xor, __atomic_fetch_xor)                              \
  KP_SWAP_HOOK(bits, T, strong) KP_SWAP_HOOK(bits, T, weak)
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
KP_COUNTER_HOOKS(16, uint16_t)
KP_COUNTER_HOOKS(32, uint32_t)
KP_COUNTER_HOOKS(64, uint64_t)

void __tsan_read_range(void* at, size_t bytes) { touch(at, bytes, KP_ACCESS_COPY, KP_CALLER); }
void __tsan_write_range(void* at, size_t bytes) { touch(at, bytes, KP_ACCESS_WRITE, KP_CALLER); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void**) {}
void __tsan_vptr_update(void**, void*) {}
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}

void* __wrap_malloc(size_t bytes) {
  return in_kernel() ? allocate(bytes, KP_MEMORY_DEVICE) : __real_malloc(bytes);
}

void __wrap_free(void* memory) {
  if (in_kernel()) {
    ask(KP_MEMORY_FREE, KP_MEMORY_DEVICE, memory, 0, "free", KP_CALLER);
  } else if (reinterpret_cast<uintptr_t>(memory) - device_begin < device_bytes) {
    ask(KP_MEMORY_WRITE, KP_MEMORY_HOST, memory, 1, "free", KP_CALLER);
  } else {
    __real_free(memory);
  }
}

void __wrap___assert_fail(const char* condition, const char* file, unsigned line,
                          const char* function) {
  char deed[256];
  std::snprintf(deed, sizeof deed, "finds that `%.200s` is false", condition);
  fault({file, static_cast<int>(line), 0}, "failed assertion", deed);
  __real___assert_fail(condition, file, line, function);
}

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
