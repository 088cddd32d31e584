#include "algorithms/topology.h"

#include <algorithm>

namespace lockstep {

Topology::Topology(int rank, Facts facts) : rank_(rank), facts_(std::move(facts)), positions_(facts_.hosts.size()) {
  members_.resize(static_cast<size_t>(*std::max_element(facts_.hosts.begin(), facts_.hosts.end())) + 1);
  for (int each = 0; each < size(); ++each) {
    members_[static_cast<size_t>(host_of(each))].push_back(each);
  }
  size_t position = 0;
  for (const std::vector<int>& ranks : members_) {
    for (const int each : ranks) {
      positions_[static_cast<size_t>(each)] = position++;
    }
  }
}

int Topology::proxy(int host, int rank) const {
  const std::vector<int>& ranks = ranks_on(host);
  return host == host_of(rank) ? rank : ranks[positions_[static_cast<size_t>(rank)] % ranks.size()];
}

}  // namespace lockstep
