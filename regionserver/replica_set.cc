#include "regionserver/replica_set.h"

#include <fcntl.h>

#include <algorithm>
#include <mutex>

#include "common/errors.h"
#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "regionserver/parked_records.h"

namespace regiondb {
namespace {

constexpr std::string_view kTombstone = ".deleted";
constexpr std::string_view kUnfinished = ".new";

struct EntryName {
  RegionId region;
  Epoch epoch;
  std::string extension;
};

std::optional<EntryName> ParseName(const std::string& name) {
  const size_t dot = std::min(name.find('.'), name.size());
  const std::vector<std::string> numbers = Split(name.substr(0, dot), '-');
  const Result<int64_t> region = ParseInteger(numbers.front(), 1);
  const Result<int64_t> epoch = ParseInteger(numbers.back(), 1);
  if (numbers.size() != 2 || !region.ok() || !epoch.ok()) return std::nullopt;
  return EntryName{RegionId(*region), Epoch(*epoch), name.substr(dot)};
}

}  // namespace

std::string ReplicaSet::PathOf(RegionId region, Epoch epoch, std::string_view extension) const {
  return fmt::format("{}/{}-{}{}", folder_, region, epoch, extension);
}

Status ReplicaSet::Recover() {
  RETURN_IF_ERROR(LoadFolder());
  for (const auto& replica : All()) UnparkRecords(*replica);
  RETURN_IF_ERROR(context_.wal.Open(
      /*must_exist=*/!All().empty(), [this](const WalRecord& record, uint64_t segment) {
        // A replica that has never flushed has no folder: it is all in the WAL.
        std::shared_ptr<Replica> replica = Find(record.region);
        if (replica == nullptr) replica = Create(record.region, record.incarnation);
        if (replica != nullptr && replica->incarnation() == record.incarnation) {
          replica->Recover(record, segment);
        }
        return Status();
      }));
  for (const auto& replica : All()) replica->FinishRecovery();
  return {};
}

Status ReplicaSet::LoadFolder() {
  RETURN_IF_ERROR(CreateFolderDurably(folder_));
  // A killed process may have renamed something here and not synced it.
  RETURN_IF_ERROR(SyncFolder(folder_));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(folder_));
  std::vector<EntryName> entries;
  for (const std::string& name : names) {
    std::optional<EntryName> entry = ParseName(name);
    if (entry && entry->extension == kTombstone) {
      tombstones_[entry->region] = std::max(tombstones_[entry->region], entry->epoch);
    } else if (entry) {
      entries.push_back(std::move(*entry));
    }
  }
  for (const EntryName& entry : entries) {
    const bool deleted = entry.extension.empty() && entry.epoch <= DeletedAt(entry.region);
    if (deleted || entry.extension == kUnfinished) {
      RETURN_IF_ERROR(RemoveTree(PathOf(entry.region, entry.epoch, entry.extension)));
    } else if (entry.extension.empty()) {
      Add(Open(entry.region, entry.epoch));
    }
  }
  return {};
}

std::shared_ptr<Replica> ReplicaSet::Open(RegionId region, Epoch incarnation) const {
  return std::make_shared<Replica>(context_, region, incarnation, PathOf(region, incarnation));
}

void ReplicaSet::Add(const std::shared_ptr<Replica>& replica) {
  const std::lock_guard lock(mutex_);
  replicas_[replica->region()] = replica;
}

std::shared_ptr<Replica> ReplicaSet::Find(RegionId region) const {
  const std::shared_lock lock(mutex_);
  const auto found = replicas_.find(region);
  return found == replicas_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Replica>> ReplicaSet::All() const {
  const std::shared_lock lock(mutex_);
  std::vector<std::shared_ptr<Replica>> all;
  all.reserve(replicas_.size());
  for (const auto& [region, replica] : replicas_) all.push_back(replica);
  return all;
}

Epoch ReplicaSet::DeletedAt(RegionId region) const {
  const std::shared_lock lock(mutex_);
  const auto found = tombstones_.find(region);
  return found == tombstones_.end() ? Epoch() : found->second;
}

std::shared_ptr<Replica> ReplicaSet::Create(RegionId region, Epoch epoch) {
  if (epoch <= DeletedAt(region)) return nullptr;
  std::shared_ptr<Replica> replica = Open(region, epoch);
  Add(replica);
  return replica;
}

Status ReplicaSet::CreateFrom(const RegionStore& source, RegionId region, Epoch incarnation) {
  const std::string path = PathOf(region, incarnation);
  if (!PathExists(path)) {
    const ReplicaFolder unfinished(PathOf(region, incarnation, kUnfinished));
    RETURN_IF_ERROR(RemoveTree(unfinished.path()));
    RETURN_IF_ERROR(source.Checkpoint(unfinished.store()));
    RETURN_IF_ERROR(RenameDurably(unfinished.path(), path));
  } else {
    RETURN_IF_ERROR(SyncFolder(folder_));  // An earlier try got this far, and then failed.
  }
  const std::shared_ptr<Replica> replica = Open(region, incarnation);
  replica->FinishRecovery();
  const ReplicaReport report = replica->facts().report;
  if (report.phase == ReplicaPhase::kFailed) {
    replica->Close();
    RETURN_IF_ERROR(RemoveTree(path));
    return {StatusCode::kIoError, report.failure};
  }
  Add(replica);
  return {};
}

Status ReplicaSet::Delete(const std::map<RegionId, Epoch>& orders) {
  for (const auto& [region, epoch] : orders) {
    const std::shared_ptr<Replica> replica = Find(region);
    if (replica != nullptr && epoch <= replica->facts().report.epoch) {
      return InvalidArgument("the order to delete region {} has an old epoch, {}", region, epoch);
    }
  }
  // Requests that wait for a sealed parent are sent to its daughters at once. The tombstones then
  // go down before any file does, or a crash would leave half a replica.
  for (const auto& [region, epoch] : orders) {
    if (const std::shared_ptr<Replica> replica = Find(region)) replica->Close();
    RETURN_IF_ERROR(File::Open(PathOf(region, epoch, kTombstone), O_WRONLY | O_CREAT).status());
  }
  RETURN_IF_ERROR(SyncFolder(folder_));
  for (const auto& [region, epoch] : orders) {
    if (const auto replica = Find(region)) RETURN_IF_ERROR(RemoveTree(replica->folder()));
    const std::lock_guard lock(mutex_);
    replicas_.erase(region);
    tombstones_[region] = std::max(tombstones_[region], epoch);
  }
  return {};
}

}  // namespace regiondb
