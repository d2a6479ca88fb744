/* A plugin extension through which an operation says that a step's result already lies in its first
 * input, as a reshape's does. The host may then share that memory, and run nothing. */
#ifndef KERNELPIPE_ALIAS_ABI_H
#define KERNELPIPE_ALIAS_ABI_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <kernelpipe/abi.h>

#define KP_EXTENSION_ALIAS "kernelpipe.alias/1"

typedef struct kp_alias_args {
  size_t struct_size;
  const void* context;       /* the operation's */
  const kp_problem* problem; /* it has one output, of the first input's dtype and not empty */
  kp_message* message;
  const char* operation; /* one of the plugin's own */
  int64_t first;         /* out: the result is the input's elements from this row-major index on */
} kp_alias_args;

typedef struct kp_alias_extension {
  size_t struct_size;
  kp_status (*alias)(kp_alias_args*); /* KP_REFUSED: this step's result must be computed */
} kp_alias_extension;

/* NOLINTEND(modernize-*) */
#endif
