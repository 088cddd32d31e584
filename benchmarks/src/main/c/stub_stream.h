// The stubs of CUDA and NCCL have no threads. A stream, or an event, is only the time at which its work will be over.
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

typedef struct {
  _Atomic int64_t end_nanos;
} Timeline;

static inline int64_t now_nanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

// The default stream, which is null, never has work.
static inline int64_t end_of(const Timeline* timeline) { return timeline ? timeline->end_nanos : 0; }

static inline void postpone(Timeline* timeline, int64_t end_nanos) {
  if (timeline && timeline->end_nanos < end_nanos) {
    atomic_store_explicit(&timeline->end_nanos, end_nanos, memory_order_release);
  }
}
