#include "transport.h"

#include <mpi.h>
#include <stdlib.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static MPI_Request* posted;
static int posted_count;
static int posted_room;

static void post(const kp_message_to_post* message) {
  if (posted_count == posted_room) {
    posted_room = 2 * posted_room + 16;
    MPI_Request* const grown =
        (MPI_Request*)realloc((void*)posted, posted_room * sizeof(MPI_Request));
    if (grown == NULL) abort();
    posted = grown;
  }
  MPI_Request* const request = &posted[posted_count++];
  if (message->is_outgoing) {
    MPI_Isend(message->data, message->bytes, MPI_BYTE, message->peer, 0, MPI_COMM_WORLD, request);
  } else {
    MPI_Irecv(message->data, message->bytes, MPI_BYTE, message->peer, 0, MPI_COMM_WORLD, request);
  }
}

static void wait_for_all(void) {
  for (int i = 0; i < posted_count; ++i) MPI_Wait(&posted[i], MPI_STATUS_IGNORE);
  posted_count = 0;
}

static void finish(void) { MPI_Finalize(); }

static void abort_all(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

#if (defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
/* Open MPI 4's query tells only how it was built, and conda-forge's has CUDA switched off. */
static int is_cuda_switched_off(void) {
  int threading = 0;
  int index = 0;
  int count = 0;
  long long setting = 1;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  MPI_T_init_thread(MPI_THREAD_SERIALIZED, &threading);
  if (MPI_T_cvar_get_index("opal_cuda_support", &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS) {
    MPI_T_cvar_read(handle, &setting);
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return setting == 0;
}

static int takes_device_pointers(void) {
  return MPIX_Query_cuda_support() && !is_cuda_switched_off();
}
#else
static int takes_device_pointers(void) { return 0; }
#endif

__attribute__((visibility("default"))) const kp_transport* kp_transport_start_1(void) {
  static kp_transport transport = {.takes_device_pointers = takes_device_pointers,
                                   .post = post,
                                   .wait = wait_for_all,
                                   .finish = finish,
                                   .abort = abort_all};
  int threading = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &transport.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &transport.ranks);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &transport.rank_on_machine);
  MPI_Comm_size(machine, &transport.ranks_on_machine);
  MPI_Comm_free(&machine);
  return &transport;
}
