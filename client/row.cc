#include "regiondb/row.h"

#include <algorithm>

#include "client/row_decoder.h"
#include "common/errors.h"
#include "common/operations.h"
#include "common/packed_cells.h"
#include "regiondb/bytes.h"

namespace regiondb {

std::string Cell::column() const { return std::string(family).append(":").append(qualifier); }

std::optional<std::string_view> Row::Value(std::string_view column) const {
  const ColumnName name = ColumnName::Parse(column);
  if (!name.qualifier) return std::nullopt;
  const auto column_of = [](const Cell& cell) { return std::pair(cell.family, cell.qualifier); };
  const std::pair wanted(name.family, *name.qualifier);
  const auto found = std::ranges::lower_bound(cells_, wanted, {}, column_of);
  if (found == cells_.end() || column_of(*found) != wanted) return std::nullopt;
  return found->value;
}

uint64_t Row::size() const {
  uint64_t size = key_.size();
  for (const Cell& cell : cells_) size += cell.size();
  return size;
}

Result<Row> RowDecoder::Decode(std::string_view key, std::string packed_cells, bool continues,
                               bool stale) {
  Row row;
  row.key_ = key;
  row.continues_ = continues;
  row.stale_ = stale;
  if (packed_cells.empty()) return row;
  constexpr size_t kUsualCells = 16;
  row.cells_.reserve(std::min(kUsualCells, packed_cells.size() / 16 + 1));
  row.bytes_ = std::make_shared<const std::string>(std::move(packed_cells));
  CellReader reader(*row.bytes_);
  while (reader.Next()) {
    const CellView& cell = reader.cell();
    row.cells_.push_back({cell.family, cell.qualifier, cell.timestamp, cell.value});
  }
  if (!reader.ok()) return MalformedReply();
  return row;
}

Status CheckRowSize(std::string_view key, uint64_t size, uint64_t max_size) {
  if (size <= max_size) return {};
  return TooLarge("row {} takes the read past its limit of {}", Quote(key), FormatSize(max_size));
}

Status MalformedReply() { return Corruption("a server sent a malformed reply"); }

}  // namespace regiondb
