#pragma once

#include <vector>

#include "algorithms/topology.h"
#include "exchange/exchange.h"
#include "memory/mapping.h"

namespace lockstep {

// Private memory that grows to the largest size asked of it.
class Scratch {
 public:
  // What it held before is lost.
  Bytes take(size_t size) {
    if (size > memory_.bytes().size()) {
      memory_ = Mapping::anonymous(std::bit_ceil(size));
    }
    return memory_.bytes().first(size);
  }

 private:
  Mapping memory_;
};

// What an algorithm works with. The buffers are kept from call to call, so that a call allocates nothing.
struct Context {
  const Topology& topology;
  Exchange& exchange;

  // Long parts move in pieces of this many bytes, which bounds scratch memory whatever the size of a message.
  size_t piece_size = std::clamp(std::bit_floor(2 * kMiB / static_cast<size_t>(topology.size())), kKiB, 256 * kKiB);

  Scratch partials{};
  Scratch staging{};
  std::vector<Bytes> parts{};  // one for each rank
  std::vector<Operand> operands{};
  std::vector<const std::byte*> inputs{};
  std::vector<const std::byte*> partial_inputs{};
};

// The size of slices that cut a whole among `count` ranks. Whole cache lines, so that no two ranks write one line.
inline size_t slice_size(size_t whole, size_t count) { return round_up(divide_up(whole, count), kCacheLine); }

inline Bytes slice_of(Bytes whole, size_t count, size_t index) {
  const size_t size = slice_size(whole.size(), count);
  return clip(whole, index * size, size);
}

}  // namespace lockstep
