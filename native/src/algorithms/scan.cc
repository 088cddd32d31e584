// The owner of a slice gathers all ranks' values of it, works out every prefix in rank order, and hands them back.
#include "algorithms/collectives.h"

namespace lockstep {
namespace {

// Overwrites the values of each rank r, which lie end to end, with the reduction of ranks 0 to r.
void fold_prefixes(Context& context, const Call& call, Bytes values, size_t size) {
  const Kernel widen = call.kernel(Stage::kToPartial);
  const Kernel accumulate = call.partial_kernel();
  Kernel narrow = call.kernel(Stage::kFromPartial);
  const size_t wide_size = size / widen.input_size * widen.output_size;
  const Bytes scratch = context.partials.take(2 * wide_size);
  const Bytes total = scratch.first(wide_size);
  const Bytes next = scratch.last(wide_size);
  using Input = const std::byte*;
  for (size_t rank = 0; rank * size < values.size(); ++rank) {
    const Bytes value = values.subspan(rank * size, size);
    fold_into(rank == 0 ? total : next, widen, std::array<Input, 1>{value.data()});
    if (rank > 0) {
      fold_into(total, accumulate, std::array<Input, 2>{total.data(), next.data()});
    }
    narrow.divisor = static_cast<int>(rank) + 1;
    fold_into(value, narrow, std::array<Input, 1>{total.data()});
  }
}

}  // namespace

void scan(Context& context, const Call& call) {
  const Topology& topology = context.topology;
  Exchange& exchange = context.exchange;
  const int rank = topology.rank();
  for_each_piece_of_slices(context, call.output(), [&] {
    const Bytes ours = part(context, rank);
    const Bytes values = context.staging.take(context.parts.size() * ours.size());
    const auto value_of = [&](int owner) {
      return values.subspan(static_cast<size_t>(owner) * ours.size(), ours.size());
    };
    topology.for_each_peer([&](int peer) {
      exchange.send(peer, part(context, peer));
      exchange.receive(peer, value_of(peer));
    });
    copy_bytes(value_of(rank), ours);
    exchange.finish_step();

    fold_prefixes(context, call, values, ours.size());
    const auto result_for = [&](int owner) {
      return call.scanned_ranks(owner) == 0 ? Bytes() : value_of(call.scanned_ranks(owner) - 1);
    };
    topology.for_each_peer([&](int peer) {
      exchange.send(peer, result_for(peer));
      exchange.receive(peer, call.scanned_ranks(rank) == 0 ? Bytes() : part(context, peer));
    });
    copy_bytes(ours, result_for(rank));
    exchange.finish_step();
  });
  if (call.scanned_ranks(rank) == 0) {
    reduce_into(call.output(), call.dtype(), call.op(), {});
  }
}

}  // namespace lockstep
