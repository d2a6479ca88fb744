/* y = x * factor + offsets[i % count]. Uses every callback, and checks what the host hands over. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernelpipe/abi.h"

static kp_status say(kp_message* message, kp_status status, const char* text) {
  snprintf(message->text, sizeof message->text, "%s", text);
  return status;
}

static const kp_value* parameter(const kp_problem* problem, const char* name) {
  for (size_t i = 0; i < problem->parameter_count; ++i) {
    if (strcmp(problem->parameters[i]->name, name) == 0) return problem->parameters[i];
  }
  return NULL;
}

static double element(const kp_problem* problem, double factor, int64_t i) {
  const DLTensor* offsets = parameter(problem, "offsets")->array;
  const double* x = problem->inputs[0]->data;
  return x[i] * factor + ((const double*)offsets->data)[i % offsets->shape[0]];
}

static kp_status infer(kp_infer_args* args) {
  const DLTensor* x = args->problem->inputs[0];
  if (x->ndim != 1 || x->dtype.code != kDLFloat || x->dtype.bits != 64) {
    return say(args->message, KP_REFUSED, "needs a float64 vector");
  }
  if (parameter(args->problem, "factor")->number == 0) {
    strcpy(args->message->parameter, "factor");
    return say(args->message, KP_REFUSED, "the factor is zero");
  }
  args->outputs[0]->dtype = x->dtype;
  args->outputs[0]->rank = 1;
  args->outputs[0]->shape[0] = x->shape[0];
  return KP_OK;
}

static kp_status cost(kp_cost_args* args) {
  args->flops = 2.0 * (double)args->problem->inputs[0]->shape[0];
  args->bytes = 8 * args->flops;
  return KP_OK;
}

static kp_status tolerance(kp_tolerance_args* args) {
  args->tolerance = 1e-13;
  return KP_OK;
}

static kp_status spot_check(kp_spot_check_args* args) {
  if (args->capacity == 0 || args->problem->inputs[0]->shape[0] == 0) return KP_OK;
  args->count = 1;
  args->indices[0] = 0;
  *(double*)args->values = element(args->problem, parameter(args->problem, "factor")->number, 0);
  return KP_OK;
}

static kp_status supports(kp_supports_args* args) {
  const kp_device* device = args->problem->device;
  if (device->kind != KP_DEVICE_CPU || device->alignment < 8) {
    return say(args->message, KP_FAILED, "the device's layout has changed");
  }
  args->priority = *(const int*)args->context;
  return KP_OK;
}

static kp_status workspace_size(kp_workspace_args* args) {
  args->bytes = sizeof(double);
  return KP_OK;
}

static kp_status prepare(kp_prepare_args* args) {
  double* factor = malloc(sizeof *factor);
  if (factor == NULL) return say(args->message, KP_FAILED, "out of memory");
  *factor = parameter(args->problem, "factor")->number;
  args->state = factor;
  return KP_OK;
}

static kp_status launch(kp_launch_args* args) {
  const kp_problem* problem = args->problem;
  if (args->struct_size < sizeof *args || problem->struct_size < sizeof *problem ||
      args->workspace_bytes < sizeof(double) || problem->inputs[0]->strides[0] != 1) {
    return say(args->message, KP_FAILED, "the launch's layout has changed");
  }
  double* factor = args->workspace;
  *factor = *(const double*)args->state;
  double* y = problem->outputs[0]->data;
  for (int64_t i = 0; i < problem->inputs[0]->shape[0]; ++i) y[i] = element(problem, *factor, i);
  return KP_OK;
}

static void release(kp_release_args* args) { free(args->state); }

static const char* const input_names[] = {"x"};
static const char* const parameter_names[] = {"factor", "offsets"};
static const char* const configs[] = {"plain"};
static const int priority = 3;

static const kp_parameter factor = {sizeof factor, "factor", KP_PARAMETER_NUMBER, 1, NULL, "", 0,
                                    NULL};
static const kp_parameter offsets = {
    sizeof offsets, "offsets", KP_PARAMETER_ARRAY, 0, "[0]", "", 0, NULL};
static const kp_parameter* const parameters[] = {&factor, &offsets};
static const kp_sample sample = {sizeof sample, "[$n]", "factor: 3, offsets: [1, 2]", "float64"};
static const kp_sample* const samples[] = {&sample};

static const kp_operation operation = {
    sizeof operation, NULL, "affine", "",    1,    input_names, 1,         1, 1, 2,
    parameters,       1,    samples,  infer, cost, tolerance,   spot_check};
static const kp_operation* const operations[] = {&operation};

static const kp_implementation reference = {sizeof reference,
                                            &priority,
                                            "affine",
                                            "reference",
                                            "",
                                            KP_DEVICE_CPU,
                                            KP_FLAG_REPEATABLE | KP_FLAG_IN_PLACE,
                                            2,
                                            parameter_names,
                                            1,
                                            configs,
                                            supports,
                                            workspace_size,
                                            prepare,
                                            launch,
                                            release};
static const kp_implementation* const implementations[] = {&reference};

const kp_plugin* kernelpipe_plugin(const kp_host* host) {
  static const kp_plugin plugin = {sizeof plugin,   1,   0, "frozen", "1.0", 1, operations, 1,
                                   implementations, NULL};
  return host->abi_major == 1 && host->get_extension("no such thing") == NULL ? &plugin : NULL;
}
