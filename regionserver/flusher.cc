#include "regionserver/flusher.h"

#include <algorithm>
#include <numeric>

#include "common/errors.h"
#include "common/files.h"
#include "regionserver/parked_records.h"

namespace regiondb {
namespace {

constexpr Millis kInterval{100};

std::vector<Replica::Facts> FactsOf(const std::vector<std::shared_ptr<Replica>>& replicas) {
  std::vector<Replica::Facts> facts;
  facts.reserve(replicas.size());
  for (const auto& replica : replicas) facts.push_back(replica->facts());
  return facts;
}

uint64_t MemtableBytes(std::span<const Replica::Facts> replicas) {
  uint64_t total = 0;
  for (const Replica::Facts& replica : replicas) total += replica.memtable_bytes;
  return total;
}

}  // namespace

std::vector<size_t> ChooseFlushes(std::span<const Replica::Facts> replicas, WalExtent wal,
                                  const Settings& settings, Clock::time_point now) {
  // Cutting the WAL back to half gives the next round a while to wait.
  const uint64_t max_segments = settings.wal.max_size / settings.wal.segment_size;
  const uint64_t keep_from =
      wal.newest - wal.oldest >= max_segments ? wal.newest - max_segments / 2 : 0;
  // The other half of the budget is for the memtables that are being written out.
  const uint64_t max_memory = settings.storage.memtable_budget / 2;

  uint64_t memory = MemtableBytes(replicas);
  std::vector<size_t> order(replicas.size());
  std::iota(order.begin(), order.end(), 0);
  if (memory > max_memory) {
    std::ranges::sort(order, std::greater(), [&](size_t i) { return replicas[i].memtable_bytes; });
  }
  std::vector<size_t> chosen;
  for (const size_t i : order) {
    const Replica::Facts& replica = replicas[i];
    if (replica.report.phase == ReplicaPhase::kFailed) continue;
    const bool idle = now - replica.last_applied >= settings.storage.idle_flush;
    if ((memory > max_memory && replica.memtable_bytes > 0) ||
        replica.first_segment_unflushed < (idle ? wal.newest : keep_from)) {
      chosen.push_back(i);
      memory -= replica.memtable_bytes;
    }
  }
  return chosen;
}

Flusher::Flusher(ReplicaSet& replicas, const Settings& settings, std::string data_folder)
    : replicas_(replicas),
      wal_(replicas.wal()),
      settings_(settings),
      data_folder_(std::move(data_folder)) {
  room_ = CheckRoom({});
  watcher_.Start("room-watcher", kInterval,
                 [this, log = FailureLog("trimming the WAL")]() mutable { log.Note(Watch()); });
  flusher_.Start("flusher", kInterval, [this] { Flush(); });
}

Status Flusher::Writable() const {
  RETURN_IF_ERROR(wal_.Writable());
  const std::lock_guard lock(mutex_);
  return room_;
}

Status Flusher::CheckRoom(std::span<const Replica::Facts> replicas) const {
  ASSIGN_OR_RETURN(const uint64_t free, FreeSpace(data_folder_));
  if (free < settings_.storage.disk_reserve) {
    return IoError("the disk of {} has less than {} free (storage.disk_reserve)", data_folder_,
                   FormatSize(settings_.storage.disk_reserve));
  }
  if (MemtableBytes(replicas) > settings_.storage.memtable_budget) {
    return Busy("unflushed writes have filled storage.memtable_budget");
  }
  return {};
}

Status Flusher::Watch() {
  // Read first: an entry appended after its replica has been looked at is in this segment or later.
  const uint64_t newest = wal_.segments().newest();
  const std::vector<std::shared_ptr<Replica>> replicas = replicas_.All();
  const std::vector<Replica::Facts> facts = FactsOf(replicas);
  const Status room = CheckRoom(facts);
  {
    const std::lock_guard lock(mutex_);
    room_ = room;
  }
  uint64_t first_needed = newest;
  for (const Replica::Facts& replica : facts)
    first_needed = std::min(first_needed, replica.first_segment());
  RETURN_IF_ERROR(wal_.segments().Trim(first_needed));
  for (size_t i = 0; i < replicas.size(); ++i) {
    if (facts[i].report.phase == ReplicaPhase::kFailed)
      RETURN_IF_ERROR(ParkRecords(*replicas[i], newest));
  }
  return {};
}

// A replica logs and reports its own failures.
void Flusher::Flush() {
  const WalExtent extent{wal_.segments().oldest(), wal_.segments().newest()};
  const std::vector<std::shared_ptr<Replica>> replicas = replicas_.All();
  const std::vector<Replica::Facts> facts = FactsOf(replicas);
  for (size_t i = 0; i < replicas.size(); ++i) {
    if (facts[i].first_segment_unapplied != Replica::kNoSegment)
      std::ignore = replicas[i]->Advance();
  }
  // The choice is made afresh now and then, so that many small flushes do not hold up an urgent
  // one.
  const Deadline choose_again = After(kInterval);
  for (const size_t i : ChooseFlushes(facts, extent, settings_, Clock::now())) {
    std::ignore = replicas[i]->Rotate();
    if (Clock::now() > choose_again) return flusher_.Wake();
  }
}

}  // namespace regiondb
