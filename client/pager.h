#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "client/table_router.h"
#include "regiondb/scanner.h"
#include "wire/region_types.h"

namespace regiondb {

// Fetches a scan's pages one after another, each from whichever region holds it by then.
// For one thread at a time, except Cancel.
class Pager {
 public:
  enum class Mode { kRows, kCount };

  // It reads the stored keys in `rows`, whatever bounds the options have.
  Pager(std::shared_ptr<TableRouter> router, Millis timeout, const ScanOptions& options, Mode mode,
        std::shared_ptr<const Hashing> hashing, const KeyRange& rows);

  bool done() const { return done_; }

  // A failure leaves the position where it was. kWrongRegion: the table has another hashing now.
  Result<wire::ScanReply> Fetch();

  // Makes a Fetch under way stop retrying.
  void Cancel() { cancelled_ = true; }

 private:
  Result<wire::ScanReply> Attempt(const Retry& retry);
  Status Advance(const wire::ScanReply& reply);

  const std::shared_ptr<TableRouter> router_;
  const std::shared_ptr<const Hashing> hashing_;
  const Millis timeout_;
  const int64_t page_size_;
  wire::ScanRequest request_;
  Peer server_;  // Of the last page.
  bool done_ = false;
  int64_t half_sent_bytes_ = 0;
  int restarts_ = 0;  // Of the row that is half sent.
  std::atomic<bool> cancelled_ = false;
};

// The users' keys that the options select.
KeyRange RowsOf(const ScanOptions& options);

}  // namespace regiondb
