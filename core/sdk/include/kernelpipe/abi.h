/* The kernelpipe plugin ABI: plain C99, one exported symbol.
 *
 * These rules hold throughout.
 * - Every struct starts with its size, and lists are arrays of pointers, so both can grow at the
 *   end. Read a field added after minor 0 only where KP_HAS_FIELD says it is there.
 * - What a plugin declares lives as long as the process: libraries are never unloaded.
 * - What a callback receives belongs to the host and lives until the callback returns.
 * - Callbacks come from one host thread at a time, unless KP_FLAG_CONCURRENT allows more.
 * - No exception or allocation crosses.
 */
#ifndef KERNELPIPE_ABI_H
#define KERNELPIPE_ABI_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KP_ABI_MAJOR 1
#define KP_ABI_MINOR 0
#define KP_MAX_RANK 8

#define KP_EXPORT __attribute__((visibility("default")))
#define KP_HAS_FIELD(pointer, type, field) \
  ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

typedef int32_t kp_status;
enum {
  KP_OK = 0,
  KP_REFUSED = 1, /* the problem is wrong, or not one for this implementation */
  KP_FAILED = 2   /* the machine or the plugin failed */
};

/* Filled in by a callback that does not return KP_OK. Arrives zeroed. */
typedef struct kp_message {
  size_t struct_size;
  char text[2048];
  char parameter[64]; /* the parameter at fault, if any: the host points at it in the file */
} kp_message;

/* ---- Problems ---- */

enum { KP_DEVICE_CPU = 0, KP_DEVICE_CUDA = 1, KP_DEVICE_EMULATOR = 2 };

/* A description only, so that planning needs no GPU. */
typedef struct kp_device {
  size_t struct_size;
  int32_t kind;
  int32_t ordinal; /* negative for a GPU that is only planned for, and launches nothing */
  const char* name;
  int32_t compute_capability; /* 90 for sm_90; 0 on the CPU */
  int32_t multiprocessors;    /* threads, on the CPU */
  int32_t registers_per_multiprocessor;
  int32_t shared_bytes_per_block; /* the most that a kernel can opt in to */
  int32_t shared_bytes_per_multiprocessor;
  int32_t alignment; /* of every tensor and of the workspace, in bytes */
  uint64_t l2_bytes;
  uint64_t memory_bytes;
} kp_device;

enum {
  KP_PARAMETER_BOOLEAN = 0,   /* in `integer` */
  KP_PARAMETER_INTEGER = 1,   /* in `integer` */
  KP_PARAMETER_NUMBER = 2,    /* in `number`, and exactly in `integer` when it is whole */
  KP_PARAMETER_CHOICE = 3,    /* in `text`, spelled as declared */
  KP_PARAMETER_TEXT = 4,      /* in `text` */
  KP_PARAMETER_INTEGERS = 5,  /* one or a list: `array`, int64, rank 1 */
  KP_PARAMETER_ARRAY = 6,     /* nested lists: `array`, float64 */
  KP_PARAMETER_DTYPE = 7,     /* in `text`, as the full name, such as "float32" */
  KP_PARAMETER_EXPRESSION = 8 /* in `text`, with $params put in by value */
};

typedef struct kp_value {
  size_t struct_size;
  const char* name;
  int32_t type;
  int64_t integer;
  double number;
  const char* text;
  const DLTensor* array; /* in host memory */
} kp_value;

/* One step of a pipeline. Tensors are dense and row-major, with strides filled and byte_offset 0.
 * Their `data` is NULL except in launch, tolerance and spot_check. Inputs are read-only and may
 * alias each other. An input whose device type is kDLCUDAHost lies in mapped host memory. */
typedef struct kp_problem {
  size_t struct_size;
  size_t input_count;
  const DLTensor* const* inputs;
  const char* const* input_names; /* as the pipeline calls them */
  size_t output_count;            /* 0 in infer */
  const DLTensor* const* outputs;
  size_t parameter_count; /* defaults filled; one with no default and no value is left out */
  const kp_value* const* parameters;
  const kp_device* device;
  const char* config;       /* one of the implementation's configurations, or "" for its choice */
  uint64_t workspace_limit; /* a wish: low when the plan would not fit otherwise */
  /* Under --distribute, the step of which this is some rows or some repeats; else null. For the
   * bits of one device, let it decide the order of sums. Its tensors have no data. Older hosts lack
   * it. */
  const struct kp_problem* whole;
} kp_problem;

/* ---- Operations: what a step means ---- */

typedef struct kp_parameter {
  size_t struct_size;
  const char* name;
  int32_t type;
  int32_t required;
  const char* default_value; /* YAML text such as "1" or "constant"; NULL for none */
  const char* help;
  size_t choice_count;
  const char* const* choices;
} kp_parameter;

/* A family of problems for the conformance suite, which draws the sizes. */
typedef struct kp_sample {
  size_t struct_size;
  const char* shapes;     /* one YAML list an input; $words are free sizes: "[$m, $k], [$k, $n]" */
  const char* parameters; /* YAML pairs, such as "alpha: 2, transpose_a: true"; may be NULL */
  const char* dtypes;     /* such as "float32, int32" */
} kp_sample;

typedef struct kp_tensor_type {
  size_t struct_size;
  DLDataType dtype;
  int32_t rank;
  int64_t shape[KP_MAX_RANK];
} kp_tensor_type;

typedef struct kp_infer_args {
  size_t struct_size;
  const void* context; /* the declaration's own, in every callback */
  const kp_problem* problem;
  kp_message* message;
  kp_tensor_type* const* outputs; /* out: as many as the operation declares */
} kp_infer_args;

