#include "mesh/siphash.h"

#include <gtest/gtest.h>

namespace lockstep {
namespace {

// From the reference vectors: the key is the bytes 0 to 15, and a message of n bytes is the bytes 0 to n - 1.
TEST(SipHash, GivesTheReferenceValues) {
  const Secret key = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
  EXPECT_EQ(siphash(key, {}), 0x726fdb47dd0e0e31);
  EXPECT_EQ(siphash(key, std::span(key).first(1)), 0x93f5f5799a932462);
  EXPECT_EQ(siphash(key, key), 0x3f2acc7f57c29bdb);
}

}  // namespace
}  // namespace lockstep
