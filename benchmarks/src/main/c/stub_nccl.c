// A libnccl.so.2 that moves no data and waits for no peer. A call keeps its stream busy for a microsecond for each
// whole 1,024 elements, which lets a benchmark choose its kernel's time through the public API.
#include <stdlib.h>
#include <string.h>

#include "stub_stream.h"

// NOLINTBEGIN(misc-unused-parameters): the vendor chose them.

enum { kSuccess = 0, kSystemError = 2, kVersion = 22703, kElementsInAMicrosecond = 1024 };

typedef struct {
  char internal[128];
} UniqueId;

typedef struct {
  int size;
} Comm;

static int give_number(int* out, int value) {
  *out = value;
  return kSuccess;
}

static int create(Comm** out, int size) {
  *out = malloc(sizeof(Comm));
  return *out ? give_number(&(*out)->size, size) : kSystemError;
}

static int launch(size_t count, Timeline* stream) {
  const int64_t now = now_nanos();
  const int64_t start = end_of(stream) > now ? end_of(stream) : now;
  postpone(stream, start + (int64_t)(count / kElementsInAMicrosecond) * 1000);
  return kSuccess;
}

int ncclGetVersion(int* version) { return give_number(version, kVersion); }
const char* ncclGetErrorString(int status) { return "an error of the stub"; }
const char* ncclGetLastError(Comm* comm) { return ""; }

int ncclGetUniqueId(UniqueId* token) {
  memset(token, 1, sizeof(*token));
  return kSuccess;
}

int ncclCommInitRankConfig(Comm** comm, int size, UniqueId token, int rank, void* config) { return create(comm, size); }
int ncclCommSplit(Comm* parent, int color, int key, Comm** comm, void* config) { return create(comm, parent->size); }
int ncclCommGetAsyncError(Comm* comm, int* status) { return give_number(status, kSuccess); }
int ncclCommCount(Comm* comm, int* count) { return give_number(count, comm->size); }

int ncclCommDestroy(Comm* comm) {
  free(comm);
  return kSuccess;
}

int ncclCommAbort(Comm* comm) { return ncclCommDestroy(comm); }
int ncclGroupStart(void) { return kSuccess; }
int ncclGroupEnd(void) { return kSuccess; }

int ncclAllReduce(void* in, void* out, size_t count, int type, int op, Comm* comm, Timeline* stream) {
  return launch(count, stream);
}

int ncclReduce(void* in, void* out, size_t count, int type, int op, int root, Comm* comm, Timeline* stream) {
  return launch(count, stream);
}

int ncclReduceScatter(void* in, void* out, size_t count, int type, int op, Comm* comm, Timeline* stream) {
  return launch(count, stream);
}

int ncclBroadcast(void* in, void* out, size_t count, int type, int root, Comm* comm, Timeline* stream) {
  return launch(count, stream);
}

int ncclAllGather(void* in, void* out, size_t count, int type, Comm* comm, Timeline* stream) {
  return launch(count, stream);
}

int ncclSend(void* from, size_t count, int type, int peer, Comm* comm, Timeline* stream) {
  return launch(count, stream);
}
int ncclRecv(void* to, size_t count, int type, int peer, Comm* comm, Timeline* stream) { return launch(count, stream); }

// NOLINTEND(misc-unused-parameters)
