#pragma once

#include "base/clock.h"
#include "transport/link.h"

namespace lockstep {

class LinkSource {
 public:
  virtual ~LinkSource() = default;

  // May block while it connects. The link outlives its user.
  virtual Link& link(int peer, Instant deadline) = 0;
};

}  // namespace lockstep
