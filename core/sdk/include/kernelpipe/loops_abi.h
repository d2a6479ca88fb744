/* A plugin extension for temporal blocking: many passes of a counted loop as one step. */
#ifndef KERNELPIPE_LOOPS_ABI_H
#define KERNELPIPE_LOOPS_ABI_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <kernelpipe/fusion_abi.h>

#define KP_EXTENSION_LOOPS "kernelpipe.loops/1"

/* The step has the body's inputs, as they are before the first pass, and the body's outputs, as
 * they are after the last. */
typedef struct kp_loop {
  size_t struct_size;
  const kp_group* body;
  int64_t passes;
  /* So many of the first outputs are the first inputs of the next pass. Each may be given the
   * memory of its input. */
  size_t carried;
  /* So many of the last outputs gain a first axis, with a row for each pass. */
  size_t collected;
  /* If not 0, the input after the carried ones is an int64 that grows by one in each pass. */
  int32_t counted;
} kp_loop;

typedef struct kp_loop_estimate_args {
  size_t struct_size;
  const kp_loop* loop;
  const kp_device* device;
  kp_message* message;
  double seconds; /* out: of all the passes, comparable with the estimates of groups */
  size_t blamed;  /* out, with KP_REFUSED: the member that is in the way, if one is */
} kp_loop_estimate_args;

typedef struct kp_loop_bind_args {
  size_t struct_size;
  const kp_loop* loop;
  const kp_device* device;
  kp_message* message;
  const kp_implementation* implementation; /* out: lives until unbind */
} kp_loop_bind_args;

typedef struct kp_loops_extension {
  size_t struct_size;
  kp_status (*estimate)(kp_loop_estimate_args*);
  kp_status (*bind)(kp_loop_bind_args*); /* only for a loop that estimate accepted */
  void (*unbind)(const kp_implementation*);
  /* The most passes that it makes in one trip over memory. `config` may be empty. */
  int64_t (*passes_a_trip)(const kp_implementation*, const char* config);
} kp_loops_extension;

/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
