#pragma once

#include <algorithm>
#include <atomic>

#include "common/errors.h"
#include "common/ids.h"

namespace regiondb {

// How far a primary has shipped its outbox. Only the feeder changes it; any thread may read it.
struct Backlog {
  std::atomic<LogIndex> floor = LogIndex(1);  // Every record below this version is shipped.
  std::atomic<int64_t> oldest_ms = 0;         // The time of the first that is not, or 0.
  std::atomic<int64_t> allowed_ms = INT64_MAX;

  int64_t LagAt(int64_t now_ms) const {
    const int64_t oldest = oldest_ms;
    return oldest == 0 ? 0 : std::max<int64_t>(now_ms - oldest, 0);
  }

  // Writers wait for this, which bounds the outbox.
  Status CheckLag(int64_t now_ms) const {
    if (LagAt(now_ms) <= allowed_ms) return {};
    return Busy("the table's global indexes or its reshard are behind, and writes wait for them");
  }
};

}  // namespace regiondb
