#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "regionserver/replica.h"

namespace regiondb {

// The replicas on this server, and the tombstones of those it has deleted. Thread-safe.
class ReplicaSet {
 public:
  explicit ReplicaSet(const ReplicaContext& context)
      : context_(context), started_ms_(context.agenda.now_ms()) {}

  // Opens the replicas and the WAL, and replays it into them. Call it once, before anything else.
  // If the WAL is damaged, every replica is marked as incomplete, and a new WAL is begun.
  Status Recover();

  const ReplicaContext& context() const { return context_; }
  std::shared_ptr<Replica> Find(RegionId region) const;
  std::vector<std::shared_ptr<Replica>> All() const;
  size_t size() const;

  // The epoch at which the region was last deleted here, if it ever was.
  Epoch DeletedAt(RegionId region) const;
  std::map<RegionId, Epoch> tombstones() const;

  // Whether the region has no replica here, and no tombstone covers the name.
  bool IsVacant(ReplicaName name) const;

  // A replica with no entries yet. Null unless the name is vacant.
  std::shared_ptr<Replica> Create(ReplicaName name) { return AddIfVacant(name, false); }

  // Makes a replica of a finished draft. If the name is not vacant, it discards the draft.
  Status Install(ReplicaName name, bool may_have_granted);
  // Whether a lease may still run that an earlier replica of the region granted here.
  bool MayHaveGranted(RegionId region) const;

  // Closes the replicas and leaves tombstones. It passes over an order whose epoch is not above the
  // replica's own: an old order must not delete a new replica.
  Status Delete(std::map<RegionId, Epoch> orders);

  // Removes the replica, if it has failed, and leaves no tombstone. It must have logged nothing.
  Status DiscardFailed(RegionId region);

  // Removes the files of the deleted replicas. False if some are still in use.
  Result<bool> Sweep();

  // Takes up to `max` regions from one of the agenda's queues for this server, and sees to them.
  void Attend(Task task, size_t max = SIZE_MAX) const;

 private:
  Status Replay();
  std::shared_ptr<Replica> AddIfVacant(ReplicaName name, bool may_have_granted);
  void Add(const std::shared_ptr<Replica>& replica);

  const ReplicaContext& context_;
  const int64_t started_ms_;

  std::mutex change_mutex_;  // Held while a replica is added or closed. It comes before mutex_.
  mutable std::shared_mutex mutex_;
  std::map<RegionId, std::shared_ptr<Replica>> replicas_;
  std::map<RegionId, Epoch> tombstones_;
  std::map<RegionId, int64_t> deleted_ms_;  // The latest few.
};

}  // namespace regiondb
