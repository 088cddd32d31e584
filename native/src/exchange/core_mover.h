#pragma once

#include "base/clock.h"
#include "transport/link.h"

namespace lockstep {

// Parts two ranks that take turns on one core. The scheduler can leave them so for seconds while another core idles,
// since both always look busy and their caches warm. No thread stays pinned.
class CoreMover {
 public:
  // Returns whether it moved this thread.
  bool part_from(Link& link, Instant now);

  // A long yield just after a move means that the new core was not idle, which is worse than sharing with a peer.
  void note_yield(Instant start, Instant end);

 private:
  Instant moved_at_;
  Instant next_move_;
};

}  // namespace lockstep
