#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "common/clock.h"
#include "common/files.h"
#include "regionserver/wal/wal_segments.h"

namespace regiondb {

// Where an appended record stands.
struct WalTicket {
  uint64_t number = 0;   // Records are synced in this order. Replayed ones have 0.
  uint64_t segment = 0;  // It is in this segment or a later one.
};

// The log that all of a server's replicas share. One thread writes and syncs whatever has been
// appended meanwhile, so one sync serves every waiting write. Thread-safe.
//
// The first failure is final: after a failed sync, the kernel may have dropped the bytes and would
// report a second sync as a success.
class Wal {
 public:
  struct Options {
    std::string folder;
    uint64_t segment_size = 0;
    uint64_t salt = 0;  // Unknown to clients, so that no value they store can pass for a group.
    std::function<Status(const File&)> sync = &File::SyncData;
  };

  explicit Wal(Options options);
  ~Wal();  // Syncs what is waiting.

  // Replays the log, then starts writing to a new segment. Call it once, before anything else.
  // Trimming always leaves a segment, so with `must_exist`, finding none is kCorruption.
  Status Open(bool must_exist, const WalSegments::Visitor& visit);

  Result<WalTicket> Append(const WalRecord& record);
  Status AwaitSynced(uint64_t ticket, Deadline deadline);
  uint64_t synced() const { return synced_; }

  // Why a client's write should be refused now, if it should: failure, or too long a queue.
  Status Writable() const;
  bool failed() const;

  WalSegments& segments() { return segments_; }

 private:
  void Run();
  Status WriteGroup(std::string& buffer);
  Status Roll();

  const Options options_;
  WalSegments segments_;

  mutable std::mutex mutex_;
  std::condition_variable appended_changed_;
  // Groups alternate between the two, so a sync wakes only the writers that it served.
  std::array<std::condition_variable, 2> synced_changed_;
  uint64_t groups_taken_ = 0;
  uint64_t taken_ = 0;  // The last ticket that the thread has taken from `queue_`.
  std::string queue_;
  uint64_t appended_ = 0;
  std::atomic<uint64_t> synced_ = 0;
  Status failure_;
  bool stopping_ = false;

  // These belong to the thread.
  File file_;
  WalOffset next_;
  WalOffset synced_end_;
  std::thread thread_;
};

}  // namespace regiondb
