#pragma once

#include <leveldb/iterator.h>

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/clock.h"
#include "regiondb/key_range.h"
#include "regiondb/status.h"

namespace leveldb {
class DB;
}

namespace regiondb {

class StoreEnv;
class StoreResources;

// A store's keys as they were at one instant. It must not outlive the store.
//
// LevelDB's snapshots are never used: in 1.23 they can bring a deleted key back.
class Cursor {
 public:
  explicit Cursor(leveldb::Iterator* iterator) : iterator_(iterator) {}

  void Seek(std::string_view key) { iterator_->Seek({key.data(), key.size()}); }
  void SeekBefore(std::string_view key);
  void Next() { iterator_->Next(); }
  void Previous() { iterator_->Prev(); }

  bool valid() const { return iterator_->Valid(); }
  std::string_view key() const { return View(iterator_->key()); }
  std::string_view value() const { return View(iterator_->value()); }

  // LevelDB skips a damaged block and goes on. Check this before using anything that was read.
  Status status() const;

 private:
  static std::string_view View(leveldb::Slice slice) { return {slice.data(), slice.size()}; }

  std::unique_ptr<leveldb::Iterator> iterator_;
};

// One replica's LevelDB. A crash takes it back to its last flush.
//
// Any thread may read. Apply, Rotate and Flush need one thread at a time.
class RegionStore {
 public:
  struct Written {
    uint64_t row_bytes = 0;
    uint64_t memory = 0;
  };

  enum class Caching { kCache, kBypass };

  // If `folder` holds no store, one is made by the first row or flush, so that creating a table
  // costs no files. Until then, what was applied cannot be read back.
  static Result<std::shared_ptr<RegionStore>> Open(StoreResources& resources, std::string folder);
  ~RegionStore();

  Result<std::optional<std::string>> Get(std::string_view key) const;
  Cursor NewCursor(Caching caching = Caching::kCache) const;

  // Flushed bytes only, to the nearest block, dead ones included.
  uint64_t DiskSize(const KeyRange& keys) const;

  // Applies lists of changes (changes.h), all at one instant.
  Result<Written> Apply(std::span<const std::string_view> lists);

  // Starts flushing what has been applied. On return, what the previous call started is on disk.
  Status Rotate();

  // On return, everything applied is on disk.
  Status Flush();

  // Waits until no flush or compaction is under way. False if the deadline comes first.
  bool AwaitQuiet(Deadline deadline) const;

  // Makes `folder` a durable, independent store of the flushed data, out of hard links.
  Status Checkpoint(const std::string& folder) const;

  const std::string& folder() const { return folder_; }

 private:
  RegionStore(StoreResources& resources, std::string folder);

  Status OpenDatabase(bool create);
  Status CreateDatabase();
  Status SyncCreation();
  Result<Written> Write(std::span<const std::string_view> lists);

  StoreResources& resources_;
  const std::string folder_;
  const std::unique_ptr<StoreEnv> env_;
  std::unique_ptr<leveldb::DB> owned_db_;
  std::atomic<leveldb::DB*> db_ = nullptr;
  bool unsynced_ = false;  // It has been created, and not yet flushed.
  std::string put_off_;    // Changes applied before there was a database.
};

// Waits for the other holders to let go, then closes the store.
void CloseStore(std::shared_ptr<RegionStore> store);

}  // namespace regiondb
