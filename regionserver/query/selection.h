#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/operations.h"
#include "regiondb/key_range.h"
#include "regiondb/read_options.h"
#include "regiondb/schema.h"

namespace regiondb {

// The cells that a read asks for, checked against the schema and ordered for lookup.
class Selection {
 public:
  static Result<Selection> Parse(std::string_view packed, const Schema& schema);

  Selection(Selection&&) = default;  // No copies: `columns_` points into `options_`.

  const ReadOptions& options() const { return options_; }
  bool HasColumn(std::string_view family, std::string_view qualifier) const;

  // The first position at or after `from` where a selected column could be, if there is one.
  std::optional<std::string> NextPosition(std::string_view from) const;

 private:
  explicit Selection(ReadOptions options) : options_(std::move(options)) {}

  ReadOptions options_;
  std::vector<ColumnName> columns_;  // Sorted. Empty selects all.
  std::vector<KeyRange> positions_;  // The same columns, disjoint and sorted.
};

}  // namespace regiondb
