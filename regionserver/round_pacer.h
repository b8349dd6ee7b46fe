#pragma once

#include <cstdint>

#include "common/clock.h"
#include "regionserver/replica_set.h"

namespace regiondb {

// For a thread that goes round all of a server's replicas at an interval. With thousands of them,
// an idle server would do little else, so while nothing is logged, most rounds are left out.
class RoundPacer {
 public:
  // The interval at which such a round costs no more than with a few hundred replicas.
  static Millis Stretched(Millis interval, const ReplicaSet& replicas) {
    return interval * (1 + replicas.size() / kReplicasPerInterval);
  }

  RoundPacer(const ReplicaSet& replicas, Millis interval)
      : replicas_(replicas), interval_(interval) {}

  // Ask at each interval.
  bool IsDue(bool urgent) {
    const uint64_t synced = replicas_.context().wal.synced();
    if (std::exchange(synced_, synced) != synced || urgent) busy_until_ = After(kBusyFor);
    const Clock::time_point now = Clock::now();
    if (now >= busy_until_ && now < next_) return false;
    next_ = now + Stretched(interval_, replicas_) - interval_;
    return true;
  }

 private:
  static constexpr size_t kReplicasPerInterval = 200;
  static constexpr Millis kBusyFor{1000};  // What is logged is applied a little later.

  const ReplicaSet& replicas_;
  const Millis interval_;
  uint64_t synced_ = 0;
  Deadline busy_until_;
  Deadline next_;
};

}  // namespace regiondb
