// A column family as HBase describes it: settings by the names that its shell shows.
#pragma once

#include "regiondb/schema.h"
#include "regiondb/status.h"

namespace regiondb::hbase {

// As a TTL, in seconds.
inline constexpr int32_t kNoTtl = INT32_MAX;

// Those that are not given take HBase's defaults. One that would change results in a way that
// regiondb lacks is refused. Those that only tune HBase's storage become notes.
Result<FamilySpec> FamilyOf(const std::string& name, Notes settings);
// With every default filled in.
Notes SettingsOf(const Family& family);

int32_t TtlSeconds(const Family& family);  // Rounded up.
std::string Upper(std::string text);

}  // namespace regiondb::hbase
