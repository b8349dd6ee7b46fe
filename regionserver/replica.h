#pragma once

#include <algorithm>
#include <array>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/clock.h"
#include "common/cluster_map.h"
#include "common/operations.h"
#include "common/replica_report.h"
#include "regionserver/replication/replica_log.h"
#include "regionserver/replication/replica_state.h"
#include "regionserver/replication/retry_records.h"
#include "regionserver/storage/region_store.h"
#include "regionserver/storage/replica_folder.h"
#include "regionserver/wal/wal.h"

namespace regiondb {

// What a server's replicas share.
struct ReplicaContext {
  Wal& wal;
  StoreResources& stores;
  std::function<int64_t()> now_ms;  // Since 1970. It never goes back.
};

// One region's copy on this server: the threads and locks around its log and its store.
//
// Everything that changes it is a log entry: appended to the WAL, committed, then applied to the
// store by whichever thread waits for it first. Reads see only the store.
//
// Requests pass a gate. It is shut while an entry that changes the replica's state is unapplied,
// so a request works under one state from start to end.
//
// Thread-safe. Lock order: row locks, apply_mutex_, mutex_, the WAL's.
class Replica {
 public:
  static constexpr uint64_t kNoSegment = UINT64_MAX;

  // The replica at one instant.
  struct Facts {
    ReplicaReport report;
    std::shared_ptr<const ReplicaState> state;  // Null until its first entry, or if it is damaged.
    uint64_t row_bytes_written = 0;             // Since it was opened.
    uint64_t unflushed_row_bytes = 0;
    uint64_t flushing_row_bytes = 0;  // Their flush has begun, and may have finished.
    uint64_t memtable_bytes = 0;
    // The WAL must keep both of these.
    uint64_t first_segment_unflushed = kNoSegment;
    uint64_t first_segment_unapplied = kNoSegment;
    LogIndex last_logged;
    Clock::time_point last_applied;

    uint64_t first_segment() const {
      return std::min(first_segment_unflushed, first_segment_unapplied);
    }
  };

  // A request's pass through the gate. Hold it briefly, and only one at a time.
  class Access;

  // What to wait for before answering a write.
  struct Receipt {
    LogIndex index;
    uint64_t ticket = 0;
  };

  // Opens whatever `folder` holds. If that is damaged, the replica reports so and serves nothing.
  Replica(const ReplicaContext& context, RegionId region, Epoch incarnation, std::string folder);

  RegionId region() const { return region_; }
  Epoch incarnation() const { return incarnation_; }
  const ReplicaContext& context() const { return context_; }
  Facts facts() const;

  // For background reading; null once closed. Close waits for holders, so they poll retiring().
  std::shared_ptr<RegionStore> store() const;
  bool retiring() const;  // Sealed or closed.

  // Give it its records from the WAL, in order, and then call FinishRecovery.
  void Recover(const WalRecord& record, uint64_t segment);
  void FinishRecovery();

  // For parked_records.h.
  void MarkFailed(const Status& cause);
  void ReleaseWal(uint64_t below_segment);

  // Follows the map: starts leading if the epoch is new, and takes up a newer schema.
  // Like Seal, it takes effect through an entry, which Settle waits for.
  Status Lead(const RegionRecord& region, const Schema& schema);
  Status Seal(const SplitIntent& split);
  Status Settle(Deadline deadline);

  // Waits for the gate to open. kBusy at the deadline; kWrongRegion once the replica is closed.
  Result<Access> Enter(Deadline deadline);
  Status Await(Receipt receipt, Deadline deadline);

  // Applies whatever is committed. This finishes the entries whose writers stopped waiting.
  Status Advance();

  // As RegionStore's, and they release the WAL segments that are no longer needed.
  Status Rotate();
  Status Flush();

  // For a rebuild; see split/rebuild.h. `follower` is given every later batch of changes.
  struct Source {
    std::shared_ptr<RegionStore> store;
    Cursor view;
    std::string next_folder;
  };
  using Follower = std::function<void(std::string_view changes)>;
  Result<Source> Follow(Follower follower);
  void Unfollow();
  // With nothing being applied, runs `complete`, which brings `store` up to date and flushes it.
  // Then uses it from here on. After kOutcomeUnknown, a restart may use either store.
  Status SwitchTo(std::shared_ptr<RegionStore> store, const std::function<Status()>& complete);

  // Turns requests away, and returns once its files are closed. It does not flush.
  void Close();

  const std::string& folder() const { return folder_.path(); }

 private:
  // What has been applied since one Rotate.
  struct Memtable {
    uint64_t first_segment = kNoSegment;
    RegionStore::Written written;
  };
  using StateEdit = std::function<void(ReplicaState& state, LogPosition position)>;

  Status Load();
  Status RotateLocked();  // Needs apply_mutex_.

  // These need mutex_.
  void Drain(std::unique_lock<std::mutex>& lock);
  Status ChangeState(std::unique_lock<std::mutex>& lock, Epoch epoch, const StateEdit& edit);
  Status Usable() const;
  ReplicaPhase Phase() const;
  Status Append(Epoch epoch, std::string changes);
  void Observe(std::string_view changes, LogIndex index);
  Status Observe(const Change& change, LogIndex index);
  Receipt LastReceipt() const;
  void Fail(const Status& cause);

  const ReplicaContext& context_;
  const RegionId region_;
  const Epoch incarnation_;

  std::array<std::mutex, 32> row_locks_;

  std::mutex apply_mutex_;  // Held while the store is written, flushed or replaced.
  ReplicaFolder folder_;
  Follower follower_;

  mutable std::mutex mutex_;
  std::condition_variable gate_changed_;
  std::shared_ptr<RegionStore> store_;  // Replaced only under both mutexes.
  ReplicaLog log_;
  // These two are as of the log's last entry, applied or not.
  std::shared_ptr<const ReplicaState> state_;
  RetryRecords retries_;
  LogIndex state_index_;  // The entry that made `state_`.
  int inside_ = 0;        // Requests past the gate.
  int draining_ = 0;      // Threads waiting for those to leave.
  bool closed_ = false;
  Status failure_;         // Final until a restart.
  LogIndex last_ignored_;  // The last WAL record that it was too damaged to take.
  uint64_t released_below_ = 0;
  Memtable filling_;
  Memtable flushing_;
  uint64_t row_bytes_written_ = 0;
  Clock::time_point last_applied_;
};

class Replica::Access {
 public:
  // A row as the next entry will find it: `store` with `pending` on top.
  struct RowView {
    std::shared_ptr<RegionStore> store;
    ChangeMap pending;
  };

  Access(Access&& other) noexcept
      : replica_(std::exchange(other.replica_, nullptr)),
        state_(other.state_),
        store_(std::move(other.store_)) {}
  ~Access();

  const ReplicaState& state() const { return state_; }
  const RegionStore& store() const { return *store_; }

  // A writer locks its rows, asks what is done already, views the rows, and appends.
  std::vector<std::unique_lock<std::mutex>> LockRows(std::span<const Operation> operations) const;
  Result<std::vector<uint64_t>> Done(const WriteId& id) const;
  RowView View(std::string_view row) const;
  // With no positions it appends nothing, and the receipt covers what the answer rests on.
  Result<Receipt> Append(std::string changes, const WriteId& id,
                         std::span<const uint64_t> positions) const;

 private:
  friend class Replica;
  explicit Access(Replica& replica)
      : replica_(&replica), state_(*replica.state_), store_(replica.store_) {}

  Replica* replica_;
  const ReplicaState& state_;
  std::shared_ptr<RegionStore> store_;
};

}  // namespace regiondb