typedef struct kp_cost_args {
  size_t struct_size;
  const void* context;
  const kp_problem* problem;
  kp_message* message;
  double bytes; /* out: the least traffic to and from memory */
  double flops; /* out */
} kp_cost_args;

/* The problem's inputs hold host data. */
typedef struct kp_tolerance_args {
  size_t struct_size;
  const void* context;
  const kp_problem* problem;
  kp_message* message;
  double tolerance; /* out: the absolute error that rounding explains, before the final store */
} kp_tolerance_args;

/* Asks for a few elements of the first output where the whole reference would take long. The
 * problem's inputs hold host data. */
typedef struct kp_spot_check_args {
  size_t struct_size;
  const void* context;
  const kp_problem* problem;
  kp_message* message;
  uint64_t seed;
  size_t capacity;
  size_t count;     /* out: at most `capacity` */
  int64_t* indices; /* out: row-major */
  void* values;     /* out: in the output's dtype */
} kp_spot_check_args;

typedef struct kp_operation {
  size_t struct_size;
  const void* context;
  const char* name;
  const char* summary;
  size_t input_name_count;
  const char* const* input_names;
  size_t min_inputs;
  size_t max_inputs;
  size_t output_count;
  size_t parameter_count;
  const kp_parameter* const* parameters;
  size_t sample_count;
  const kp_sample* const* samples;
  kp_status (*infer)(kp_infer_args*);
  kp_status (*cost)(kp_cost_args*);             /* may be NULL */
  kp_status (*tolerance)(kp_tolerance_args*);   /* may be NULL */
  kp_status (*spot_check)(kp_spot_check_args*); /* may be NULL */
} kp_operation;

/* ---- Implementations: how a step runs ---- */

enum {
  KP_FLAG_CAPTURABLE = 1, /* launch may be recorded into a CUDA graph and replayed */
  KP_FLAG_LOOP_SAFE = 2,  /* ...and into a graph's loop body: no events, allocations or host work */
  KP_FLAG_REPEATABLE = 4, /* the same inputs give the same bits */
  KP_FLAG_IN_PLACE = 8,   /* the first output may be an input of the same shape and dtype */
  KP_FLAG_CONCURRENT = 16, /* launch may run beside any callback but one for the same state */
  KP_FLAG_UNALIGNED = 32,  /* its tensors need only be aligned as their elements are */
  KP_FLAG_ON_REQUEST = 64  /* `auto` takes it only where `tune` has recorded it as the winner */
};

typedef struct kp_supports_args {
  size_t struct_size;
  const void* context;
  const kp_problem* problem;
  kp_message* message;
  int32_t priority;         /* out: `auto` takes the highest */
  uint64_t in_place_inputs; /* out, preset to all: bit i lets KP_FLAG_IN_PLACE use input i */
  double tensor_core_cost;  /* out, preset to 0 (none): 16-bit tensor-core flops for each flop */
} kp_supports_args;

typedef struct kp_workspace_args {
  size_t struct_size;
  const void* context;
  const kp_problem* problem;
  kp_message* message;
  uint64_t bytes; /* out */
} kp_workspace_args;

typedef struct kp_prepare_args {
  size_t struct_size;
  const void* context;
  const kp_problem* problem;
  kp_message* message;
  void* state; /* out: the plugin's, and immutable until release */
} kp_prepare_args;

typedef struct kp_launch_args {
  size_t struct_size;
  const void* context;
  const kp_problem* problem; /* shapes as prepared; pointers may differ from call to call */
  kp_message* message;
  const void* state;
  void* workspace; /* its contents arrive undefined */
  uint64_t workspace_bytes;
  void* stream; /* a cudaStream_t on CUDA, where launch only enqueues; else NULL */
} kp_launch_args;

typedef struct kp_release_args {
  size_t struct_size;
  const void* context;
  void* state;
} kp_release_args;

typedef struct kp_implementation {
  size_t struct_size;
  const void* context;
  const char* operation; /* may belong to another plugin */
  const char* name;
  const char* summary;
  int32_t device_kind;
  uint32_t flags;
  size_t parameter_count; /* those it understands: a step that sets another rules it out */
  const char* const* parameters;
  size_t config_count;
  const char* const* configs;
  kp_status (*supports)(kp_supports_args*);        /* may be NULL: everything, at priority 0 */
  kp_status (*workspace_size)(kp_workspace_args*); /* may be NULL: none */
  kp_status (*prepare)(kp_prepare_args*);          /* may be NULL; may compile */
  kp_status (*launch)(kp_launch_args*);            /* never called when every output is empty */
  void (*release)(kp_release_args*);               /* may be NULL */
} kp_implementation;

/* ---- The two sides ---- */

typedef struct kp_host {
  size_t struct_size;
  uint32_t abi_major;
  uint32_t abi_minor;
  const void* (*get_extension)(const char* id); /* NULL for an unknown id */
} kp_host;

typedef struct kp_plugin {
  size_t struct_size;
  uint32_t abi_major;
  uint32_t abi_minor; /* the least that it needs */
  const char* name;
  const char* version;
  size_t operation_count;
  const kp_operation* const* operations;
  size_t implementation_count;
  const kp_implementation* const* implementations;
  const void* (*get_extension)(const char* id); /* may be NULL */
} kp_plugin;

/* The one exported symbol. `host` lives as long as the process. NULL reports a failure. */
KP_EXPORT const kp_plugin* kernelpipe_plugin(const kp_host* host);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
