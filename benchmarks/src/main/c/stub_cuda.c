// A libcuda.so.1 that costs nothing, so that all the time that is measured on it is Lockstep's. Its devices' memory is
// the host's, and copies happen at once.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stub_stream.h"

// NOLINTBEGIN(misc-unused-parameters): the vendor chose them.

enum { kSuccess = 0, kInvalidValue = 1, kOutOfMemory = 2, kNotReady = 600 };
enum { kDevices = 2, kUuidBytes = 16, kVersion = 12080 };

static char contexts[kDevices];
static _Thread_local void* current_context;

static int give_number(int* out, int value) {
  *out = value;
  return kSuccess;
}

static int give_pointer(void** out, void* value) {
  *out = value;
  return kSuccess;
}

static int allocate(void** out, size_t bytes) {
  *out = calloc(1, bytes);
  return *out ? kSuccess : kOutOfMemory;
}

static int release(void* memory) {
  free(memory);
  return kSuccess;
}

static int copy(void* to, const void* from, size_t bytes) {
  memmove(to, from, bytes);
  return kSuccess;
}

int cuInit(unsigned flags) { return kSuccess; }
int cuDriverGetVersion(int* version) { return give_number(version, kVersion); }
int cuGetErrorString(int status, void** text) { return give_pointer(text, "an error of the stub"); }

int cuDeviceGetCount(int* count) { return give_number(count, kDevices); }
int cuDeviceGet(int* device, int ordinal) { return give_number(device, ordinal); }
int cuDeviceGetName(char* name, int capacity, int device) { return snprintf(name, capacity, "Stub") < 0; }

int cuDeviceGetUuid_v2(char* uuid, int device) {
  memset(uuid, device + 1, kUuidBytes);
  return kSuccess;
}

int cuDevicePrimaryCtxRetain(void** context, int device) { return give_pointer(context, &contexts[device]); }
int cuCtxGetCurrent(void** context) { return give_pointer(context, current_context); }
int cuCtxSetCurrent(void* context) { return give_pointer(&current_context, context); }

int cuMemAlloc_v2(void** address, size_t bytes) { return allocate(address, bytes); }
int cuMemFree_v2(void* address) { return release(address); }
int cuMemAllocHost_v2(void** address, size_t bytes) { return allocate(address, bytes); }
int cuMemHostRegister_v2(void* address, size_t bytes, unsigned flags) { return kSuccess; }
int cuMemHostUnregister(void* address) { return kSuccess; }
int cuPointerGetAttribute(void* value, int attribute, void* address) { return kInvalidValue; }

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Timeline* stream) { return copy(to, from, bytes); }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Timeline* stream) { return copy(to, from, bytes); }
int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Timeline* stream) { return copy(to, from, bytes); }

int cuMemsetD8Async(void* address, unsigned char value, size_t bytes, Timeline* stream) {
  memset(address, value, bytes);
  return kSuccess;
}

int cuModuleLoadData(void** module, const void* image) { return give_pointer(module, current_context); }
int cuModuleGetFunction(void** function, void* module, const char* name) { return give_pointer(function, module); }

int cuLaunchKernel(void* function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
                   unsigned threads_y, unsigned threads_z, unsigned shared_bytes, Timeline* stream, void** parameters,
                   void** extra) {
  return kSuccess;
}

int cuStreamCreate(void** stream, unsigned flags) { return allocate(stream, sizeof(Timeline)); }

int cuStreamSynchronize(Timeline* stream) {
  const int64_t end = end_of(stream);
  while (now_nanos() < end) {
  }
  return kSuccess;
}

int cuStreamWaitEvent(Timeline* stream, Timeline* event, unsigned flags) {
  postpone(stream, end_of(event));
  return kSuccess;
}

int cuEventCreate(void** event, unsigned flags) { return allocate(event, sizeof(Timeline)); }
int cuEventDestroy_v2(Timeline* event) { return release(event); }

int cuEventRecord(Timeline* event, Timeline* stream) {
  event->end_nanos = end_of(stream);
  return kSuccess;
}

int cuEventQuery(Timeline* event) { return now_nanos() < end_of(event) ? kNotReady : kSuccess; }

// NOLINTEND(misc-unused-parameters)
