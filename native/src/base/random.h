#pragma once

#include "base/error.h"
#include "base/old_glibc.h"

namespace lockstep {

// Fit for secrets.
template <class T>
T random_value() {
  static_assert(sizeof(T) <= 256, "larger reads may come back short");
  T value;
  while (getrandom(&value, sizeof(T), 0) != sizeof(T)) {
    if (errno != EINTR) {
      throw_errno("read random bytes");
    }
  }
  return value;
}

}  // namespace lockstep
