#include "algorithms/collectives.h"

namespace lockstep {

void move_directly(Context& context, const Call& call) {
  Exchange& exchange = context.exchange;
  const int rank = context.topology.rank();
  // A permute in place overwrites from one peer what it sends to another.
  const bool is_permute = call.kind() == LOCKSTEP_PERMUTE;
  const int source = is_permute ? call.source() : kNobody;
  const int target = is_permute ? call.target() : kNobody;
  if (source != kNobody && source != rank && target != kNobody && overlap(call.input(), call.output())) {
    exchange.replace(target, source, call.output());
  } else {
    context.topology.for_each_peer([&](int peer) {
      if (overlap(call.to(peer), call.from(peer))) {
        exchange.replace(peer, peer, call.from(peer));
      } else {
        exchange.send(peer, call.to(peer));
        exchange.receive(peer, call.from(peer));
      }
    });
    exchange.copy(call.from(rank), call.to(rank));
  }
  exchange.finish_step();
}

}  // namespace lockstep
