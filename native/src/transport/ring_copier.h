#pragma once

#include "base/bytes.h"

namespace lockstep {

// Chooses between plain and streaming stores, by timing a few copies of each kind now and then.
class StoreChoice {
 public:
  static constexpr unsigned kTimedCopies = 4;
  static constexpr unsigned kCopiesInRound = 128;

  // These two describe the next copy.
  [[nodiscard]] bool is_timed() const { return copies_ < kTimedCopies; }
  [[nodiscard]] bool streams() const { return is_timed() ? copies_ % 2 == 1 : prefers_streaming_; }

  // The cost, in any unit, counts only for a timed copy.
  void note_copy(double cost_per_byte);

 private:
  unsigned copies_ = 0;
  bool prefers_streaming_ = false;
  double least_plain_cost_ = 0;
  double least_streaming_cost_ = 0;
};

// Copies into a ring. A plain store must first take its line from the reader's cache, which between distant cores takes
// three times as long as going through memory. Between near ones it is quicker, and a scheduler changes which they are.
class RingCopier {
 public:
  void copy(Bytes slot, ConstBytes from) {
    if (from.size() < kLeastToChoose) {
      copy_bytes(slot, from);
    } else {
      copy_by_choice(slot, from);
    }
  }

 private:
  static constexpr size_t kLeastToChoose = 8 * kKiB;

  [[gnu::noinline]] void copy_by_choice(Bytes slot, ConstBytes from);

  StoreChoice choice_;
};

}  // namespace lockstep
