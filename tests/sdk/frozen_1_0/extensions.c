/* halve and mirror, on float64 vectors. halve describes itself, and the plugin runs groups of it.
 * mirror reverses up to 32 elements, in the emulator and in a kernel compiled at run time. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernelpipe/emulator_abi.h"
#include "kernelpipe/fusion_abi.h"
#include "kernelpipe/jit_abi.h"

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

enum { lanes = 32 };

static const kp_emulator_extension* emulator;
static const kp_jit_extension* jit;

static kp_status say(kp_message* message, kp_status status, const char* text) {
  snprintf(message->text, sizeof message->text, "%s", text);
  return status;
}

static int64_t length(const kp_problem* problem) { return problem->inputs[0]->shape[0]; }

static kp_status infer(kp_infer_args* args) {
  const DLTensor* x = args->problem->inputs[0];
  if (x->ndim != 1 || x->dtype.code != kDLFloat || x->dtype.bits != 64) {
    return say(args->message, KP_REFUSED, "needs a float64 vector");
  }
  args->outputs[0]->dtype = x->dtype;
  args->outputs[0]->rank = 1;
  args->outputs[0]->shape[0] = x->shape[0];
  return KP_OK;
}

/* ---- halve, alone and in groups ---- */

static const double half = 0.5;

static kp_status scale(kp_launch_args* args) {
  const double* x = args->problem->inputs[0]->data;
  double* y = args->problem->outputs[0]->data;
  for (int64_t i = 0; i < length(args->problem); ++i) y[i] = x[i] * *(const double*)args->context;
  return KP_OK;
}

static const char* const names[] = {"x"};
static const kp_description halving = {sizeof halving,    "x / 2", 1,        names, 0, 0,
                                       KP_REDUCTION_NONE, 0,       {0, 0, 0}};

static kp_status describe(kp_describe_args* args) {
  if (strcmp(args->operation, "halve") != 0) return say(args->message, KP_REFUSED, "not one");
  args->description = &halving;
  return KP_OK;
}

/* Takes a chain of halvings. It reads every member's description, as the release allowed. */
static kp_status estimate(kp_estimate_args* args) {
  const kp_group* group = args->group;
  int fits = args->device->kind == KP_DEVICE_CPU && group->input_count == 1 &&
             group->output_count == 1 && group->outputs[0] == group->member_count;
  for (size_t i = 0; i < group->member_count; ++i) {
    const kp_member* member = group->members[i];
    const int halves = strcmp(member->description->expression, halving.expression) == 0;
    fits = fits && halves && member->operands[0] == i && member->result->rank == 1;
  }
  args->seconds = 1; /* its own unit: the release compared it only with this plugin's others */
  return fits ? KP_OK : say(args->message, KP_REFUSED, "not a chain of halvings");
}

typedef struct {
  double factor;
  kp_implementation implementation;
} chain;

static kp_status bind(kp_bind_args* args) {
  chain* bound = calloc(1, sizeof *bound);
  if (bound == NULL) return say(args->message, KP_FAILED, "out of memory");
  bound->factor = 1;
  for (size_t i = 0; i < args->group->member_count; ++i) bound->factor *= half;
  bound->implementation.struct_size = sizeof(kp_implementation);
  bound->implementation.context = bound;
  bound->implementation.name = "chain";
  bound->implementation.launch = scale;
  args->implementation = &bound->implementation;
  return KP_OK;
}

static void unbind(const kp_implementation* implementation) {
  free((void*)implementation->context);
}

/* ---- mirror ---- */

static kp_status mirror(kp_launch_args* args) {
  const double* x = args->problem->inputs[0]->data;
  double* y = args->problem->outputs[0]->data;
  for (int64_t i = 0, n = length(args->problem); i < n; ++i) y[i] = x[n - 1 - i];
  return KP_OK;
}

static kp_status fits_a_warp(kp_supports_args* args) {
  return length(args->problem) <= lanes ? KP_OK : say(args->message, KP_REFUSED, "too long");
}

static kp_dim3 block_index, thread_index;

static void run_thread(const void* arguments) {
  const kp_problem* problem = arguments;
  const double* x = problem->inputs[0]->data;
  double* y = problem->outputs[0]->data;
  double* tile = emulator->dynamic_shared();
  const uint32_t i = thread_index.x;
  const int inside = i < length(problem);
  const void* code = __builtin_return_address(0);
  if (inside) {
    emulator->access(&x[i], sizeof *x, KP_ACCESS_READ, code);
    emulator->access(&tile[i], sizeof *tile, KP_ACCESS_WRITE, code);
    tile[i] = x[i];
    if (x[i] == 13) emulator->fault("an unlucky element", "read 13", __FILE__, __LINE__);
  }
  emulator->fence();
  const int32_t count = emulator->barrier(inside, __FILE__, __LINE__);
  const uint64_t from =
      emulator->warp(KP_WARP_SHUFFLE, ~0U, i, inside ? count - 1 - i : i, __FILE__, __LINE__);
  if (!inside) return;
  emulator->access(&tile[from], sizeof *tile, KP_ACCESS_READ, code);
  emulator->access(&y[i], sizeof *y, KP_ACCESS_WRITE, code);
  y[i] = tile[from];
}

