/* A host extension that runs a kernel's threads on the CPU and checks what they do. */
#ifndef KERNELPIPE_EMULATOR_ABI_H
#define KERNELPIPE_EMULATOR_ABI_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <kernelpipe/abi.h>

#define KP_EXTENSION_EMULATOR "kernelpipe.emulator/1"

/* A __shared__ variable is a thread-local one with this alignment. None may exceed 48 KiB, so a
 * gap follows each, and an overrun cannot land in a neighbour. */
#define KP_EMULATOR_SHARED_ALIGNMENT 65536

#define KP_EMULATOR_DYNAMIC_BYTES (227UL * 1024)

typedef struct kp_dim3 {
  uint32_t x, y, z;
} kp_dim3;

typedef struct kp_emulator_launch_args {
  size_t struct_size;
  kp_message* message;
  /* Its tensors and the workspace are global memory. NULL: those of the step being launched, if
   * any. */
  const kp_problem* problem;
  void* workspace;
  uint64_t workspace_bytes;
  const void* kernel; /* only names it */
  void (*run_thread)(const void* arguments);
  const void* arguments;
  size_t argument_bytes;
  kp_dim3 blocks;
  kp_dim3 threads;
  uint64_t dynamic_shared_bytes;
  kp_dim3* block_index; /* the host keeps these two current */
  kp_dim3* thread_index;
  /* The rest is absent if struct_size ends before it. */
  const char* kernel_name; /* if not NULL, `kernel` is only some code in the same library */
  const void* code;        /* where the launch was made; may be NULL */
  void* dynamic_shared; /* KP_EMULATOR_DYNAMIC_BYTES, with KP_EMULATOR_SHARED_ALIGNMENT spare each
                           side */
  uint64_t dynamic_shared_limit; /* what the kernel has opted in to */
  int32_t cuda_error; /* out: what a GPU would report, where a fault does not fail the call */
} kp_emulator_launch_args;

enum {
  KP_ACCESS_READ = 0,
  KP_ACCESS_WRITE = 1,
  KP_ACCESS_ATOMIC = 2,
  KP_ACCESS_COPY = 3 /* a read of a struct or a range, which may take in unwritten padding */
};

enum {
  KP_WARP_SYNC = 0,
  KP_WARP_SHUFFLE = 1, /* returns the value of `source_lane` */
  KP_WARP_BALLOT = 2,  /* returns a bit for each lane whose value is not 0 */
  KP_WARP_ACTIVE = 3   /* returns a bit for each lane that comes to the same line; it has no mask */
};

enum {
  KP_MEMORY_HOST = 0,
  KP_MEMORY_DEVICE = 1,
  KP_MEMORY_BOTH = 2 /* pinned or managed; or, of a copy, either */
};

enum {
  KP_MEMORY_ALLOCATE = 0, /* sets `address`, to NULL if memory is short */
  KP_MEMORY_FREE = 1,
  KP_MEMORY_READ = 2, /* these two only check */
  KP_MEMORY_WRITE = 3,
  KP_MEMORY_EXPOSE = 4, /* makes memory of the host's, or a variable, an allocation */
  KP_MEMORY_WITHDRAW = 5
};

/* What CUDA's runtime, or host code, does with memory. */
typedef struct kp_emulator_memory_args {
  size_t struct_size;
  kp_message* message;
  int32_t action;
  int32_t side; /* where the memory is to be, or is said to be */
  void* address;
  uint64_t bytes;
  const char* caller; /* such as "cudaMemcpy" */
  const void* code;
  uintptr_t device_begin; /* out: the addresses that host code must not touch */
  uint64_t device_bytes;
} kp_emulator_memory_args;

/* All but `launch` and `memory` are for the running thread to call, and may never return: `launch`
 * then fails with the report. `code` is a return address in the kernel. */
typedef struct kp_emulator_extension {
  size_t struct_size;
  kp_status (*launch)(kp_emulator_launch_args*);
  void (*access)(const void* address, size_t bytes, int32_t kind, const void* code);
  /* Returns how many of the block's threads passed a predicate other than 0. */
  int32_t (*barrier)(int32_t predicate, const char* file, int32_t line);
  uint64_t (*warp)(int32_t kind, uint32_t mask, uint64_t value, uint32_t source_lane,
                   const char* file, int32_t line);
  void (*fence)(void);
  void* (*dynamic_shared)(void);
  void (*fault)(const char* title, const char* deed, const char* file, int32_t line);
  /* The rest is absent if struct_size ends before it. */
  void (*block_fence)(void);
  /* KP_REFUSED: a fault, after which a program goes on. */
  kp_status (*memory)(kp_emulator_memory_args*);
} kp_emulator_extension;

/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
