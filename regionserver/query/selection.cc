#include "regionserver/query/selection.h"

#include <algorithm>
#include <tuple>

#include "common/errors.h"
#include "common/schema_rules.h"
#include "regionserver/storage/keys.h"

namespace regiondb {
namespace {

// A whole family comes before its columns.
bool Before(const ColumnName& a, const ColumnName& b) {
  return std::tie(a.family, a.qualifier) < std::tie(b.family, b.qualifier);
}

}  // namespace

Result<Selection> Selection::Parse(std::string_view packed, const Schema& schema) {
  ASSIGN_OR_RETURN(ReadOptions options, DecodeReadOptions(packed));
  Selection selection(std::move(options));
  for (const std::string& text : selection.options_.columns) {
    const ColumnName column = ColumnName::Parse(text);
    if (schema.FindFamily(column.family) == nullptr) return NoSuchFamily(schema, column.family);
    selection.columns_.push_back(column);
  }
  std::ranges::sort(selection.columns_, Before);
  for (const ColumnName& column : selection.columns_) {
    KeyRange span = column.qualifier ? keys::PositionsOfColumn(column.family, *column.qualifier)
                                     : keys::PositionsOfFamily(column.family);
    if (selection.positions_.empty() || span.stop > selection.positions_.back().stop) {
      selection.positions_.push_back(std::move(span));
    }
  }
  return selection;
}

bool Selection::HasColumn(std::string_view family, std::string_view qualifier) const {
  return columns_.empty() || std::ranges::binary_search(columns_, ColumnName{family}, Before) ||
         std::ranges::binary_search(columns_, ColumnName{family, qualifier}, Before);
}

std::optional<std::string> Selection::NextPosition(std::string_view from) const {
  if (columns_.empty()) return std::string(from);
  const auto span = std::ranges::upper_bound(positions_, from, std::less(), &KeyRange::stop);
  if (span == positions_.end()) return std::nullopt;
  return std::string(std::max<std::string_view>(from, span->start));
}

}  // namespace regiondb
