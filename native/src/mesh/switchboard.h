#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "base/clock.h"
#include "mesh/control.h"
#include "mesh/handshake.h"

namespace lockstep {

// Holds a rank's connections, and keeps to one for each peer and lane when both ends dial at once. Thread-safe.
class Switchboard {
 public:
  Switchboard(const Roster& roster, const Heap& heap, Control& control);

  // Returns false if the connection stands already, or another thread is dialling it.
  bool begin_dial(int peer, Lane lane);
  void end_dial(int peer, Lane lane);

  // For the listener. Of two crossed connections, the one that the lower rank dialled stands.
  bool begin_accept(int peer, Lane lane);
  void end_accept(int peer, Lane lane);

  void install(int peer, Lane lane, Connection connection);
  bool is_connected(int peer, Lane lane);
  bool await_connected(int peer, Lane lane, Instant until);

  // Null until it is connected. A link lives as long as the switchboard.
  Link* link(int peer, Lane lane);

  uint64_t bytes_sent(lockstep_transport transport);

  void note_fallback(int peer, const std::string& cause);
  std::string first_fallback();

 private:
  struct Slot {
    bool dialling = false;
    bool accepting = false;
    bool connected = false;
    std::unique_ptr<Link> link;
  };

  Slot& slot(int peer, Lane lane) { return slots_[static_cast<size_t>(peer) * kLaneCount + static_cast<size_t>(lane)]; }
  std::unique_ptr<Link> make_link(int peer, Connection connection);

  const Roster& roster_;
  const Heap& heap_;
  Control& control_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Slot> slots_;
  std::string first_fallback_;
};

}  // namespace lockstep
