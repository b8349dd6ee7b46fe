#pragma once

#include <mutex>
#include <shared_mutex>
#include <vector>

#include "common/cluster_map.h"

namespace regiondb {

// This server's copy of the map. It may lag, and it stays usable while the master is down.
// Thread-safe.
class MapCopy {
 public:
  void Apply(const std::vector<MapChange>& changes) {
    const std::lock_guard lock(mutex_);
    for (const MapChange& change : changes) map_.Apply(change);
  }

  // Returns what `read` makes of the map. Until the master is first heard from, it is empty.
  template <typename Function>
  auto Read(Function&& read) const {
    const std::shared_lock lock(mutex_);
    return read(map_);
  }

 private:
  mutable std::shared_mutex mutex_;
  ClusterMap map_;
};

}  // namespace regiondb
