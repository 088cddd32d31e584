#include "transport/ring_copier.h"

#include "base/clock.h"
#include "kernels/copy.h"

namespace lockstep {
namespace {

// Streaming makes the reader fetch from memory too, so it has to win by this factor.
constexpr double kMarginToStream = 1.6;

}  // namespace

void StoreChoice::note_copy(double cost_per_byte) {
  if (is_timed()) {
    // The least, since a thread that loses its core in a copy sees any cost.
    double& least = streams() ? least_streaming_cost_ : least_plain_cost_;
    least = copies_ < 2 ? cost_per_byte : std::min(least, cost_per_byte);
    prefers_streaming_ = least_plain_cost_ > kMarginToStream * least_streaming_cost_;
  }
  copies_ = (copies_ + 1) % kCopiesInRound;
}

void RingCopier::copy_by_choice(Bytes slot, ConstBytes from) {
  const Instant start = choice_.is_timed() ? Clock::now() : Instant();
  if (choice_.streams()) {
    copy_past_caches(slot, from);
  } else {
    copy_bytes(slot, from);
  }
  const Instant end = choice_.is_timed() ? Clock::now() : Instant();
  choice_.note_copy(static_cast<double>((end - start).count()) / static_cast<double>(from.size()));
}

}  // namespace lockstep
