#include "common/tally.h"

#include <algorithm>

#include "common/errors.h"
#include "common/operations.h"
#include "common/schema_rules.h"
#include "common/text.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

constexpr size_t kMaxColumns = 256;

Result<Decimal> ReadNumber(std::string_view value, bool int64) {
  if (int64) {
    ASSIGN_OR_RETURN(const int64_t number, DecodeInt64(value));
    return Decimal(number);
  }
  if (const std::optional<Decimal> number = Decimal::Parse(Trim(value))) return *number;
  return InvalidArgument(
      "{} is not a decimal number below 1e36{}", Quote(value),
      value.size() == sizeof(int64_t) ? "; if it is a counter, read it as int64" : "");
}

}  // namespace

Result<Tally> Tally::Of(const std::vector<NumberColumn>& columns) {
  if (columns.size() > kMaxColumns) {
    return InvalidArgument("up to {} columns can be added up at once", kMaxColumns);
  }
  Tally tally;
  for (const NumberColumn& name : columns) {
    if (!ColumnName::Parse(name.column).qualifier) return NotAColumn(name.column);
    tally.columns_.push_back({name});
  }
  return tally;
}

std::string Tally::Request() const {
  std::string request;
  for (const Column& column : columns_) {
    PutBytes(request, column.name.column);
    PutByte(request, column.name.int64 ? 1 : 0);
  }
  return request;
}

Result<Tally> Tally::OfRequest(std::string_view request, const Schema& schema) {
  std::vector<NumberColumn> columns;
  for (Decoder in(request); !in.done() && columns.size() <= kMaxColumns;) {
    columns.push_back({std::string(in.Bytes()), in.Byte() != 0});
    const std::string_view family = ColumnName::Parse(columns.back().column).family;
    if (schema.FindFamily(family) == nullptr) return NoSuchFamily(schema, family);
  }
  return Of(columns);
}

Status Tally::Column::Take(const Figures& more) {
  if (more.count == 0) return {};
  figures.min = figures.count == 0 ? more.min : std::min(figures.min, more.min);
  figures.max = figures.count == 0 ? more.max : std::max(figures.max, more.max);
  figures.count += more.count;
  if (figures.sum.Add(more.sum)) return {};
  return InvalidArgument("the sum of column {} is beyond 1e36", Quote(name.column));
}

void Tally::StartRow(std::string_view key) {
  row_ = key;
  for (Column& column : columns_) column.seen = false;
}

Status Tally::Add(const CellView& cell) {
  for (Column& column : columns_) {
    const ColumnName name = ColumnName::Parse(column.name.column);
    if (column.seen || !cell.SameColumn({name.family, *name.qualifier})) continue;
    column.seen = true;
    if (cell.value.empty()) continue;
    const Result<Decimal> number = ReadNumber(cell.value, column.name.int64);
    if (!number.ok()) {
      return number.status().WithContext(
          fmt::format("row {}, column {}", Quote(row_), Quote(column.name.column)));
    }
    RETURN_IF_ERROR(column.Take({1, *number, *number, *number}));
  }
  return {};
}

bool Tally::wants_more() const { return !std::ranges::all_of(columns_, &Column::seen); }

std::string Tally::Encode() const {
  std::string encoded;
  for (const Column& column : columns_) {
    const auto& [count, sum, min, max] = column.figures;
    PutVarint(encoded, count);
    for (const Decimal& number : {sum, min, max}) number.Encode(encoded);
  }
  return encoded;
}

Status Tally::Merge(std::string_view encoded) {
  Decoder in(encoded);
  for (Column& column : columns_) {
    const Figures more{in.Varint(), Decimal::Decode(in), Decimal::Decode(in), Decimal::Decode(in)};
    if (!in.ok()) return Corruption("a server sent malformed totals");
    RETURN_IF_ERROR(column.Take(more));
  }
  return {};
}

std::vector<ColumnTotals> Tally::totals() const {
  std::vector<ColumnTotals> totals;
  for (const Column& column : columns_) {
    const auto& [count, sum, min, max] = column.figures;
    totals.push_back(count == 0
                         ? ColumnTotals()
                         : ColumnTotals{count, sum.ToString(), min.ToString(), max.ToString()});
  }
  return totals;
}

}  // namespace regiondb
