/* A plugin extension through which an operation remarks on a step that is valid, but may not do
 * what its author meant. The host asks once, after `infer`, and shows the answer as a note. */
#ifndef KERNELPIPE_ADVICE_ABI_H
#define KERNELPIPE_ADVICE_ABI_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <kernelpipe/abi.h>

#define KP_EXTENSION_ADVICE "kernelpipe.advice/1"

typedef struct kp_advise_args {
  size_t struct_size;
  const void* context;       /* the operation's */
  const kp_problem* problem; /* with its outputs' types */
  kp_message* message;
  const char* operation; /* one of the plugin's own */
  const char* note;      /* out, preset to NULL: the plugin's, until it is next called */
} kp_advise_args;

typedef struct kp_advice_extension {
  size_t struct_size;
  kp_status (*advise)(kp_advise_args*);
} kp_advice_extension;

/* The host's extension, for what a plugin has to say in any other callback. */
#define KP_EXTENSION_NOTES "kernelpipe.notes/1"

typedef struct kp_notes_extension {
  size_t struct_size;
  void (*note)(const char* text); /* on the thread that the host called */
} kp_notes_extension;

/* NOLINTEND(modernize-*) */
#endif
