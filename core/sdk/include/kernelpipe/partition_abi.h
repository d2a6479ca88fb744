/* A plugin extension through which an operation says how ranks can share one of its steps. Each
 * rank then runs the unchanged implementations on a slab: some rows of the first axis. */
#ifndef KERNELPIPE_PARTITION_ABI_H
#define KERNELPIPE_PARTITION_ABI_H

#include <kernelpipe/abi.h>

/* NOLINTBEGIN(modernize-*): this header is C. */

#define KP_EXTENSION_PARTITION "kernelpipe.partition/1"

/* What a slab's step gets of an input. */
enum {
  KP_SHARE_WHOLE = 0,
  KP_SHARE_ROWS = 1,        /* the slab's rows */
  KP_SHARE_ROW_NUMBERS = 2, /* all of it, less the number of the slab's first row */
  KP_SHARE_ONCE = 3         /* all of it on the first rank, and zeros on the others */
};

/* How the slabs' results make the whole one. */
enum {
  KP_JOIN_ROWS = 0, /* each is the slab's rows of it */
  KP_JOIN_SUM = 1,
  KP_JOIN_MIN = 2,
  KP_JOIN_MAX = 3,
  KP_JOIN_ONE = 4 /* one slab has each element, and the others have zero bits there */
};

/* Rows of the whole step. Where it wraps, `first` may be negative, and rows count modulo `rows`. */
typedef struct kp_slab {
  size_t struct_size;
  int64_t first;
  int64_t count;
  /* No other slab answers for these. They are all of it, unless the step has a reach and joins
   * rows, or sets `counts_own_rows`. */
  int64_t own_first;
  int64_t own_count;
} kp_slab;

typedef struct kp_partition_args {
  size_t struct_size;
  const void* context;       /* the operation's */
  const kp_problem* problem; /* the whole step */
  kp_message* message;
  const char* operation;   /* one of the plugin's own */
  const int32_t* is_large; /* for each input: it is costly to have whole */
  const kp_slab* slab;     /* null at first; the host then asks again for each slab */

  /* Out. They start as zeros, but for `divisor`. Text lasts until the plugin's next call. */
  int64_t rows;            /* the extent that is divided */
  int32_t* shares;         /* KP_SHARE_*, for each input */
  int64_t* reaches;        /* for each input: how far from a row of the result it is read */
  int32_t wraps;           /* the row before the first is the last; else the kernel decides */
  int32_t join;            /* KP_JOIN_* */
  int32_t counts_own_rows; /* a result that is not rows leaves out the slab's other rows */
  double divisor;          /* of a sum */
  const char* repeats;     /* null, or an integer parameter: how often the first input is updated */

  /* Out, for a slab. */
  int32_t is_idle; /* it adds nothing to KP_JOIN_SUM or KP_JOIN_ONE, and need not run */
  size_t setting_count;
  const char* const* settings; /* a parameter's name, then its value for this slab, and so on */

  int64_t repeats_together; /* out: `repeats` may be cut apart only at multiples of this */
} kp_partition_args;

typedef struct kp_partition_extension {
  size_t struct_size;
  kp_status (*partition)(kp_partition_args*); /* KP_REFUSED: every rank runs the whole step */
} kp_partition_extension;

/* NOLINTEND(modernize-*) */

#endif
