#pragma once

#include <map>

#include "common/process/daemon.h"
#include "common/process/worker.h"
#include "regionserver/feeds/courier.h"
#include "regionserver/map_copy.h"
#include "regionserver/pacer.h"
#include "regionserver/replica_set.h"

namespace regiondb {

// For the regions that this server leads: builds new feeds, ships the outboxes, and reports on
// both. It keeps nothing that the regions do not. Thread-safe.
class Feeder {
 public:
  Feeder(const MapCopy& map, const ReplicaSet& replicas, uint64_t build_rate)
      : map_(map), replicas_(replicas), pacer_(build_rate) {}

  void Start(const std::string& own_address);
  void Stop() { worker_.Stop(); }
  void Wake() { worker_.Wake(); }
  // kBusy at the deadline.
  Status AwaitShipped(const Replica& replica, LogIndex through, Deadline deadline);

 private:
  struct Work {
    TableId table;
    std::vector<RegionId> regions;
    bool wants_to_switch = false;
  };
  struct Led {
    std::shared_ptr<Replica> replica;
    Replica::Facts facts;
  };

  std::vector<Work> FindWork() const;
  void RunOnce();
  Status Feed(const Work& work);
  Status Ship(const std::vector<Led>& regions);
  Status Build(const Led& region, FeedReport& report);

  const MapCopy& map_;
  const ReplicaSet& replicas_;

  // These belong to the thread.
  Pacer pacer_;
  int64_t build_again_ms_ = 0;
  bool has_more_ = false;
  std::optional<Courier> courier_;
  std::map<std::pair<RegionId, uint64_t>, LogIndex> filled_by_;  // By feed: past its last step.
  std::map<TableId, Deadline> resting_;                          // After a failure.
  FailureLog log_{"feeding indexes and reshards"};
  Worker worker_;
};

}  // namespace regiondb
