#pragma once

#include <atomic>
#include <map>

#include "common/process/daemon.h"
#include "common/process/worker.h"
#include "regionserver/replica_set.h"
#include "regionserver/storage/disk_shelf.h"

namespace regiondb {

// Rebuilds daughters, one at a time, so that each stops holding its sister's rows. Thread-safe.
class Trimmer {
 public:
  Trimmer(ReplicaSet& replicas, DiskShelf& shelf, StepObserver on_step);

  void Wake() { worker_.Wake(); }
  bool IsAtWorkOn(RegionId region) const { return at_work_on_ == region; }

 private:
  void RunOnce();
  Status Trim(const std::shared_ptr<Replica>& replica);

  ReplicaSet& replicas_;
  DiskShelf& shelf_;
  const StepObserver on_step_;

  // When to look at a region next: never once it is trimmed, and after a rest if that failed.
  std::map<RegionId, Deadline> next_try_;
  std::atomic<RegionId> at_work_on_;
  Worker worker_;
};

}  // namespace regiondb
