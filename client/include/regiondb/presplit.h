// Split keys for TableSpec::split_keys. Each function gives `regions` - 1 keys, in order.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "regiondb/status.h"

namespace regiondb {

using SplitKeys = std::vector<std::string>;

// For keys that start with evenly spread lower-case hex digits, such as a hash. This and the next
// three give the same keys as HBase.
Result<SplitKeys> HexSplitKeys(uint64_t regions, std::string_view first = "00000000",
                               std::string_view last = "ffffffff");

// For keys that start with evenly spread decimal digits.
Result<SplitKeys> DecimalSplitKeys(uint64_t regions, std::string_view first = "00000000",
                                   std::string_view last = "99999999");

// For keys that start with evenly spread raw bytes.
Result<SplitKeys> UniformSplitKeys(uint64_t regions, std::string_view first = "",
                                   std::string_view last = "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF");

// `start`, `end`, and keys spread between them as bytes. Needs at least 3 regions.
Result<SplitKeys> SplitKeysBetween(uint64_t regions, std::string_view start, std::string_view end);

// For keys written in these characters: the shortest keys that make the regions even within 5%.
Result<SplitKeys> AlphabetSplitKeys(uint64_t regions, std::string_view alphabet);

// For any keys: gives each region an equal share of a sample of them.
Result<SplitKeys> SampleSplitKeys(uint64_t regions, std::vector<std::string> sample);

}  // namespace regiondb
