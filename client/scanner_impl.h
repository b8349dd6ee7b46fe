#pragma once

#include <future>
#include <optional>
#include <string>

#include "client/pager.h"
#include "common/operations.h"
#include "common/packed_cells.h"
#include "regiondb/scanner.h"

namespace regiondb {

// Turns pages into rows, with the next page always on its way.
class Scanner::Impl {
 public:
  Impl(std::shared_ptr<TableRouter> router, Millis timeout, const ScanOptions& options)
      : pager_(std::move(router), timeout, options, Pager::Mode::kRows), pieces_(options.pieces) {}
  ~Impl() { pager_.Cancel(); }

  Result<std::optional<Row>> Next();

 private:
  Result<bool> TurnPage();
  Status Collect(const PageRow& piece);

  Pager pager_;
  const bool pieces_;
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
