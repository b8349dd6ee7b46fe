#pragma once

#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <vector>

#include "regionserver/replica.h"

namespace regiondb {

// The replicas on this server, and the tombstones of those it has deleted.
//
// On disk, a replica is the folder REGION-INCARNATION and a tombstone the empty file
// REGION-EPOCH.deleted. Thread-safe, as long as two threads never add or delete the same region.
class ReplicaSet {
 public:
  ReplicaSet(const ReplicaContext& context, std::string folder)
      : context_(context), folder_(std::move(folder)) {}

  // Opens the replicas and the WAL, and replays it into them. Call it once, before anything else.
  Status Recover();

  Wal& wal() const { return context_.wal; }
  std::shared_ptr<Replica> Find(RegionId region) const;
  std::vector<std::shared_ptr<Replica>> All() const;

  // The epoch at which the region was last deleted here, if it ever was.
  Epoch DeletedAt(RegionId region) const;

  // A replica with no entries yet. Null if the region was deleted at this epoch or a later one.
  std::shared_ptr<Replica> Create(RegionId region, Epoch epoch);

  // A replica that starts as a checkpoint of `source`. After a crash it is whole or absent.
  Status CreateFrom(const RegionStore& source, RegionId region, Epoch incarnation);

  // Refused unless each epoch is above its replica's own: an old order must not delete a new
  // replica.
  Status Delete(const std::map<RegionId, Epoch>& orders);

 private:
  std::string PathOf(RegionId region, Epoch epoch, std::string_view extension = "") const;
  Status LoadFolder();
  std::shared_ptr<Replica> Open(RegionId region, Epoch incarnation) const;
  void Add(const std::shared_ptr<Replica>& replica);

  const ReplicaContext& context_;
  const std::string folder_;

  mutable std::shared_mutex mutex_;
  std::map<RegionId, std::shared_ptr<Replica>> replicas_;
  std::map<RegionId, Epoch> tombstones_;
};

}  // namespace regiondb
