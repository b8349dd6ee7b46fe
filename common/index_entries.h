// An index is a sorted set of entries, each a row's values and then its key. docs/storage.md has
// the format.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "regiondb/index_query.h"
#include "regiondb/schema.h"
#include "regiondb/status.h"

namespace regiondb {

using ValueOfColumn = std::function<std::optional<std::string_view>(const std::string& column)>;

// In bytes that sort as the values do. Nothing if the index leaves such a row out.
std::optional<std::string> EncodeValues(const Index& index, const ValueOfColumn& value_of);

// `row` is the user's key. Long values are cut short, so a row that is found must be checked.
std::string EntryOf(std::string_view values, std::string_view row);
std::optional<std::string> RowOfEntry(std::string_view entry);

// The encoded values that the query asks for.
Result<KeyRange> ValuesFor(const Index& index, const IndexQuery& query);
// These two hold every entry that could be wanted.
KeyRange EntriesFor(const KeyRange& values);
KeyRange EntriesFor(std::string_view values, const KeyRange& rows);

}  // namespace regiondb
