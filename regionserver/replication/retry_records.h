#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "regiondb/status.h"
#include "regionserver/storage/changes.h"

namespace regiondb {

// Names one write call across its retries. A session makes one call at a time, so a call's number
// also says that the session has finished with the lower ones.
struct WriteId {
  std::string_view session;
  uint64_t call = 0;
  int64_t first_sent_ms = 0;
};

// Which operations of each session's latest call a region has logged, so that a retry takes effect
// once. The records are written in the same entry as the rows, and daughters inherit them.
// Not thread-safe.
class RetryRecords {
 public:
  static constexpr int64_t kLifetimeMs = 600'000;
  static constexpr size_t kMaxSessions = 20'000;

  // The positions already logged, sorted. An error if the call is over, or is so old that its
  // record may have been dropped.
  Result<std::vector<uint64_t>> Done(const WriteId& id, int64_t now_ms) const;

  // Appends to `changes` what records these positions and drops a few expired records. Nothing
  // changes here until those changes are passed to Observe.
  Status Record(const WriteId& id, std::span<const uint64_t> positions, int64_t now_ms,
                std::string& changes) const;

  // Mirrors a change that the log or the store holds. Other keys are ignored.
  Status Observe(const Change& change);

 private:
  struct Entry {
    uint64_t call = 0;
    int64_t first_sent_ms = 0;
    std::vector<uint64_t> done;
  };

  std::map<std::string, Entry, std::less<>> sessions_;
  std::set<std::pair<int64_t, std::string_view>> by_age_;  // Points into `sessions_`.
  int64_t forgotten_until_ms_ = 0;
};

}  // namespace regiondb
