#pragma once

#include <algorithm>
#include <chrono>

#include "base/error.h"

namespace lockstep {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Millis = std::chrono::milliseconds;

// A timeout for poll(): up to the deadline, and at most `longest`.
inline int millis_until(Instant deadline, Millis longest) {
  return static_cast<int>(std::clamp(std::chrono::ceil<Millis>(deadline - Clock::now()), Millis(0), longest).count());
}

inline std::string timed_out_after(Millis timeout) {
  return text("timed out after ", std::chrono::duration<double>(timeout).count(), " s");
}

}  // namespace lockstep
