/* Plugin extensions that let the host run several steps as one kernel.
 *
 * With `describe`, an operation gives a step as an expression. With `groups`, a plugin bids to run
 * a group of steps. The host only follows dependencies and compares the bids.
 */
#ifndef KERNELPIPE_FUSION_ABI_H
#define KERNELPIPE_FUSION_ABI_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <kernelpipe/abi.h>

#define KP_EXTENSION_DESCRIBE "kernelpipe.describe/1"
/* Both have a kp_groups_extension. The first is offered only described steps, and its seconds are
 * compared only with each other. The second is offered any step, and bids against other plugins. */
#define KP_EXTENSION_GROUPS "kernelpipe.groups/1"
#define KP_EXTENSION_BIDS "kernelpipe.groups/2"

/* ---- Describing a step ---- */

enum {
  KP_REDUCTION_NONE = 0,
  KP_REDUCTION_SUM = 1,
  KP_REDUCTION_MEAN = 2,
  KP_REDUCTION_MIN = 3,
  KP_REDUCTION_MAX = 4,
  KP_REDUCTION_ARGMIN = 5, /* the first such place, row-major over the reduced axes */
  KP_REDUCTION_ARGMAX = 6
};

enum {
  KP_BOUNDARY_CONSTANT = 0,
  KP_BOUNDARY_NEAREST = 1,
  KP_BOUNDARY_WRAP = 2,
  KP_BOUNDARY_REFLECT = 3,
  KP_BOUNDARY_MIRROR = 4
};

/* A step with one output, in the language of `map` and `reduce`. The result is converted to the
 * output's dtype. */
typedef struct kp_description {
  size_t struct_size;
  const char* expression;
  size_t name_count;        /* one for each of the step's inputs */
  const char* const* names; /* what the expression calls them */
  int32_t boundary;         /* of `shift` and `at` */
  double cval;
  int32_t reduction;
  uint32_t reduced_axes; /* a bit an axis of the broadcast inputs; spare bits are ignored */
  DLDataType widen_to;   /* floats, or integers, are computed in at least this; 0 bits for none */
} kp_description;

typedef struct kp_describe_args {
  size_t struct_size;
  const char* operation; /* one of the plugin's own */
  const kp_problem* problem;
  kp_message* message;
  const kp_description* description; /* out: the plugin's, until it is next called */
} kp_describe_args;

typedef struct kp_describe_extension {
  size_t struct_size;
  kp_status (*describe)(kp_describe_args*); /* KP_REFUSED keeps the step out of every group */
} kp_describe_extension;

/* ---- Running a group ---- */

/* A group's values are numbered: first its inputs, then the result of each member in turn. */
typedef struct kp_member {
  size_t struct_size;
  const kp_description* description; /* under groups/2, NULL for a step that has none */
  const size_t* operands;            /* an earlier value for each of the step's inputs */
  const kp_tensor_type* result;
  /* Since groups/2. */
  const char* operation;     /* in lower case */
  const kp_problem* problem; /* the step as its own implementations would see it */
} kp_member;

typedef struct kp_epilogue_extension kp_epilogue_extension; /* in epilogue_abi.h */

typedef struct kp_group {
  size_t struct_size;
  size_t input_count;
  const kp_tensor_type* const* inputs;
  size_t member_count;
  const kp_member* const* members;
  size_t output_count;
  const size_t* outputs;                  /* the values to store */
  const kp_epilogue_extension* epilogues; /* the first that any plugin offers, or NULL */
} kp_group;

typedef struct kp_estimate_args {
  size_t struct_size;
  const kp_group* group;
  const kp_device* device;
  kp_message* message;
  double seconds; /* out: of one launch. Under groups/2: wall time on a GPU, one core's on a CPU */
} kp_estimate_args;

typedef struct kp_bind_args {
  size_t struct_size;
  const kp_group* group;
  const kp_device* device;
  kp_message* message;
  /* out: runs the group as a step that has its inputs, its outputs and no parameters. It lives
   * until unbind. */
  const kp_implementation* implementation;
} kp_bind_args;

typedef struct kp_groups_extension {
  size_t struct_size;
  kp_status (*estimate)(kp_estimate_args*); /* KP_REFUSED: not as one kernel on this device */
  kp_status (*bind)(kp_bind_args*);         /* only for a group that estimate accepted */
  void (*unbind)(const kp_implementation*);
} kp_groups_extension;

/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
