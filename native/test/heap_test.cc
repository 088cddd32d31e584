#include "memory/heap.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace lockstep {
namespace {

size_t resident_bytes(const Heap& heap) {
  struct stat status {};
  fstat(heap.file().get(), &status);
  return static_cast<size_t>(status.st_blocks) * 512;
}

TEST(Heap, GivesAFreedBlockOutAgainZeroed) {
  Heap heap(true);
  const Heap::Block first = heap.allocate(100'000);
  first.bytes[99'999] = std::byte{7};
  heap.free(first);
  const Bytes second = heap.allocate(100'000).bytes;
  EXPECT_EQ(second.data(), first.bytes.data());
  EXPECT_EQ(second[99'999], std::byte{0});
}

TEST(Heap, NeverReusesWhatWasOutAtAFailureButPoolsLaterBlocks) {
  Heap heap(true);
  const Heap::Block lent = heap.allocate(kMiB);
  heap.note_failure();
  heap.free(lent);
  EXPECT_EQ(resident_bytes(heap), 0);
  const Heap::Block later = heap.allocate(kMiB);
  EXPECT_FALSE(overlap(later.bytes, lent.bytes));
  heap.free(later);
  EXPECT_EQ(heap.allocate(kMiB).bytes.data(), later.bytes.data());
}

TEST(Heap, KeepsNoPagesOncePoolingHasStopped) {
  Heap heap(true);
  const Heap::Block pooled = heap.allocate(kMiB);
  const Heap::Block live = heap.allocate(kMiB);
  heap.free(pooled);
  heap.stop_pooling();
  EXPECT_EQ(resident_bytes(heap), kMiB);
  heap.free(live);
  EXPECT_EQ(resident_bytes(heap), 0);
}

TEST(Heap, ShowsItsBlocksToAPeerInEverySegment) {
  Heap heap(true);
  PeerHeap peer{Fd(dup(heap.file().get()))};
  for (const size_t size : {size_t{1}, 5 * kKiB, kFirstSegmentSize + 1}) {
    const Bytes block = heap.allocate(size).bytes.first(size);
    block.back() = std::byte{42};
    EXPECT_EQ(peer.view(heap.offset_of(block).value(), size).back(), std::byte{42});
  }
}

TEST(Heap, KnowsNothingOfOtherMemory) {
  Heap shared(true);
  Heap unshared(false);
  shared.allocate(1);
  const Bytes block = unshared.allocate(64).bytes;
  EXPECT_FALSE(shared.offset_of(block));
  EXPECT_FALSE(unshared.offset_of(block));
}

TEST(Heap, KeepsItsBlocksAndItsIdlePagesWithinItsLimit) {
  Heap heap(true, 4 * kMiB);
  const Heap::Block first = heap.allocate(3 * kMiB);
  EXPECT_THROW(heap.allocate(2 * kMiB), Error);
  heap.free(first);
  heap.allocate(2 * kMiB);
  EXPECT_EQ(resident_bytes(heap), 2 * kMiB);
  heap.allocate(2 * kMiB);
  EXPECT_THROW(heap.allocate(1), Error);
}

TEST(Heap, RefusesMoreThanTheMachineHas) { EXPECT_THROW(Heap(true).allocate(size_t{1} << 60), Error); }

TEST(PeerHeap, RefusesMemoryThatIsNotThere) {
  Heap heap(true);
  heap.allocate(1);
  PeerHeap peer{Fd(dup(heap.file().get()))};
  EXPECT_THROW(peer.view(kFirstSegmentSize - 1, 2), Error);
  EXPECT_THROW(peer.view(kFirstSegmentSize, 1), Error);
  EXPECT_THROW(peer.view(SIZE_MAX, 1), Error);
}

TEST(Mapping, RefusesAFileThatCouldShrink) {
  const Fd file(memfd_create("unsealed", MFD_CLOEXEC));
  grow_memory_file(file, kMiB);
  EXPECT_THROW(Mapping::shared(file, 0, kMiB), Error);
}

}  // namespace
}  // namespace lockstep
