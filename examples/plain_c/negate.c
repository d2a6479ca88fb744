/* A whole plugin in C99: y = -x. */
#include <kernelpipe/abi.h>
#include <stdio.h>

static kp_status infer(kp_infer_args* args) {
  const DLTensor* x = args->problem->inputs[0];
  if (x->ndim != 1 || x->dtype.code != kDLFloat || x->dtype.bits != 32) {
    snprintf(args->message->text, sizeof args->message->text, "needs a float32 vector");
    return KP_REFUSED;
  }
  args->outputs[0]->dtype = x->dtype;
  args->outputs[0]->rank = 1;
  args->outputs[0]->shape[0] = x->shape[0];
  return KP_OK;
}

static kp_status launch(kp_launch_args* args) {
  const DLTensor* x = args->problem->inputs[0];
  float* y = args->problem->outputs[0]->data;
  for (int64_t i = 0; i < x->shape[0]; ++i) y[i] = -((const float*)x->data)[i];
  return KP_OK;
}

static const kp_sample sample = {
    .struct_size = sizeof sample, .shapes = "[$n]", .dtypes = "float32"};

static const kp_operation negate = {
    .struct_size = sizeof negate,
    .name = "negate",
    .min_inputs = 1,
    .max_inputs = 1,
    .output_count = 1,
    .sample_count = 1,
    .samples = (const kp_sample* const[]){&sample},
    .infer = infer,
};

static const kp_implementation reference = {
    .struct_size = sizeof reference,
    .operation = "negate",
    .name = "reference",
    .device_kind = KP_DEVICE_CPU,
    .flags = KP_FLAG_REPEATABLE | KP_FLAG_IN_PLACE,
    .launch = launch,
};

static const kp_plugin plugin = {
    .struct_size = sizeof plugin,
    .abi_major = KP_ABI_MAJOR,
    .name = "negate",
    .version = "1.0",
    .operation_count = 1,
    .operations = (const kp_operation* const[]){&negate},
    .implementation_count = 1,
    .implementations = (const kp_implementation* const[]){&reference},
};

const kp_plugin* kernelpipe_plugin(const kp_host* host) {
  (void)host;
  return &plugin;
}
