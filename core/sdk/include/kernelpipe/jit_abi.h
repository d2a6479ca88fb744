/* A host extension that compiles CUDA source, caches it on disk, loads it and launches it. NVRTC
 * compiles for a GPU, and the host's C++ compiler for the emulator. */
#ifndef KERNELPIPE_JIT_ABI_H
#define KERNELPIPE_JIT_ABI_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <kernelpipe/abi.h>

#define KP_EXTENSION_JIT "kernelpipe.jit/1"

/* An implementation's flag, beside those of abi.h: its prepare compiles. On the emulator that takes
 * a C++ compiler and some time, so there it runs only on request. */
#define KP_FLAG_JIT 0x100U

typedef struct kp_source {
  size_t struct_size;
  const char* name; /* as #include spells it */
  const char* text;
} kp_source;

typedef struct kp_jit_args {
  size_t struct_size;
  kp_message* message;
  const kp_device* device;
  size_t source_count; /* the first is compiled; the rest are its headers */
  const kp_source* const* sources;
  size_t option_count;
  const char* const* options;
  const char* kernel_name; /* extern "C"; or a template's instance, if it is the only kernel */
  int32_t block_threads;
  int32_t dynamic_shared_bytes;
  const void* kernel; /* out: on a GPU a cudaKernel_t; it lives as long as the process */
  int32_t blocks_per_multiprocessor; /* out: how many such blocks are resident at once */
  int64_t local_bytes; /* of a thread: registers that spilled. It stays 0 where that is not known */
} kp_jit_args;

typedef struct kp_jit_launch_args {
  size_t struct_size;
  kp_message* message;
  const kp_problem* problem; /* these four are those of the call being launched */
  void* workspace;
  uint64_t workspace_bytes;
  void* stream;
  const void* kernel;
  void* const* arguments; /* points to each of the kernel's parameters */
  uint32_t blocks[3];
  int32_t block_threads;
  int32_t dynamic_shared_bytes;
  int32_t pdl;             /* not 0: programmatic dependent launch, where the device has it */
  uint32_t cluster_blocks; /* along x; 0 for no clusters */
} kp_jit_launch_args;

typedef struct kp_jit_extension {
  size_t struct_size;
  /* Call it from prepare, and pass its failure on. To compile the kernels of several steps side by
   * side, the host may fail it once, and call prepare again when the kernel is ready. */
  kp_status (*compile)(kp_jit_args*);
  kp_status (*launch)(kp_jit_launch_args*); /* absent if struct_size ends before it */
} kp_jit_extension;

/* NOLINTEND(modernize-*) */
#endif
