// Stands in for the engine's Exchange, and counts what the algorithms ask of it in one call.
//
// Only the records of the signatures are delivered. No schedule depends on any other data, so none is moved or folded,
// and a thousand ranks with large tensors fit one small machine.
#pragma once

#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "algorithms/topology.h"
#include "inbox.h"
#include "kernels/fold.h"

namespace lockstep {

struct Operand {
  int peer;

  static Operand from(int peer) { return {peer}; }
  static Operand at(const std::byte* /*memory*/) { return {kNobody}; }
};

// What one rank did.
struct Tally {
  uint64_t steps = 0;  // the times that it stopped queueing and waited for peers
  uint64_t tcp_links = 0;
  uint64_t tcp_messages = 0;
  uint64_t tcp_bytes = 0;
  uint64_t shm_bytes = 0;
};

class Exchange {
 public:
  Exchange(const Topology& topology, std::span<Inbox> inboxes)
      : topology_(topology), inboxes_(inboxes), is_linked_(inboxes.size()) {}

  [[nodiscard]] const Tally& tally() const { return tally_; }

  void link(int peer) {
    if (!is_linked_[static_cast<size_t>(peer)]) {
      is_linked_[static_cast<size_t>(peer)] = true;
      tally_.tcp_links += is_remote(peer) ? 1U : 0U;
    }
  }

  void begin_call() {}

  void send(int peer, Bytes data) {
    if (data.empty()) {
      return;
    }
    queue(peer);
    tally_.tcp_messages += is_remote(peer) ? 1U : 0U;
    (is_remote(peer) ? tally_.tcp_bytes : tally_.shm_bytes) += data.size();
    if (carries_records_) {
      inboxes_[static_cast<size_t>(peer)].put(topology_.rank(), data);
    }
  }

  void receive(int peer, Bytes into) {
    if (!into.empty()) {
      queue(peer);
    }
  }

  void replace(int to, int from, Bytes data) {
    send(to, data);
    receive(from, data);
  }

  void copy(Bytes /*into*/, ConstBytes /*from*/) {}

  // The engine has to open the link to know.
  bool can_lend(int peer) {
    link(peer);
    return !is_remote(peer);
  }

  void lend(int peer, Bytes data) { send(peer, data); }

  void fold(const Kernel& /*kernel*/, Bytes out, std::span<const Operand> operands) {
    for (const Operand& operand : operands) {
      if (operand.peer != kNobody) {
        receive(operand.peer, out);
      }
    }
  }

  void fold_and_return(const Kernel& kernel, Bytes out, std::span<const Operand> operands) {
    fold(kernel, out, operands);
  }

  void receive_now(int peer, Bytes into) {
    link(peer);
    count_step();
    inboxes_[static_cast<size_t>(topology_.rank())].take(peer, into);
  }

  void finish_step() {
    count_step();
    carries_records_ = false;
  }

 private:
  [[nodiscard]] bool is_remote(int peer) const { return topology_.host_of(peer) != topology_.our_host(); }

  void queue(int peer) {
    link(peer);
    is_in_new_step_ = true;
  }

  void count_step() { tally_.steps += std::exchange(is_in_new_step_, false) ? 1U : 0U; }

  const Topology& topology_;
  std::span<Inbox> inboxes_;
  std::vector<bool> is_linked_;
  bool is_in_new_step_ = true;
  bool carries_records_ = true;  // until the call's first finish_step()
  Tally tally_;
};

}  // namespace lockstep
