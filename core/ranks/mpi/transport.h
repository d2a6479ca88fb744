/* All that kernelpipe asks of MPI. It is a library of its own, loaded only under --distribute, so
 * that a cluster can build it for its own MPI:
 *
 *   mpicc -shared -fPIC transport.c -o libkernelpipe_mpi.so
 *
 * MPI ends the whole job if a call fails. */
#ifndef KERNELPIPE_TRANSPORT_H
#define KERNELPIPE_TRANSPORT_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>

typedef struct kp_message_to_post {
  int peer;
  int is_outgoing;
  void* data;
  int bytes;
} kp_message_to_post;

typedef struct kp_transport {
  int rank;
  int ranks;
  int rank_on_machine;
  int ranks_on_machine;
  int (*takes_device_pointers)(void);
  /* Messages between two ranks arrive in the order in which they are posted. */
  void (*post)(const kp_message_to_post* message);
  void (*wait)(void); /* for all that are posted */
  void (*finish)(void);
  void (*abort)(int status);
} kp_transport;

#define KP_TRANSPORT_START "kp_transport_start_1"

/* NOLINTEND(modernize-*) */

#endif
