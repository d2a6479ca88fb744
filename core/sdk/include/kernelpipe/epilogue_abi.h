/* A plugin extension that writes the elementwise end of a group as CUDA source, so that the plugin
 * which runs the group's first member can apply it to each result before it leaves the chip.
 * A bidder finds the table in kp_group.
 *
 * The source defines the macro KP_EPILOGUE and this class, where T is the first member's dtype:
 *
 *   struct kp::Epilogue {
 *     // The group's inputs, then its outputs.
 *     explicit Epilogue(const void* const* tensors);
 *     // Starts the loads that go with the results from a row-major index on.
 *     template <int lanes> struct Loaded;
 *     template <int lanes> Loaded<lanes> load(Int64 first) const;
 *     // Computes the other members there, and stores the group's outputs.
 *     template <int lanes> void store(Int64 first, const Loaded<lanes>&, const T (&)[lanes]) const;
 *   };
 *
 * `lanes` is a power of two that divides `first`. An element may be stored again, to correct it. */
#ifndef KERNELPIPE_EPILOGUE_ABI_H
#define KERNELPIPE_EPILOGUE_ABI_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <kernelpipe/fusion_abi.h>
#include <kernelpipe/jit_abi.h>

#define KP_EXTENSION_EPILOGUE "kernelpipe.epilogue/1"

typedef struct kp_epilogue_args {
  size_t struct_size;
  const kp_group* group;
  kp_message* message;
  /* The rest is output, and the writer's until it is next called. The first source is to be
   * included, and the others are its headers. With none, the only output is the first member's
   * result as it lies, in another shape. */
  size_t source_count;
  const kp_source* const* sources;
  size_t option_count;
  const char* const* options; /* that the compiler needs */
  double seconds;             /* beyond what storing the first member's result would take */
} kp_epilogue_args;

struct kp_epilogue_extension {
  size_t struct_size;
  kp_status (*write)(kp_epilogue_args*); /* KP_REFUSED: the other members are no epilogue */
};

/* NOLINTEND(modernize-*) */
#endif
