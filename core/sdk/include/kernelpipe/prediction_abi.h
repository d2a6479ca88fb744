/* A plugin extension through which an implementation tells what its cost model expects of a step.
 * The host only reports it, so that the model can be held against measurements. */
#ifndef KERNELPIPE_PREDICTION_ABI_H
#define KERNELPIPE_PREDICTION_ABI_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <kernelpipe/abi.h>

#define KP_EXTENSION_PREDICTION "kernelpipe.prediction/1"

typedef struct kp_predict_args {
  size_t struct_size;
  const void* context;       /* the implementation's */
  const kp_problem* problem; /* one that it supports */
  kp_message* message;
  const kp_implementation* implementation; /* one of the plugin's own */
  double seconds;                          /* out */
} kp_predict_args;

typedef struct kp_prediction_extension {
  size_t struct_size;
  kp_status (*predict)(kp_predict_args*); /* KP_REFUSED: it has no model of this step */
} kp_prediction_extension;

/* NOLINTEND(modernize-*) */
#endif
