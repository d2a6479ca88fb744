/* A host extension that compiles CUDA source with NVRTC, caches it on disk and loads it. */
#ifndef KERNELPIPE_JIT_ABI_H
#define KERNELPIPE_JIT_ABI_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <kernelpipe/abi.h>

#define KP_EXTENSION_JIT "kernelpipe.jit/1"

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
  const char* kernel_name; /* declared extern "C" */
  int32_t block_threads;
  int32_t dynamic_shared_bytes;
  const void* kernel;                /* out: a cudaKernel_t that lives as long as the process */
  int32_t blocks_per_multiprocessor; /* out: how many such blocks are resident at once */
} kp_jit_args;

typedef struct kp_jit_extension {
  size_t struct_size;
  kp_status (*compile)(kp_jit_args*); /* call from prepare */
} kp_jit_extension;

/* NOLINTEND(modernize-*) */
#endif
