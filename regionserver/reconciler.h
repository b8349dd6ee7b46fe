#pragma once

#include <functional>
#include <vector>

#include "common/process/daemon.h"
#include "common/process/worker.h"
#include "regionserver/map_copy.h"
#include "regionserver/master_link.h"
#include "regionserver/replica_set.h"
#include "regionserver/split/split_monitor.h"
#include "regionserver/split/trimmer.h"

namespace regiondb {

// Makes this server's replicas what the map says they should be, and reports how far that has got.
// Each pass starts from the map and the replicas alone, so a crash or a lost message costs nothing.
// Thread-safe.
class Reconciler {
 public:
  Reconciler(ServerId self, const MapCopy& map, ReplicaSet& replicas, MasterLink& master,
             const DaemonOptions& options);
  ~Reconciler();

  void OnMapChanged() { worker_.Wake(); }

  // Every replica of the table (or, for none, of all), whether or not the map has it.
  std::vector<ReplicaDetail> Inspect(TableId table, bool find_middles);

 private:
  // The part of the map that names this server.
  struct Orders {
    std::vector<RegionRecord> regions;
    std::map<TableId, TableRecord> tables;
  };

  Orders ReadOrders() const;
  Status Reconcile();
  Status LeadRegions(const Orders& orders);
  Status DeleteRegions(const Orders& orders);
  Status CarryOutSplits();
  Reports MakeReports(const Orders& orders) const;

  const ServerId self_;
  const MapCopy& map_;
  ReplicaSet& replicas_;
  MasterLink& master_;
  const DaemonOptions& options_;

  // Splits have their own thread: one split's flush must not delay another's daughters opening.
  Worker worker_;
  Worker splitter_;
  SplitMonitor monitor_;
  Trimmer trimmer_;
};

// What a request hears when the map puts a region here and the data folder lacks it.
Status MissingReplica(RegionId region);

}  // namespace regiondb
