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
  [[nodiscard]] bool talks_to_all() const { return gossip_.has_one_step(); }
  [[nodiscard]] Gossip::Header sign(std::span<const lockstep_call> calls) const;

  // `is_sent` is for a lone call whose record has gone out already.
  void run(std::span<const lockstep_call> calls, bool is_sent = false);
  void vote(std::span<const lockstep_call> calls, lockstep_vote& vote);

 private:
  [[nodiscard]] Call view(const lockstep_call& call) const {
    return {call, context_.topology.rank(), context_.topology.size()};
  }
  const std::vector<Gossip::Record>& agree(const Gossip::Header& header, std::span<const lockstep_call> calls,
                                           bool is_sent);
  void board_round(std::span<const lockstep_call> calls, Gossip::Header& header);
  [[nodiscard]] bool reads_output_of(const Call& call, std::span<const lockstep_call> earlier) const;
  void finish(const Call& call);
  void run_algorithm(const Call& call);

  Context context_;
  size_t ride_limit_;
  Gossip gossip_;
  std::vector<ConstBytes> payloads_;
};

}  // namespace lockstep
