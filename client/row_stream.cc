#include "client/row_stream.h"

#include <utility>

#include "client/row_decoder.h"
#include "common/errors.h"
#include "common/hashing.h"

namespace regiondb {

void RowStream::Prefetch() {
  if (next_page_.valid() || pager_.done()) return;
  next_page_ = std::async(std::launch::async, [this] { return pager_.Fetch(); });
}

Result<bool> RowStream::TurnPage() {
  if (!next_page_.valid() && pager_.done()) return false;
  ASSIGN_OR_RETURN(wire::ScanReply reply, next_page_.valid() ? next_page_.get() : pager_.Fetch());
  if (reads_ahead_) Prefetch();
  if (reply.row_changed) collector_.reset();
  // A wide row may have begun on the page before.
  stale_ = reply.stale || (stale_ && collector_);
  page_ = std::move(reply.rows);
  unread_ = Decoder(page_);
  return true;
}

Status RowStream::Collect(const PageRow& piece) {
  if (!collector_) {
    collected_.clear();
    collector_.emplace(collected_);
  }
  CellReader reader(piece.cells);
  while (reader.Next()) collector_->Add(reader.cell());
  return reader.ok() ? Status() : MalformedReply();
}

Result<std::optional<Row>> RowStream::Next() {
  while (true) {
    if (!unread_.ok()) return MalformedReply();
    if (unread_.done()) {
      ASSIGN_OR_RETURN(const bool more, TurnPage());
      if (!more) return std::optional<Row>();
      continue;
    }
    const PageRow piece = TakePageRow(unread_);
    if (!unread_.ok()) continue;
    const bool collecting = !pieces_ && (piece.continues || collector_);
    if (collecting) {
      RETURN_IF_ERROR(Collect(piece));
      if (piece.continues) continue;
      collector_.reset();
    }
    ASSIGN_OR_RETURN(Row row, RowDecoder::Decode(UserKey(*hashing_, piece.key),
                                                 collecting ? std::exchange(collected_, {})
                                                            : std::string(piece.cells),
                                                 piece.continues, stale_));
    return std::optional(std::move(row));
  }
}

}  // namespace regiondb
