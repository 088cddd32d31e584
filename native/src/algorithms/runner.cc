#include "algorithms/runner.h"

#include "algorithms/collectives.h"
#include "algorithms/mismatch.h"
#include "algorithms/riding.h"

namespace lockstep {
namespace {

constexpr size_t kMostCallsInRound = 256;

// Room for many small calls, and always for the largest one that rides, with its table of parts.
size_t payload_capacity(const Topology& topology, size_t ride_limit) {
  return std::max(std::min(256 * kKiB, 2 * kMiB / static_cast<size_t>(topology.size())), 2 * ride_limit + kCacheLine);
}

}  // namespace

Runner::Runner(const Topology& topology, Exchange& exchange)
    : context_{topology, exchange},
      ride_limit_(ride_limit(topology)),
      gossip_(context_, payload_capacity(topology, ride_limit_)),
      payloads_(static_cast<size_t>(topology.size())) {}

Gossip::Header Runner::sign(std::span<const lockstep_call> calls) const {
  Gossip::Header header{0, 0, 0, static_cast<uint16_t>(context_.topology.rank()), 0};
  for (const lockstep_call& call : calls) {
    header.digest = mix(header.digest, view(call).digest());
    header.balance += view(call).balance();
  }
  return header;
}

const std::vector<Gossip::Record>& Runner::agree(const Gossip::Header& header, std::span<const lockstep_call> calls) {
  context_.exchange.begin_call();
  const std::vector<Gossip::Record>& records = gossip_.spread(header);
  if (!signatures_agree(records)) {
    explain_mismatch(context_, calls);
  }
  return records;
}

void Runner::run(std::span<const lockstep_call> calls) {
  // The first round checks all the calls, so that none runs unless all agree.
  Gossip::Header header = sign(calls);
  while (!calls.empty()) {
    board_round(calls, header);
    const std::vector<Gossip::Record>& records = agree(header, calls);
    size_t covered = header.calls;
    for (size_t rank = 0; rank < records.size(); ++rank) {
      payloads_[rank] = records[rank].payload;
      covered = std::clamp<size_t>(records[rank].header.calls, 1, covered);
    }
    for (const lockstep_call& call : calls.first(covered)) {
      finish(view(call));
    }
    calls = calls.subspan(covered);
  }
}

void Runner::board_round(std::span<const lockstep_call> calls, Gossip::Header& header) {
  Bytes space = gossip_.payload_space();
  size_t count = 0;
  while (count < std::min(calls.size(), kMostCallsInRound) &&
         !reads_output_of(view(calls[count]), calls.first(count)) &&
         board(view(calls[count]), context_.topology, ride_limit_, space)) {
    ++count;
  }
  header.calls = static_cast<uint16_t>(count);
  header.size = static_cast<uint32_t>(gossip_.payload_space().size() - space.size());
}

// Such a call waits for the next round, since its input is not there yet.
bool Runner::reads_output_of(const Call& call, std::span<const lockstep_call> earlier) const {
  for (const lockstep_call& each : earlier) {
    const Call writer = view(each);
    for (int output = 0; output < writer.output_count(); ++output) {
      for (int input = 0; input < call.input_count(); ++input) {
        if (overlap(writer.output(output), call.input(input))) {
          return true;
        }
      }
    }
  }
  return false;
}

void Runner::finish(const Call& call) {
  if (!deliver(context_, call, payloads_)) {
    switch (call.kind()) {
      case LOCKSTEP_ALL_REDUCE:
        all_reduce(context_, call);
        break;
      case LOCKSTEP_REDUCE:
        reduce(context_, call);
        break;
      case LOCKSTEP_SCAN:
      case LOCKSTEP_EXCLUSIVE_SCAN:
        scan(context_, call);
        break;
      case LOCKSTEP_REDUCE_SCATTER:
        reduce_scatter(context_, call);
        break;
      case LOCKSTEP_ALL_GATHER:
        all_gather(context_, call);
        break;
      case LOCKSTEP_BROADCAST:
        broadcast(context_, call);
        break;
      default:
        move_directly(context_, call);
    }
    // The calls of a group each get the whole timeout.
    context_.exchange.begin_call();
  }
  if (call.kind() == LOCKSTEP_PERMUTE && call.source() == kNobody) {
    std::fill(call.output().begin(), call.output().end(), std::byte{0});
  }
}

}  // namespace lockstep
