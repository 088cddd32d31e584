/* SYCL has no C interface, and oneCCL takes the address of a sycl::queue as its stream. This gives Java both. */
#ifndef LOCKSTEP_SYCL_H
#define LOCKSTEP_SYCL_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Functions return one of these, and never throw. */
enum { LOCKSTEP_SYCL_OK = 0, LOCKSTEP_SYCL_FAILED = 1, LOCKSTEP_SYCL_OUT_OF_MEMORY = 2 };

enum { LOCKSTEP_SYCL_ABI = 2, LOCKSTEP_SYCL_UUID_BYTES = 16 };

/* The types of elements. */
enum {
  LOCKSTEP_SYCL_BOOL = 0,
  LOCKSTEP_SYCL_INT8 = 1,
  LOCKSTEP_SYCL_UINT8 = 2,
  LOCKSTEP_SYCL_INT16 = 3,
  LOCKSTEP_SYCL_INT32 = 4,
  LOCKSTEP_SYCL_INT64 = 5,
  LOCKSTEP_SYCL_FLOAT16 = 6,
  LOCKSTEP_SYCL_BFLOAT16 = 7,
  LOCKSTEP_SYCL_FLOAT32 = 8,
  LOCKSTEP_SYCL_FLOAT64 = 9
};

/* Returns LOCKSTEP_SYCL_ABI, which rises with every change to this file. */
int32_t lockstep_sycl_abi(void);

/* The calling thread's last failure. */
const char* lockstep_sycl_last_error(void);

/* Devices are numbered as oneCCL numbers them: those of the first Level Zero platform. With none, the count is 0. */
int32_t lockstep_sycl_device_count(int32_t* count);
int32_t lockstep_sycl_device_name(int32_t index, char* name, int32_t capacity);
/* Writes zeros if the device has no UUID. */
int32_t lockstep_sycl_device_uuid(int32_t index, uint8_t* uuid);

/* Chooses the calling thread's device, which all that follows needs. The context is the platform's default one. */
int32_t lockstep_sycl_set_device(int32_t index);

int32_t lockstep_sycl_malloc_device(void** address, uint64_t bytes);
int32_t lockstep_sycl_malloc_host(void** address, uint64_t bytes);
int32_t lockstep_sycl_free(void* address);

/* A queue is the address of an in-order sycl::queue. Only one that was made here may be destroyed or synchronised. */
int32_t lockstep_sycl_queue_create(void** queue);
int32_t lockstep_sycl_queue_destroy(void* queue);
/* Blocks until the queue is empty, and fails if any of its work has. */
int32_t lockstep_sycl_queue_synchronize(void* queue);
int32_t lockstep_sycl_queue_wait_event(void* queue, void* event);

/* These only queue their work. */
int32_t lockstep_sycl_copy(void* to, const void* from, uint64_t bytes, void* queue);
int32_t lockstep_sycl_zero(void* address, uint64_t bytes, void* queue);

/* Compiles the kernels for the thread's device, and sets bit T of the result if they take type T there. It fails
 * unless a SYCL compiler built the shim. */
int32_t lockstep_sycl_load_kernels(int32_t* types);
/* These only queue their work. The first two go to and from INT32, and take BOOL, INT8, UINT8 and INT16. A BOOL widens
 * to 0 or 1, and narrows to the lowest bit. Other types narrow to their low bits. Integers divide towards zero. */
int32_t lockstep_sycl_widen(void* to, const void* from, int32_t type, uint64_t count, void* queue);
int32_t lockstep_sycl_narrow(void* to, const void* from, int32_t type, uint64_t count, void* queue);
int32_t lockstep_sycl_divide(void* address, int32_t type, uint64_t count, int32_t divisor, void* queue);

int32_t lockstep_sycl_event_create(void** event);
int32_t lockstep_sycl_event_destroy(void* event);
/* Makes the event stand for all that the queue holds now. The queue may be another library's. */
int32_t lockstep_sycl_event_record(void* event, void* queue);
int32_t lockstep_sycl_event_query(void* event, int32_t* done);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
