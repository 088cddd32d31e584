#include "exchange/waiter.h"

#include <sched.h>

namespace lockstep {
namespace {

constexpr unsigned kSpins = 128;
// Waking a sleeper takes about 30 us, which is little beside this.
constexpr std::chrono::microseconds kTimeToYield(500);
// A wake-up can be lost in the instant of falling asleep, so naps start short.
constexpr Millis kFirstNap(1);
constexpr Millis kLongestNap(100);

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

Waiter::Waiter(const Health& health, int ranks_on_this_host)
    : health_(health), spins_(ranks_on_this_host <= usable_cores() ? kSpins : 0) {}

bool Waiter::pause() {
  // A pass over TCP is a system call already, so yielding adds little to it.
  if (idle_passes_ == 0 && !stuck_.empty() && stuck_[0].link->transport() == LOCKSTEP_TCP) {
    idle_passes_ = spins_;
  }
  const uint64_t passes = idle_passes_++;
  if (passes < spins_) {
    relax();
    return true;
  }
  const Instant now = Clock::now();
  if (passes == spins_) {
    yield_until_ = now + kTimeToYield;
    nap_ = kFirstNap;
    if (spins_ > 0 && !stuck_.empty() && mover_.part_from(*stuck_[0].link, now)) {
      return true;
    }
  }
  if (now >= yield_until_) {
    return false;
  }
  sched_yield();
  mover_.note_yield(now, Clock::now());
  return true;
}

void Waiter::sleep(Instant deadline, int bell) {
  for (const Stuck& stuck : stuck_) {
    if (stuck.link->hung_up()) {
      throw PeerLost(stuck.link->peer());
    }
  }
  fds_.clear();
  bool can_move = false;
  for (const Stuck& stuck : stuck_) {
    const std::optional<pollfd> fd = stuck.link->begin_sleep(stuck.events);
    can_move |= !fd;
    fds_.push_back(fd.value_or(pollfd{-1, 0, 0}));
  }
  fds_.push_back({health_.alarm_fd(), POLLIN, 0});
  fds_.push_back({bell, POLLIN, 0});
  const bool woken = can_move || poll(fds_.data(), fds_.size(), millis_until(deadline, nap_)) != 0;
  nap_ = woken ? kFirstNap : std::min(2 * nap_, kLongestNap);
  for (size_t i = 0; i < stuck_.size(); ++i) {
    stuck_[i].link->end_sleep(fds_[i].revents);
  }
}

}  // namespace lockstep
