#include "regionserver/parked_records.h"

#include <algorithm>

#include "common/errors.h"
#include "common/files.h"

namespace regiondb {
namespace {

// Each file is one WAL group. Their names sort in the order of the log.
constexpr std::string_view kExtension = ".parked";

Status Replay(const std::string& path, Replica& replica) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  bool intact = false;
  RETURN_IF_ERROR(ForEachWalGroup(bytes, 0, 0, [&](const WalGroup& group, uint64_t offset) {
    if (offset > 0) return Status();
    intact = true;
    return ForEachWalRecord(group, [&](WalRecord record) {
      // With no other replica to disagree, what was synced is committed.
      record.committed = record.index;
      replica.Recover(record, Replica::kNoSegment);
      return Status();
    });
  }));
  return intact ? Status() : Corruption("{} is damaged", path);
}

Status Unpark(Replica& replica) {
  if (!PathExists(replica.folder())) return {};
  ASSIGN_OR_RETURN(std::vector<std::string> paths, ListFolder(replica.folder()));
  std::erase_if(paths, [](const std::string& name) { return !name.ends_with(kExtension); });
  if (paths.empty()) return {};
  for (std::string& path : paths) {
    path.insert(0, replica.folder() + "/");
    RETURN_IF_ERROR(Replay(path, replica));
  }
  RETURN_IF_ERROR(replica.Flush());
  for (const std::string& path : paths) RETURN_IF_ERROR(RemoveTree(path));
  return {};
}

}  // namespace

Status ParkRecords(Replica& replica, uint64_t newest) {
  const Replica::Facts facts = replica.facts();
  WalSegments& segments = replica.context().wal.segments();
  LogIndex parked;
  for (uint64_t segment = facts.first_segment(); segment < newest && parked < facts.last_logged;
       ++segment) {
    std::string group(WalGroup::kHeaderSize, '\0');
    RETURN_IF_ERROR(segments.Read(segment, [&](const WalRecord& record) {
      if (record.region == replica.region() && record.incarnation == replica.incarnation()) {
        PutWalRecord(group, record);
        parked = record.index;
      }
      return Status();
    }));
    if (group.size() > WalGroup::kHeaderSize) {
      SealWalGroup(group, {}, {}, 0);
      RETURN_IF_ERROR(CreateFolderDurably(replica.folder()));
      RETURN_IF_ERROR(WriteFileDurably(
          fmt::format("{}/{:012}{}", replica.folder(), segment, kExtension), group));
    }
    replica.ReleaseWal(parked < facts.last_logged ? segment + 1 : Replica::kNoSegment);
  }
  return {};
}

void UnparkRecords(Replica& replica) {
  if (const Status unparked = Unpark(replica); !unparked.ok()) replica.MarkFailed(unparked);
}

}  // namespace regiondb
