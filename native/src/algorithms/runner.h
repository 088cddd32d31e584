#pragma once

#include "algorithms/call.h"
#include "algorithms/gossip.h"

namespace lockstep {

// Runs collectives. Each round spreads the signatures of as many calls as fit, with the small inputs riding along.
// Then the calls of the round finish in order, from what rode or by their algorithms.
class Runner {
 public:
  Runner(const Topology& topology, Exchange& exchange);

  [[nodiscard]] std::vector<int> partners() const { return gossip_.partners(); }

  void run(std::span<const lockstep_call> calls);
  void compare_signatures(std::span<const lockstep_call> calls) { agree(sign(calls), calls); }

 private:
  [[nodiscard]] Call view(const lockstep_call& call) const {
    return {call, context_.topology.rank(), context_.topology.size()};
  }
  [[nodiscard]] Gossip::Header sign(std::span<const lockstep_call> calls) const;
  const std::vector<Gossip::Record>& agree(const Gossip::Header& header, std::span<const lockstep_call> calls);
  void board_round(std::span<const lockstep_call> calls, Gossip::Header& header);
  [[nodiscard]] bool reads_output_of(const Call& call, std::span<const lockstep_call> earlier) const;
  void finish(const Call& call);

  Context context_;
  size_t ride_limit_;
  Gossip gossip_;
  std::vector<ConstBytes> payloads_;
};

}  // namespace lockstep
