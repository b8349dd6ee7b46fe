#include "regionserver/query/scan_page.h"

#include <utility>

#include "common/errors.h"
#include "regionserver/query/row_reader.h"
#include "regionserver/storage/keys.h"
#include "regionserver/storage/row_value.h"

namespace regiondb {
namespace {

// A page that selects little still ends after about this much reading.
constexpr uint64_t kMaxExamined = 8 * kMiB;
constexpr uint64_t kExaminedPerRow = 128;

class PageReader {
 public:
  PageReader(const RegionStore& store, const CellRules& rules, const Selection& selection,
             const PageRequest& request, int64_t now_ms)
      : request_(request),
        schema_version_(rules.schema.version),
        cursor_(store.NewCursor(RegionStore::Caching::kCache)),
        reader_(rules, selection, now_ms) {}

  Result<Page> Read(const KeyRange& region) {
    const KeyRange bounds = keys::OfRows(request_.cursor.rows.Intersect(region));
    if (request_.reverse) {
      cursor_.SeekBefore(bounds.stop);
    } else {
      cursor_.Seek(bounds.start);
    }
    Result<bool> more = OnRowIn(bounds);
    if (more.ok() && !request_.cursor.token.empty()) RETURN_IF_ERROR(Resume(*more));
    while (more.ok() && *more && !page_.next) {
      RETURN_IF_ERROR(ReadRow());
      if (!page_.next) more = OnRowIn(bounds);
    }
    RETURN_IF_ERROR(cursor_.status());
    RETURN_IF_ERROR(more.status());
    if (!page_.next) LeaveRegion(region);
    if (page_.next && page_.next->rows.empty()) page_.next.reset();
    return std::move(page_);
  }

 private:
  // Moves the cursor to the head of the row that it is in, and sets `row_`.
  Result<bool> OnRowIn(const KeyRange& bounds) {
    if (!cursor_.valid() || !bounds.Contains(cursor_.key())) return false;
    if (!keys::ParseRow(cursor_.key(), row_)) return Corruption("a stored key is damaged");
    if (request_.reverse) {
      const std::string head = keys::Head(row_);
      if (cursor_.key() != head) cursor_.Seek(head);
    }
    return cursor_.valid();
  }

  // The token holds the row, the schema version, the row's head as it was, and a position.
  Status Resume(bool on_row) {
    Decoder token(request_.cursor.token);
    const bool same_row = token.Bytes() == row_ && on_row;
    const bool same_schema = token.Varint() == schema_version_;
    const std::string_view head = token.Bytes();
    const std::string_view position = token.Bytes();
    if (!token.ok()) return InvalidArgument("malformed scan token");
    if (!request_.pieces && !(same_row && same_schema && head == cursor_.value())) {
      StartRowAgain();
    } else if (same_row) {
      from_ = position;
    }
    return {};
  }

  void StartRowAgain() {
    page_.row_changed = true;
    page_.next = {request_.cursor.rows};
  }

  Status ReadRow() {
    ASSIGN_OR_RETURN(const RowValue head, RowValue::ParseHead(cursor_.value()));
    const bool wide = head.kind == RowValue::kWideHead;
    const bool resumed = !from_.empty();
    const std::string wide_head(wide ? cursor_.value() : "");
    ASSIGN_OR_RETURN(const RowReader::Piece piece,
                     reader_.Read(cursor_, row_, std::exchange(from_, {}),
                                  request_.count_only ? 0 : request_.max_bytes));
    examined_ += piece.examined + kExaminedPerRow;
    if (resumed && piece.cells.empty() && !request_.pieces) {
      // The rest has expired, so the client's half is no longer the row.
      StartRowAgain();
      return {};
    }
    const bool continues = !request_.count_only && !piece.resume_at.empty();
    if (!piece.cells.empty()) {
      if (!request_.count_only) PutPageRow(page_.rows, {row_, continues, piece.cells});
      if (!continues) ++page_.whole_rows;
    }

    if (continues) {
      page_.next = {Remaining(true)};
      PutBytes(page_.next->token, row_);
      PutVarint(page_.next->token, schema_version_);
      PutBytes(page_.next->token, wide_head);
      PutBytes(page_.next->token, piece.resume_at);
    } else if (page_.whole_rows >= request_.max_rows || page_.rows.size() >= request_.max_bytes ||
               examined_ >= kMaxExamined) {
      page_.next = {Remaining(false)};
    } else {
      LeaveRow(wide);
    }
    return {};
  }

  void LeaveRow(bool wide) {
    if (request_.reverse) {
      wide ? cursor_.SeekBefore(keys::Head(row_)) : cursor_.Previous();
    } else {
      wide ? cursor_.Seek(keys::PastRow(row_)) : cursor_.Next();
    }
  }

  KeyRange Remaining(bool with_row) const {
    KeyRange rows = request_.cursor.rows;
    if (request_.reverse) {
      rows.stop = with_row ? row_ + '\0' : row_;
    } else {
      rows.start = with_row ? row_ : row_ + '\0';
    }
    return rows;
  }

  void LeaveRegion(const KeyRange& region) {
    const std::string& edge = request_.reverse ? region.start : region.stop;
    if (edge.empty()) return;
    page_.next = {request_.cursor.rows};
    (request_.reverse ? page_.next->rows.stop : page_.next->rows.start) = edge;
  }

  const PageRequest& request_;
  const uint64_t schema_version_;
  Cursor cursor_;
  RowReader reader_;
  Page page_;
  std::string row_;
  std::string_view from_;
  uint64_t examined_ = 0;
};

}  // namespace

Result<Page> ReadPage(const RegionStore& store, const KeyRange& region, const CellRules& rules,
                      const Selection& selection, const PageRequest& request, int64_t now_ms) {
  return PageReader(store, rules, selection, request, now_ms).Read(region);
}

}  // namespace regiondb
