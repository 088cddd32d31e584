#include "algorithms/mismatch.h"

namespace lockstep {
namespace {

constexpr size_t kLongestText = kKiB;
constexpr const char* kPreamble = "the ranks disagree: ";

using Records = std::vector<Gossip::Record>;

const Records& spread_text(Gossip& gossip, int rank, uint64_t digest, uint64_t balance, std::string_view text) {
  const ConstBytes bytes = clip(std::as_bytes(std::span(text)), 0, kLongestText);
  copy_bytes(gossip.payload_space(), bytes);
  return gossip.spread({digest, balance, static_cast<uint32_t>(bytes.size()), static_cast<uint16_t>(rank), 0});
}

std::vector<std::string> texts_of(const Records& records) {
  std::vector<std::string> texts;
  texts.reserve(records.size());
  for (const Gossip::Record& record : records) {
    texts.emplace_back(reinterpret_cast<const char*>(record.payload.data()), record.payload.size());
  }
  return texts;
}

std::string both_calls(const std::vector<std::string>& calls, size_t one, size_t other) {
  return text("rank ", one, " called ", calls[one], ", but rank ", other, " called ", calls[other]);
}

// Each rank tells each other what it would send, and says so if it hears a count that it does not expect.
std::string compare_counts(Context& context, const Call& call, const std::vector<std::string>& calls) {
  const auto rank = static_cast<size_t>(context.topology.rank());
  const size_t element_size = size_of(call.dtype());
  std::vector<uint64_t> sent;
  sent.reserve(calls.size());
  for (int peer = 0; peer < context.topology.size(); ++peer) {
    sent.push_back(call.to(peer).size() / element_size);
  }
  std::vector<uint64_t> heard = sent;
  context.topology.for_each_peer([&](int peer) {
    context.exchange.send(peer, bytes_of(sent[static_cast<size_t>(peer)]));
    context.exchange.receive(peer, bytes_of(heard[static_cast<size_t>(peer)]));
  });
  context.exchange.finish_step();
  for (size_t peer = 0; peer < heard.size(); ++peer) {
    const size_t expected = call.from(static_cast<int>(peer)).size() / element_size;
    if (heard[peer] != expected) {
      return text("rank ", peer, " has ", heard[peer], " elements for rank ", rank, ", which expects ", expected, "; ",
                  both_calls(calls, peer, rank));
    }
  }
  return "";
}

}  // namespace

bool signatures_agree(const Records& records) {
  uint64_t balance = 0;
  uint64_t difference = 0;
  for (const Gossip::Record& record : records) {
    balance += record.header.balance;
    difference |= record.header.digest ^ records[0].header.digest;
  }
  return balance == 0 && difference == 0;
}

void explain_mismatch(Context& context, std::span<const lockstep_call> calls) {
  const int rank = context.topology.rank();
  Gossip gossip(context, kLongestText);
  for (size_t index = 0; index <= calls.size(); ++index) {
    const std::optional<Call> call =
        index < calls.size() ? std::optional(Call(calls[index], rank, context.topology.size())) : std::nullopt;
    const Records& records =
        call ? spread_text(gossip, rank, call->digest(), call->balance(), call->describe())
             : spread_text(gossip, rank, 0, 0, "groupEnd there, or did not group that call with the one before");
    const std::vector<std::string> descriptions = texts_of(records);
    for (size_t other = 1; other < records.size(); ++other) {
      if (records[other].header.digest != records[0].header.digest) {
        throw Error(kPreamble + both_calls(descriptions, 0, other));
      }
    }
    if (call && !signatures_agree(records)) {
      const std::string finding = compare_counts(context, *call, descriptions);
      for (const std::string& each : texts_of(spread_text(gossip, rank, 0, 0, finding))) {
        if (!each.empty()) {
          throw Error(kPreamble + each);
        }
      }
    }
  }
  throw Error("the ranks' signatures differ though their calls do not, so data was damaged on its way");
}

}  // namespace lockstep
