#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>

#include "client/pager.h"
#include "common/operations.h"
#include "common/packed_cells.h"

namespace regiondb {

// Turns the pages of one range of stored keys into rows. For one thread at a time, except Cancel.
class RowStream {
 public:
  // With `reads_ahead`, the next page is always on its way.
  RowStream(std::shared_ptr<TableRouter> router, Millis timeout, const ScanOptions& options,
            const std::shared_ptr<const Hashing>& hashing, const KeyRange& rows, bool reads_ahead)
      : pager_(std::move(router), timeout, options, Pager::Mode::kRows, hashing, rows),
        hashing_(hashing),
        pieces_(options.pieces),
        reads_ahead_(reads_ahead) {}

  // Starts fetching the next page, on a thread of its own.
  void Prefetch();
  Result<std::optional<Row>> Next();
  // Call it before the destructor, which waits for a fetch under way.
  void Cancel() { pager_.Cancel(); }

 private:
  Result<bool> TurnPage();
  Status Collect(const PageRow& piece);

  Pager pager_;
  const std::shared_ptr<const Hashing> hashing_;
  const bool pieces_;
  const bool reads_ahead_;
  std::string page_;
  bool stale_ = false;
  Decoder unread_{""};
  // A wide row that is being put together.
  std::string collected_;
  std::optional<CellWriter> collector_;
  // While this is valid, its thread has `pager_`. It is last, so that it is waited for first.
  std::future<Result<wire::ScanReply>> next_page_;
};

}  // namespace regiondb
