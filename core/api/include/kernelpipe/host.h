/* kernelpipe as a library: plain C99 on DLPack. Link `kernelpipe::host`.
 *
 * These rules hold throughout.
 * - A function that can fail returns NULL, or an error for the caller to free.
 * - What a function is given need live only until it returns, unless it says otherwise. What it
 *   makes is the caller's, and has a function that frees it.
 * - Any function may be called from any thread, on the same objects too, until they are freed.
 * - Structs start with their size, and can grow at the end. Zero is each field's default.
 * - The library prints nothing, handles no signal, sets no variable and never exits.
 */
#ifndef KERNELPIPE_HOST_H
#define KERNELPIPE_HOST_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <kernelpipe/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors and messages ---- */

enum { /* the first three are the command's exit statuses */
       KP_ERROR_CHECK =
           1, /* an `expect` or a `while` was not met; the results are there all the same */
       KP_ERROR_PIPELINE = 2, /* a mistake in a pipeline, a data file or an argument */
       KP_ERROR_DEVICE = 3,   /* the machine or a plugin failed */
       KP_ERROR_INTERRUPTED = 4
};

typedef struct kp_error {
  int32_t kind;
  const char* text; /* as the command prints it */
} kp_error;

KP_EXPORT void kp_error_free(const kp_error*);

/* What a call has to say meanwhile. Any callback may be NULL, and so may the listener. */
typedef struct kp_listener {
  size_t struct_size;
  void* user;
  void (*note)(void* user, const char* text);
  void (*print)(void* user, const char* line); /* for `save: {x: print}`; from another thread */
  int32_t (*is_interrupted)(
      void* user); /* asked now and then on the calling thread, in long calls */
} kp_listener;

/* ---- A context holds plugins, and the memory that calls reuse. Free it last. ---- */

typedef struct kp_context kp_context;

/* With the bundled plugins, and those on KERNELPIPE_PLUGIN_PATH. */
KP_EXPORT const kp_error* kp_context_open(kp_context** context);
KP_EXPORT void kp_context_free(kp_context*);

/* A later plugin wins a clash of names. Programs already compiled are not affected. */
KP_EXPORT const kp_error* kp_context_load_plugin(kp_context*, const char* library);
/* One of the caller's own making, which must live as long as the context. It replaces an earlier
 * one of its name. Tuning records tell its code from other code by its `version`. */
KP_EXPORT const kp_error* kp_context_add_plugin(kp_context*, const kp_plugin*);

/* ---- A pipeline is the text, read ---- */

typedef struct kp_pipeline kp_pipeline;

typedef struct kp_pipeline_args {
  size_t struct_size;
  const char* path; /* of a file; with `text`, only a name for messages */
  const char* text; /* YAML, whose paths are relative to the working directory */
  size_t param_count;
  const char* const* params; /* each "name=value", as for --set */
  const char* output_folder; /* for `save` */
} kp_pipeline_args;

KP_EXPORT const kp_error* kp_pipeline_read(const kp_pipeline_args*, kp_pipeline** pipeline);
KP_EXPORT void kp_pipeline_free(kp_pipeline*);

/* Each name under `outputs` once, and NULL past the last. It belongs to the pipeline. */
KP_EXPORT const char* kp_output_name(const kp_pipeline*, size_t index);

/* ---- A program is a pipeline planned for a device and the types of some arrays ---- */

typedef struct kp_program kp_program;

typedef struct kp_request {
  size_t struct_size;
  const kp_pipeline* pipeline;
  size_t input_count;
  const char* const* input_names; /* the pipeline's other inputs keep their own sources */
  const DLTensor* inputs;         /* only kp_bench reads their data */
  const char* device;             /* as for --device. NULL: the arrays', or with none `auto` */
  const char* impl;               /* as for --impl */
  int32_t no_fuse;
  void* stream; /* the cudaStream_t on which the data is made */
} kp_request;

/* The program needs neither the request nor its pipeline afterwards. */
KP_EXPORT const kp_error* kp_compile(kp_context*, const kp_request*, const kp_listener*,
                                     kp_program** program);
KP_EXPORT void kp_program_free(kp_program*);

/* The type of each of the pipeline's outputs, and NULL past the last. It belongs to the program,
 * and its `data` is NULL. What `while` collects has a row here for every pass that it may make. */
KP_EXPORT const DLTensor* kp_output_type(const kp_program*, size_t index);

/* `inputs` are as in the request, in any layout, and are not changed. `outputs` are dense and
 * overlap nothing. The length of one that `while` collects is written to its `shape`, so copy that
 * first. Work on a GPU is queued on `stream`, which may be capturing a graph. The call waits for it
 * only if the pipeline has `while`, `expect` or `save`, or if an array must cross to or from the
 * host. */
KP_EXPORT const kp_error* kp_run(const kp_program*, const DLTensor* inputs, DLTensor* outputs,
                                 void* stream, const kp_listener*);

/* cudaStreamSynchronize, for a caller that does not link CUDA. */
KP_EXPORT const kp_error* kp_wait(int32_t gpu, void* stream);

/* ---- Reports, as the commands of the same names give them ---- */

typedef struct kp_report {
  const char* text;
  const char* json;
  const char* html; /* NULL if it has no page */
  int32_t passed;
} kp_report;

KP_EXPORT void kp_report_free(const kp_report*);

enum { KP_BENCH_WHOLE = 1, KP_BENCH_CONFIGS = 2 };

KP_EXPORT const kp_error* kp_ops(kp_context*, const kp_report** report);
KP_EXPORT const kp_error* kp_check(kp_context*, const kp_request*, const kp_listener*,
                                   const kp_report** report);
KP_EXPORT const kp_error* kp_bench(kp_context*, const kp_request*, uint32_t flags,
                                   const kp_listener*, const kp_report** report);
KP_EXPORT const kp_error* kp_tune(kp_context*, const kp_request*, const kp_listener*,
                                  const kp_report** report);
/* `plugin check` for one operation. `impl` and `device` may be NULL, for all. It runs in this
 * process, which a crash of the implementation takes with it. */
KP_EXPORT const kp_error* kp_conformance(kp_context*, const char* operation, const char* impl,
                                         const char* device, uint64_t seed, const kp_listener*,
                                         const kp_report** report);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
