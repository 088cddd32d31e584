#include "algorithms/collectives.h"

namespace lockstep {

// As an allReduce, but the owner of a slice reduces it into scratch memory and sends it to the root alone.
void reduce(Context& context, const Call& call) {
  const Topology& topology = context.topology;
  for_each_piece_of_slices(context, call.output(), [&] {
    const Bytes ours = part(context, topology.rank());
    if (topology.rank() == call.root()) {
      reduce_parts(context, call, ours);
      topology.for_each_peer([&](int peer) { context.exchange.receive(peer, part(context, peer)); });
    } else {
      const Bytes result = context.staging.take(ours.size());
      reduce_parts(context, call, result);
      context.exchange.send(call.root(), result);
    }
    context.exchange.finish_step();
  });
}

}  // namespace lockstep
