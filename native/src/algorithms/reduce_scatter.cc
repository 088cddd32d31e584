#include "algorithms/collectives.h"

namespace lockstep {
namespace {

void reduce_in_rank_order(Context& context, const Call& call, Bytes out) {
  const Topology& topology = context.topology;
  topology.for_each_peer([&](int peer) { context.exchange.send(peer, part(context, peer)); });
  context.exchange.fold(call.kernel(Stage::kWhole), out, in_rank_order(context, part(context, topology.rank())));
  context.exchange.finish_step();
}

// First each proxy folds its host's parts for the ranks that it stands for. Then each rank folds its proxies' partial
// results. So one copy of a part leaves a host, however many ranks the host has.
void reduce_by_host(Context& context, const Call& call, Bytes out) {
  const Topology& topology = context.topology;
  Exchange& exchange = context.exchange;
  const int rank = topology.rank();
  const Kernel to_partial = call.kernel(Stage::kToPartial);
  const size_t widening = to_partial.output_size / to_partial.input_size;
  const Bytes partials = context.partials.take(context.parts.size() * context.piece_size * widening);
  const auto partial_for = [&](int owner) {
    return partials.subspan(static_cast<size_t>(owner) * context.piece_size * widening,
                            part(context, owner).size() * widening);
  };

  for (int owner = 0; owner < topology.size(); ++owner) {
    const int proxy = topology.proxy(topology.our_host(), owner);
    if (proxy != rank) {
      exchange.send(proxy, part(context, owner));
      continue;
    }
    context.operands.clear();
    for (const int neighbour : topology.neighbours()) {
      context.operands.push_back(neighbour == rank ? Operand::at(part(context, owner).data())
                                                   : Operand::from(neighbour));
    }
    exchange.fold(to_partial, partial_for(owner), context.operands);
  }
  exchange.finish_step();

  topology.for_each_peer([&](int owner) {
    if (topology.proxy(topology.our_host(), owner) == rank) {
      exchange.send(owner, partial_for(owner));
    }
  });
  context.operands.clear();
  for (int host = 0; host < topology.host_count(); ++host) {
    context.operands.push_back(host == topology.our_host() ? Operand::at(partial_for(rank).data())
                                                           : Operand::from(topology.proxy(host, rank)));
  }
  exchange.fold(call.kernel(Stage::kFromPartial), out, context.operands);
  exchange.finish_step();
}

}  // namespace

void reduce_parts(Context& context, const Call& call, Bytes out) {
  if (context.topology.folds_by_host()) {
    reduce_by_host(context, call, out);
  } else {
    reduce_in_rank_order(context, call, out);
  }
}

void reduce_scatter(Context& context, const Call& call) {
  const size_t piece_size = context.topology.folds_by_host() ? context.piece_size : kWhole;
  for_each_piece(
      context, piece_size, [&](int rank) { return call.input(rank); },
      [&](size_t offset) { reduce_parts(context, call, clip(call.output(), offset, piece_size)); });
}

}  // namespace lockstep
