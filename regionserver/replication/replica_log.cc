#include "regionserver/replication/replica_log.h"

#include <glog/logging.h>

#include <algorithm>

#include "regionserver/storage/keys.h"

namespace regiondb {

void ReplicaLog::Recover(LogEntry entry, LogIndex committed) {
  Add(std::move(entry));
  committed_ = std::max(committed_, committed);
}

void ReplicaLog::Append(LogEntry entry) {
  CHECK(leading_ || entry.position.epoch > last_.epoch) << "leading without a new epoch";
  leading_ = true;
  Add(std::move(entry));
}

void ReplicaLog::Add(LogEntry entry) {
  CHECK(entry.position.index == last_.index.Next() && entry.position.epoch >= last_.epoch);
  last_ = entry.position;
  entries_.push_back(std::make_shared<const LogEntry>(std::move(entry)));
  ForEachChange(entries_.back()->changes, [this](const Change& change) {
    if (change.key.starts_with(keys::kOwnTag)) return;
    auto at = pending_.lower_bound(change.key);
    if (at != pending_.end() && at->first == change.key) at = pending_.erase(at);
    pending_.emplace_hint(at, change.key, Pending{last_.index, change.value});
  });
}

void ReplicaLog::OnSynced(uint64_t ticket) {
  if (!leading_) return;
  for (const auto& entry : entries_) {
    if (entry->ticket.number > ticket) break;
    if (entry->position.epoch == last_.epoch) {
      committed_ = std::max(committed_, entry->position.index);
    }
  }
}

ReplicaLog::Entries ReplicaLog::CommittedEntries() const {
  const auto count = static_cast<ptrdiff_t>(committed_.value() - applied_.value());
  return {entries_.begin(), entries_.begin() + count};
}

void ReplicaLog::OnApplied(LogIndex index) {
  CHECK(index <= committed_);
  if (index == last_.index) {
    pending_.clear();
    entries_.clear();
  }
  for (; !entries_.empty() && entries_.front()->position.index <= index; entries_.pop_front()) {
    ForEachChange(entries_.front()->changes, [&](const Change& change) {
      const auto at = pending_.find(change.key);
      if (at != pending_.end() && at->second.index == entries_.front()->position.index) {
        pending_.erase(at);
      }
    });
  }
  applied_ = index;
}

ChangeMap ReplicaLog::PendingChanges(std::string_view prefix) const {
  ChangeMap changes;
  for (auto at = pending_.lower_bound(prefix); at != pending_.end(); ++at) {
    if (!at->first.starts_with(prefix)) break;
    changes.emplace_hint(changes.end(), at->first, at->second.value);
  }
  return changes;
}

const WalTicket* ReplicaLog::oldest_ticket() const {
  return entries_.empty() ? nullptr : &entries_.front()->ticket;
}

const WalTicket* ReplicaLog::newest_ticket() const {
  return entries_.empty() ? nullptr : &entries_.back()->ticket;
}

}  // namespace regiondb
