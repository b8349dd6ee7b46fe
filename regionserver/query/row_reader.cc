#include "regionserver/query/row_reader.h"

#include "common/errors.h"
#include "regionserver/storage/keys.h"
#include "regionserver/storage/row_value.h"

namespace regiondb {

Result<RowReader::Piece> RowReader::Get(const RegionStore& store, std::string_view row,
                                        uint64_t max_bytes) {
  StartRow(row, "");
  const std::string key = keys::Head(row);
  ASSIGN_OR_RETURN(fetched_, store.Get(key));
  if (!fetched_) return piece();
  ASSIGN_OR_RETURN(const RowValue head, RowValue::ParseHead(*fetched_));
  if (head.kind == RowValue::kWhole) return ReadWhole(head.body);
  // The head is read again, so that it and the chunks come from one instant.
  Cursor cursor = store.NewCursor(RegionStore::Caching::kCache);
  cursor.Seek(key);
  if (cursor.valid() && cursor.key() == key) {
    ASSIGN_OR_RETURN(const Piece read, Read(cursor, row, "", max_bytes));
    if (read.cells.data() != cells_.data()) cells_ = read.cells;  // They must outlive the cursor.
  }
  RETURN_IF_ERROR(cursor.status());
  return piece();
}

Result<RowReader::Piece> RowReader::Read(Cursor& cursor, std::string_view row,
                                         std::string_view from, uint64_t max_bytes) {
  StartRow(row, from);
  ASSIGN_OR_RETURN(const RowValue head, RowValue::ParseHead(cursor.value()));
  if (head.kind == RowValue::kWhole) return ReadWhole(head.body);
  RETURN_IF_ERROR(ReadChunks(cursor, max_bytes));
  return piece();
}

// Most reads want every cell, and then the stored bytes are the answer.
Result<RowReader::Piece> RowReader::ReadWhole(std::string_view packed) {
  bool verbatim = skip_below_.empty();
  CellReader reader(packed);
  while (verbatim && reader.Next()) verbatim = Wants(reader.cell());
  if (verbatim && reader.ok()) return Piece{.cells = packed, .examined = packed.size()};
  family_.clear();
  RETURN_IF_ERROR(ReadCells(packed, UINT64_MAX));
  return piece();
}

void RowReader::StartRow(std::string_view row, std::string_view from) {
  retention_.StartRow(row);
  cells_.clear();
  writer_.emplace(cells_);
  skip_below_ = from;
  resume_at_.clear();
  examined_ = 0;
  family_.clear();
}

Status RowReader::ReadChunks(Cursor& cursor, uint64_t max_bytes) {
  const std::string head(cursor.key());
  // Versions are counted from the newest, so a resumed column is read from its start.
  std::optional<std::string> wanted = selection_.NextPosition(keys::ColumnStart(skip_below_));
  while (wanted && resume_at_.empty()) {
    cursor.Next();
    if (const std::string target = head + *wanted; cursor.valid() && cursor.key() < target) {
      cursor.Seek(target);
    }
    RETURN_IF_ERROR(cursor.status());
    if (!cursor.valid() || !cursor.key().starts_with(head)) {
      return Corruption("a wide row has lost its last chunk");
    }
    ASSIGN_OR_RETURN(const RowValue chunk, RowValue::ParseChunk(cursor.value()));
    RETURN_IF_ERROR(ReadCells(chunk.body, max_bytes));
    const std::string_view position = cursor.key().substr(head.size());
    if (position == keys::kLastPosition) break;
    wanted = selection_.NextPosition(position);
  }
  return {};
}

Status RowReader::ReadCells(std::string_view packed, uint64_t max_bytes) {
  examined_ += packed.size();
  CellReader reader(packed);
  while (reader.Next()) {
    const CellView& cell = reader.cell();
    if (!Wants(cell)) continue;
    if (!skip_below_.empty()) {
      if (keys::Position(cell) < skip_below_) continue;
      skip_below_.clear();
    }
    if (!cells_.empty() && cells_.size() >= max_bytes) {
      resume_at_ = keys::Position(cell);
      break;
    }
    writer_->Add({cell.family, cell.qualifier, cell.timestamp, cell.value});
  }
  return reader.ok() ? Status() : Corruption("a stored row is damaged");
}

bool RowReader::Wants(const CellView& cell) {
  const ReadOptions& options = selection_.options();
  if (!cell.SameColumn({family_, qualifier_})) {
    if (family_ != cell.family) family_ = cell.family;
    qualifier_ = cell.qualifier;
    versions_wanted_ = selection_.HasColumn(cell.family, cell.qualifier) ? options.versions : 0;
    retention_.StartColumn(cell.family);
  }
  if (versions_wanted_ == 0 || !retention_.Keeps(cell)) return false;
  if (cell.timestamp < options.min_timestamp || cell.timestamp >= options.max_timestamp) {
    return false;
  }
  --versions_wanted_;
  return true;
}

}  // namespace regiondb
