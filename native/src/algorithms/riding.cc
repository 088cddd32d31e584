#include "algorithms/riding.h"

namespace lockstep {
namespace {

constexpr RideLength kStaysBehind = UINT32_MAX;

ConstBytes take(ConstBytes& from, size_t size, int rank) {
  if (size > from.size()) {
    throw Error(text("rank ", rank, " sent a payload that is too short"), rank);
  }
  const ConstBytes front = from.first(size);
  from = from.subspan(size);
  return front;
}

// Where our share of a rank's entry starts.
const std::byte* our_share(const Topology& topology, const Call& call, ConstBytes entry, int rank) {
  if (call.has_input_parts()) {
    const ConstBytes ends = take(entry, static_cast<size_t>(topology.size()) * sizeof(RideLength), rank);
    const auto ours = static_cast<size_t>(topology.rank());
    take(entry, ours == 0 ? 0 : load<RideLength>(&ends[(ours - 1) * sizeof(RideLength)]), rank);
  }
  return take(entry, call.from(rank).size(), rank).data();
}

// In the same order as the algorithms for large data, so that the bits do not depend on the size.
void fold_by_host(Context& context, const Call& call) {
  const Topology& topology = context.topology;
  const Kernel to_partial = call.kernel(Stage::kToPartial);
  const size_t size = call.output().size() / to_partial.input_size * to_partial.output_size;
  const Bytes partials = context.partials.take(size * static_cast<size_t>(topology.host_count()));
  std::vector<const std::byte*>& inputs = context.partial_inputs;
  for (int host = 0; host < topology.host_count(); ++host) {
    inputs.clear();
    for (const int rank : topology.ranks_on(host)) {
      inputs.push_back(context.inputs[static_cast<size_t>(rank)]);
    }
    fold_into(partials.subspan(static_cast<size_t>(host) * size, size), to_partial, inputs);
  }
  inputs.clear();
  for (size_t offset = 0; offset < partials.size(); offset += size) {
    inputs.push_back(&partials[offset]);
  }
  fold_into(call.output(), call.kernel(Stage::kFromPartial), inputs);
}

}  // namespace

// Riding saves one or two steps, and makes every rank receive W - 1 whole inputs.
size_t ride_limit(const Topology& topology) {
  const auto peers = static_cast<size_t>(std::max(topology.size() - 1, 1));
  if (topology.is_one_shared_host()) {
    return std::clamp(16 * kKiB / peers, kCacheLine, 2 * kKiB);
  }
  // With two levels a host's inputs would leave it one by one, where a reduction sends one for all.
  // Beyond the upper bound, sending twice the bytes takes longer than the steps that it saves.
  return std::clamp((topology.has_two_levels() ? 4 * kKiB : 64 * kKiB) / peers, kCacheLine, 32 * kKiB);
}

bool board(const Call& call, const Topology& topology, size_t limit, Bytes& space) {
  const bool has_nothing = call.kind() == LOCKSTEP_BROADCAST && call.root() != topology.rank();
  const int part_count = has_nothing ? 0 : call.input_count();
  const size_t table_size = call.has_input_parts() ? static_cast<size_t>(part_count) * sizeof(RideLength) : 0;
  size_t data_size = 0;
  for (int i = 0; i < part_count; ++i) {
    data_size += call.input(i).size();
  }
  const bool rides = data_size <= limit && table_size <= limit;
  const size_t size = rides ? table_size + data_size : 0;
  if (sizeof(RideLength) + size > space.size()) {
    return false;
  }
  store(space.data(), rides ? static_cast<RideLength>(size) : kStaysBehind);
  const Bytes entry = space.subspan(sizeof(RideLength), size);
  space = space.subspan(sizeof(RideLength) + size);
  size_t end = 0;
  for (int i = 0; rides && i < part_count; ++i) {
    copy_bytes(entry.subspan(table_size + end), call.input(i));
    end += call.input(i).size();
    if (table_size > 0) {
      store(&entry[static_cast<size_t>(i) * sizeof(RideLength)], static_cast<RideLength>(end));
    }
  }
  return true;
}

bool deliver(Context& context, const Call& call, std::span<ConstBytes> payloads) {
  const Topology& topology = context.topology;
  bool all_rode = true;
  context.inputs.clear();
  for (int rank = 0; rank < topology.size(); ++rank) {
    ConstBytes& payload = payloads[static_cast<size_t>(rank)];
    const auto length = load<RideLength>(take(payload, sizeof(RideLength), rank).data());
    all_rode &= length != kStaysBehind;
    if (length != kStaysBehind) {
      const ConstBytes entry = take(payload, length, rank);
      context.inputs.push_back(call.from(rank).empty() ? nullptr : our_share(topology, call, entry, rank));
    }
  }
  if (!all_rode) {
    return false;
  }
  if (!call.reduces()) {
    for (int rank = 0; rank < topology.size(); ++rank) {
      copy_bytes(call.from(rank), {context.inputs[static_cast<size_t>(rank)], call.from(rank).size()});
    }
  } else if (call.kind() == LOCKSTEP_SCAN || call.kind() == LOCKSTEP_EXCLUSIVE_SCAN) {
    const auto scanned = static_cast<size_t>(call.scanned_ranks(topology.rank()));
    reduce_into(call.output(), call.dtype(), call.op(), std::span(context.inputs).first(scanned));
  } else if (call.from(0).empty()) {
    return true;
  } else if (topology.folds_by_host()) {
    fold_by_host(context, call);
  } else {
    reduce_into(call.output(), call.dtype(), call.op(), context.inputs);
  }
  return true;
}

}  // namespace lockstep
