#include "transport/ring_copier.h"

#include <gtest/gtest.h>

#include <vector>

namespace lockstep {
namespace {

// Runs a round of copies at these costs, and returns how many of them streamed.
unsigned streamed_in_round(StoreChoice& choice, double plain_cost, double streaming_cost, unsigned preempted = ~0U) {
  unsigned streamed = 0;
  for (unsigned copy = 0; copy < StoreChoice::kCopiesInRound; ++copy) {
    const double cost = choice.streams() ? streaming_cost : plain_cost;
    streamed += choice.streams() ? 1U : 0U;
    choice.note_copy(copy == preempted ? 1000 : cost);
  }
  return streamed;
}

constexpr unsigned kOnlyTrials = StoreChoice::kTimedCopies / 2;
constexpr unsigned kAllButTrials = StoreChoice::kCopiesInRound - kOnlyTrials;

TEST(StoreChoice, FollowsTheCoresAsTheyMoveApartAndTogether) {
  StoreChoice choice;
  EXPECT_EQ(streamed_in_round(choice, 1.2, 1), kOnlyTrials);
  EXPECT_EQ(streamed_in_round(choice, 3, 1), kAllButTrials);
  EXPECT_EQ(streamed_in_round(choice, 0.9, 1), kOnlyTrials);
}

TEST(StoreChoice, IsNotMisledByOneCopyThatLostItsCore) {
  StoreChoice choice;
  for (unsigned preempted = 0; preempted < StoreChoice::kTimedCopies; ++preempted) {
    EXPECT_EQ(streamed_in_round(choice, 1, 1, preempted), kOnlyTrials);
    EXPECT_EQ(streamed_in_round(choice, 3, 1, preempted), kAllButTrials);
  }
}

TEST(RingCopier, WritesExactlyTheSlotWithEitherKindOfStore) {
  RingCopier copier;
  for (size_t copy = 0; copy < 2 * StoreChoice::kTimedCopies; ++copy) {
    const std::vector<std::byte> from(16 * kKiB + 13 * copy, static_cast<std::byte>(copy + 1));
    std::vector<std::byte> expected = from;
    expected.resize(from.size() + kCacheLine);
    std::vector<std::byte> found(expected.size());

    copier.copy(std::span(found).first(from.size()), from);

    ASSERT_EQ(found, expected) << "copy " << copy;
  }
}

}  // namespace
}  // namespace lockstep