static kp_status emulate(kp_launch_args* args) {
  kp_emulator_launch_args launch = {sizeof launch,
                                    args->message,
                                    args->problem,
                                    args->workspace,
                                    args->workspace_bytes,
                                    (const void*)(uintptr_t)run_thread, /* NOLINT: only a name */
                                    run_thread,
                                    args->problem,
                                    sizeof(kp_problem),
                                    {1, 1, 1},
                                    {lanes, 1, 1},
                                    lanes * sizeof(double),
                                    &block_index,
                                    &thread_index};
  return emulator->launch(&launch);
}

static kp_status compile(kp_prepare_args* args) {
  static const kp_source kernel = {
      sizeof kernel, "mirror.cu",
      "#include \"real.cuh\"\n"
      "extern \"C\" __global__ void mirror(const real* x, real* y, long long n) {\n"
      "  if (threadIdx.x < n) y[threadIdx.x] = x[n - 1 - threadIdx.x];\n"
      "}\n"};
  static const kp_source header = {sizeof header, "real.cuh", "using real = REAL;\n"};
  static const kp_source* const sources[] = {&kernel, &header};
  static const char* const options[] = {"-DREAL=double"};
  kp_jit_args request = {sizeof request,
                         args->message,
                         args->problem->device,
                         2,
                         sources,
                         1,
                         options,
                         "mirror",
                         lanes,
                         0,
                         NULL,
                         0};
  if (jit == NULL) return say(args->message, KP_FAILED, "the host cannot compile");
  const kp_status status = jit->compile(&request);
  if (status == KP_OK && request.blocks_per_multiprocessor < 1) {
    return say(args->message, KP_FAILED, "the request's layout has changed");
  }
  args->state = (void*)request.kernel;
  return status;
}

static kp_status launch_compiled(kp_launch_args* args) {
#ifdef WITH_CUDA
  int64_t n = length(args->problem);
  void* arguments[] = {(void*)&args->problem->inputs[0]->data,
                       (void*)&args->problem->outputs[0]->data, &n};
  const dim3 blocks = {1, 1, 1};
  const dim3 threads = {lanes, 1, 1};
  if (cudaLaunchKernel(args->state, blocks, threads, arguments, 0, args->stream) == cudaSuccess) {
    return KP_OK;
  }
#endif
  return say(args->message, KP_FAILED, "cannot launch");
}

/* ---- Declarations ---- */

static const kp_sample sample = {sizeof sample, "[$n]", NULL, "float64"};
static const kp_sample* const samples[] = {&sample};

#define OPERATION(called)                                    \
  &(const kp_operation){.struct_size = sizeof(kp_operation), \
                        .name = (called),                    \
                        .input_name_count = 1,               \
                        .input_names = names,                \
                        .min_inputs = 1,                     \
                        .max_inputs = 1,                     \
                        .output_count = 1,                   \
                        .sample_count = 1,                   \
                        .samples = samples,                  \
                        .infer = infer}
#define IMPLEMENTATION(of, called, ...) \
  &(const kp_implementation){           \
      .struct_size = sizeof(kp_implementation), .operation = (of), .name = (called), __VA_ARGS__}

static const kp_operation* const operations[] = {OPERATION("halve"), OPERATION("mirror")};
static const kp_implementation* const implementations[] = {
    IMPLEMENTATION("halve", "reference", .context = &half, .launch = scale),
    IMPLEMENTATION("mirror", "reference", .launch = mirror),
    IMPLEMENTATION("mirror", "warp", .device_kind = KP_DEVICE_EMULATOR, .supports = fits_a_warp,
                   .launch = emulate),
    IMPLEMENTATION("mirror", "warp", .device_kind = KP_DEVICE_CUDA, .supports = fits_a_warp,
                   .prepare = compile, .launch = launch_compiled)};

static const void* get_extension(const char* id) {
  static const kp_describe_extension describing = {sizeof describing, describe};
  static const kp_groups_extension groups = {sizeof groups, estimate, bind, unbind};
  if (strcmp(id, KP_EXTENSION_DESCRIBE) == 0) return &describing;
  if (strcmp(id, KP_EXTENSION_GROUPS) == 0) return &groups;
  return NULL;
}

const kp_plugin* kernelpipe_plugin(const kp_host* host) {
  static const kp_plugin plugin = {
      sizeof plugin, 1, 0, "extensions", "1.0", 2, operations, 4, implementations, get_extension};
  emulator = host->get_extension(KP_EXTENSION_EMULATOR);
  jit = host->get_extension(KP_EXTENSION_JIT);
  return emulator != NULL && emulator->struct_size >= sizeof *emulator ? &plugin : NULL;
}
