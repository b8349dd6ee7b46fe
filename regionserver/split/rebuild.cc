#include "regionserver/split/rebuild.h"

#include <fcntl.h>

#include <atomic>
#include <thread>

#include "common/errors.h"
#include "common/files.h"
#include "regionserver/storage/keys.h"

namespace regiondb {
namespace {

constexpr uint64_t kBatchSize = 256 * kKiB;
constexpr uint64_t kFlushSize = 8 * kMiB;
// Writes pause for the switch, so it waits until this little is left, or for this many rounds.
constexpr uint64_t kSmallTail = kMiB;
constexpr int kMaxCatchUpRounds = 8;

// Lists of changes in a file, written by one thread and read by another.
class Spool {
 public:
  Status Open(const std::string& path) {
    ASSIGN_OR_RETURN(file_, File::Open(path, O_RDWR | O_CREAT | O_TRUNC));
    return RemoveTree(path);  // Nameless, so that a crash leaves nothing behind.
  }

  void Append(std::string_view changes) {
    if (failed_) return;
    std::string size;
    PutFixed64(size, changes.size());
    failed_ = !file_.WriteAt(end_, size).ok() || !file_.WriteAt(end_ + size.size(), changes).ok();
    if (!failed_) end_ += size.size() + changes.size();
  }

  uint64_t unread() const { return end_ - read_; }

  // Visits what was there when the call began.
  Status Drain(const std::function<Status(std::string_view)>& visit) {
    for (const uint64_t end = end_; read_ < end;) {
      ASSIGN_OR_RETURN(const std::string size, Read(sizeof(uint64_t)));
      ASSIGN_OR_RETURN(const std::string changes, Read(Decoder(size).Fixed64()));
      RETURN_IF_ERROR(visit(changes));
    }
    return failed_ ? IoError("cannot write {}", file_.path()) : Status();
  }

 private:
  Result<std::string> Read(uint64_t size) {
    std::string bytes(size, '\0');
    ASSIGN_OR_RETURN(const size_t got, file_.ReadAt(read_, bytes.data(), size));
    if (got != size) return IoError("{} is cut short", file_.path());
    read_ += size;
    return bytes;
  }

  File file_;
  std::atomic<uint64_t> end_ = 0;
  std::atomic<bool> failed_ = false;
  uint64_t read_ = 0;
};

class Rebuild {
 public:
  Rebuild(Replica& replica, const Settings::Storage& settings,
          const std::function<bool()>& cancelled)
      : replica_(replica), settings_(settings), cancelled_(cancelled) {}

  Status Run(const StepObserver& on_step) {
    const KeyRange own = keys::OfRows(replica_.facts().state->range);
    RETURN_IF_ERROR(spool_.Open(replica_.folder() + "/spool"));
    ASSIGN_OR_RETURN(Replica::Source source,
                     replica_.Follow([this](std::string_view changes) { spool_.Append(changes); }));
    Status status = Fill(source, own);
    if (status.ok()) {
      on_step("trim: filled");
      status = CatchUpAndSwitch();
    }
    replica_.Unfollow();
    if (status.ok()) on_step("trim: switched");

    // The store in use stays held until the other is gone, so the replica cannot close meanwhile.
    source.view = Cursor(nullptr);
    if (status.code() == StatusCode::kOutcomeUnknown) return status;
    const std::string spent = status.ok() ? source.store->folder() : source.next_folder;
    CloseStore(std::move(status.ok() ? source.store : fresh_));
    const Status removed = RemoveTree(spent);
    return status.ok() ? removed : status;
  }

 private:
  Status Fill(Replica::Source& source, const KeyRange& own) {
    ASSIGN_OR_RETURN(const uint64_t free, FreeSpace(replica_.folder()));
    const uint64_t needed = source.store->DiskSize(own) + settings_.disk_reserve;
    if (free < needed) return IoError("it needs {} of free disk", FormatSize(needed));
    RETURN_IF_ERROR(RemoveTree(source.next_folder));
    ASSIGN_OR_RETURN(fresh_, RegionStore::Open(replica_.context().stores, source.next_folder));
    RETURN_IF_ERROR(Copy(source.view, own));
    return Copy(source.view, KeyRange::Prefix(std::string{keys::kOwnTag}));
  }

  Status Copy(Cursor& view, const KeyRange& bounds) {
    std::string batch;
    for (view.Seek(bounds.start); view.valid() && view.key() < bounds.stop; view.Next()) {
      PutChange(batch, {view.key(), view.value()});
      if (batch.size() < kBatchSize) continue;
      RETURN_IF_ERROR(Write(batch));
      RETURN_IF_ERROR(Pace(batch.size()));
      batch.clear();
    }
    RETURN_IF_ERROR(view.status());
    return Write(batch);
  }

  Status Pace(uint64_t bytes) {
    next_batch_ += std::chrono::microseconds(bytes * 1'000'000 / settings_.rebuild_rate);
    do {
      if (cancelled_() || replica_.retiring()) return Busy("the rebuild was cancelled");
      std::this_thread::sleep_until(std::min(next_batch_, After(Millis(10))));
    } while (Clock::now() < next_batch_);
    return {};
  }

  Status Write(std::string_view changes) {
    ASSIGN_OR_RETURN(const RegionStore::Written written, fresh_->Apply({{changes}}));
    unflushed_ += written.memory;
    if (unflushed_ < kFlushSize) return {};
    unflushed_ = 0;
    return fresh_->Rotate();
  }

  Status CatchUp() {
    RETURN_IF_ERROR(spool_.Drain([this](std::string_view changes) { return Write(changes); }));
    unflushed_ = 0;
    return fresh_->Flush();
  }

  Status CatchUpAndSwitch() {
    int rounds = 0;
    do {
      RETURN_IF_ERROR(Pace(0));
      RETURN_IF_ERROR(CatchUp());
    } while (spool_.unread() > kSmallTail && ++rounds < kMaxCatchUpRounds);
    return replica_.SwitchTo(fresh_, [this] { return CatchUp(); });
  }

  Replica& replica_;
  const Settings::Storage& settings_;
  const std::function<bool()>& cancelled_;
  Spool spool_;
  std::shared_ptr<RegionStore> fresh_;
  uint64_t unflushed_ = 0;
  Clock::time_point next_batch_ = Clock::now();
};

}  // namespace

Result<bool> HasForeignRows(const Replica& replica) {
  const std::shared_ptr<RegionStore> store = replica.store();
  const std::shared_ptr<const ReplicaState> state = replica.facts().state;
  if (store == nullptr || state == nullptr) return false;
  const KeyRange own = keys::OfRows(state->range);
  Cursor cursor = store->NewCursor(RegionStore::Caching::kBypass);
  const auto on_row = [&] { return cursor.valid() && cursor.key().starts_with(keys::kRowTag); };
  cursor.Seek("");
  bool found = on_row() && cursor.key() < own.start;
  cursor.Seek(own.stop);
  found = found || on_row();
  RETURN_IF_ERROR(cursor.status());
  return found;
}

Status RebuildReplica(Replica& replica, const Settings::Storage& settings,
                      const std::function<bool()>& cancelled, const StepObserver& on_step) {
  return Rebuild(replica, settings, cancelled).Run(on_step);
}

}  // namespace regiondb
