#pragma once

#include <cstddef>
#include <vector>

namespace lockstep {

// Where the ranks are. All ranks hold the same facts, so they choose the same algorithms.
class Topology {
 public:
  struct Facts {
    std::vector<int> hosts;  // by rank; hosts are numbered in the order of their lowest ranks
    bool shared_memory;      // every rank offers it
    bool reproducible;
  };

  Topology(int rank, Facts facts);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return static_cast<int>(facts_.hosts.size()); }
  [[nodiscard]] int host_count() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] int host_of(int rank) const { return facts_.hosts[static_cast<size_t>(rank)]; }
  [[nodiscard]] int our_host() const { return host_of(rank_); }
  [[nodiscard]] const std::vector<int>& ranks_on(int host) const { return members_[static_cast<size_t>(host)]; }
  [[nodiscard]] const std::vector<int>& neighbours() const { return ranks_on(our_host()); }

  // The rank that stands in for `rank` on a host: all their traffic goes through it. On its own host, that is itself.
  [[nodiscard]] int proxy(int host, int rank) const;

  [[nodiscard]] bool is_one_shared_host() const { return host_count() == 1 && facts_.shared_memory; }

  // There are several hosts, and some host has several ranks.
  [[nodiscard]] bool has_two_levels() const { return host_count() > 1 && host_count() < size(); }

  // Reductions fold each host's ranks in rank order, and then the hosts in order. Otherwise they fold in rank order.
  [[nodiscard]] bool folds_by_host() const { return has_two_levels() && !facts_.reproducible; }

  // Visits the other ranks from the next one on, so that ranks do not all turn to the same peer at once.
  template <class Visit>
  void for_each_peer(Visit visit) const {
    for (int step = 1; step < size(); ++step) {
      visit(rank_ + step < size() ? rank_ + step : rank_ + step - size());
    }
  }

 private:
  int rank_;
  Facts facts_;
  std::vector<std::vector<int>> members_;
  std::vector<size_t> positions_;  // by rank: its place when ranks are listed host by host
};

}  // namespace lockstep
