#include "exchange/core_mover.h"

#include <sched.h>

namespace lockstep {
namespace {

constexpr Millis kBetweenMoves(4);
constexpr Millis kLongYield(1);
constexpr Millis kTrial(10);
constexpr Millis kRestWhenCrowded(1000);

void leave_this_core() {
  cpu_set_t allowed;
  const int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(static_cast<size_t>(core), &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
}

}  // namespace

bool CoreMover::part_from(Link& link, Instant now) {
  if (now < next_move_ || !link.shares_core()) {
    return false;
  }
  // Or the peer, which runs while we move, would follow us.
  link.hide_core();
  leave_this_core();
  moved_at_ = now;
  next_move_ = now + kBetweenMoves;
  return true;
}

void CoreMover::note_yield(Instant start, Instant end) {
  if (end - start > kLongYield && start - moved_at_ < kTrial) {
    leave_this_core();
    moved_at_ = {};
    next_move_ = end + kRestWhenCrowded;
  }
}

}  // namespace lockstep
