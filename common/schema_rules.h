// Which names and schemas are allowed, and what a change makes of a schema.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "regiondb/schema.h"
#include "regiondb/status.h"

namespace regiondb {

// "default:orders" is "orders".
Result<std::string> CanonicalTableName(std::string_view name);

// The next version of `schema`, or why the change is refused.
Result<Schema> ApplyChange(Schema schema, const TableChange& change);

// A new table is a change to an empty one.
TableChange AsChange(const TableSpec& spec);

// The keys in order, or why they cannot be boundaries.
Result<std::vector<std::string>> SortSplitKeys(std::vector<std::string> keys);

Status NoSuchTable(std::string_view table);
Status NoSuchFamily(const Schema& schema, std::string_view family);
Status CheckEnabled(const Schema& schema);

}  // namespace regiondb
