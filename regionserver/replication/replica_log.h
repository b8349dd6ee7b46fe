#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/ids.h"
#include "regionserver/storage/changes.h"
#include "regionserver/wal/wal.h"

namespace regiondb {

struct LogPosition {
  Epoch epoch;
  LogIndex index;
};

struct LogEntry {
  LogPosition position;
  WalTicket ticket;
  std::string changes;
};

// The part of a replica's log that its store has not applied yet, and which of it is committed.
// It has no threads, clocks or files of its own.
//
// Invariant: applied <= committed <= last, and the entries above `applied` are all here.
class ReplicaLog {
 public:
  using Entries = std::vector<std::shared_ptr<const LogEntry>>;

  explicit ReplicaLog(LogPosition applied = {})
      : last_(applied), committed_(applied.index), applied_(applied.index) {}

  // The epoch of the last entry. A primary leads only under a higher one.
  Epoch epoch() const { return last_.epoch; }
  bool leading() const { return leading_; }
  LogIndex last() const { return last_.index; }
  LogIndex committed() const { return committed_; }
  LogIndex applied() const { return applied_; }

  // Adds an entry from the WAL, which also says how far the log was known to be committed.
  void Recover(LogEntry entry, LogIndex committed);

  // Adds an entry that this server wrote as the primary.
  void Append(LogEntry entry);

  // An entry is committed once every required replica has synced it, and this is the only one.
  // Recovered entries become committed together with the first entry of the new epoch.
  void OnSynced(uint64_t ticket);

  Entries CommittedEntries() const;
  void OnApplied(LogIndex index);

  // The unapplied changes to the keys that start with `prefix`.
  ChangeMap PendingChanges(std::string_view prefix) const;

  // The oldest unapplied entry's ticket, or the newest's. Null if there is none.
  const WalTicket* oldest_ticket() const;
  const WalTicket* newest_ticket() const;

 private:
  struct Pending {
    LogIndex index;
    std::optional<std::string_view> value;
  };

  void Add(LogEntry entry);

  LogPosition last_;
  LogIndex committed_;
  LogIndex applied_;
  bool leading_ = false;
  std::deque<std::shared_ptr<const LogEntry>> entries_;
  std::map<std::string_view, Pending> pending_;  // Key and value point into the entry at `index`.
};

}  // namespace regiondb
