// The benchmark's rows. They are numbered from 0, and each value carries a checksum of its row's
// key, its field's name and its own bytes, so whatever is read can be checked.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "regiondb/row.h"
#include "regiondb/status.h"

namespace regiondb::bench {

struct RowShape {
  static constexpr size_t kMinFieldSize = 8;

  size_t fields = 10;
  size_t field_size = 100;
};

struct Record {
  struct Field {
    std::string name;
    std::string value;
  };

  std::string key;
  std::vector<Field> fields;
};

// "user" and 16 hex digits, spread evenly. No two rows have the same.
std::string KeyOf(uint64_t row);
// Where to cut the keys into this many even ranges.
std::vector<std::string> EvenSplitKeys(uint64_t ranges);

// Values are text with 6 random bits a byte.
Record WholeRecord(uint64_t row, const RowShape& shape, uint64_t noise);
Record OneField(uint64_t row, size_t field, const RowShape& shape, uint64_t noise);

// A cell's qualifier is its field's name.
Status Verify(std::string_view key, std::span<const Cell> cells, const RowShape& shape);

}  // namespace regiondb::bench
