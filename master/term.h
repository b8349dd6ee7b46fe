#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "common/clock.h"
#include "common/process/daemon.h"
#include "master/catalog.h"
#include "master/cluster_state.h"

namespace regiondb {

// One master's time in office: the map and the servers' reports in memory, and the locks around
// the procedures. It ends at the first write to ZooKeeper that fails.
//
// Thread-safe. Lock order: decide_mutex_, then mutex_. Only the first is held during a write.
class Term {
 public:
  using Procedure = std::function<Status(const ClusterState&, Plan&)>;

  struct Version {
    int64_t term = 0;
    int64_t number = 0;
  };
  struct Update {
    Version version;
    bool from_empty = false;
    std::vector<MapChange> changes;
  };
  // See thrift/master.thrift.
  struct Report {
    ServerId server;
    int64_t id = 0;
    int64_t base = 0;
    std::vector<ReplicaReport> replicas;
    std::vector<RegionId> forgotten;
    bool log_failed = false;
  };

  // `wake` is called when RunUpkeep has something new to look at.
  Term(Catalog catalog, ClusterState state, Members registered, StepObserver on_step,
       std::function<void()> wake);

  // Runs an admin call (procedures.h) until it is finished, or until the deadline.
  Status Run(const Procedure& procedure, Deadline deadline);
  Status RunUpkeep();

  // Who is registered in ZooKeeper. A server is live if it has also been heard from lately.
  void SetRegistered(Members registered);
  Status TakeReport(const Report& report);

  // What has changed since `known`. If nothing has, it waits until the deadline.
  Result<Update> Watch(ServerId server, Version known, Deadline deadline);

  template <typename Function>
  auto ReadMap(Function&& read) const {
    const std::lock_guard lock(mutex_);
    return read(state_.map);
  }

  // Calls that wait return kUnavailable, and so do later ones.
  void End();
  bool ended() const;

 private:
  struct Decision {
    Status status;
    bool committed = false;
    uint64_t changes_seen = 0;
  };
  struct Contact {
    Clock::time_point heard;
    int64_t report_id = 0;
    int64_t map_version = 0;  // Of its copy.
  };

  Decision Decide(const Procedure& procedure);
  void AwaitCopies(Deadline deadline);

  // These need mutex_.
  void Publish(const MapChange& change);
  void RefreshMembers();
  void NoteChange();

  const int64_t number_;
  const StepObserver on_step_;
  const std::function<void()> wake_;

  std::mutex decide_mutex_;
  Catalog catalog_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable copied_;
  ClusterState state_;
  Members registered_;
  std::map<ServerId, Contact> contacts_;
  int64_t map_version_ = 0;
  std::deque<MapChange> recent_;  // The last of them made `map_version_`.
  uint64_t changes_ = 0;          // To the map or the reports.
  uint64_t changes_kept_up_ = 0;  // As of the last RunUpkeep.
  bool ended_ = false;
};

}  // namespace regiondb
