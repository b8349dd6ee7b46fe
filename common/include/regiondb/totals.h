#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace regiondb {

struct NumberColumn {
  std::string column;  // "family:qualifier".
  // Its values are counters, as EncodeInt64 makes them. Otherwise they are decimal text, such as
  // "12", "-0.50" or "1e3". Empty ones are left out, and any other value is an error.
  bool int64 = false;
};

// Of the newest version in each row. The numbers are decimal text, exact to 18 places.
struct ColumnTotals {
  uint64_t count = 0;
  std::string sum = "0";
  std::optional<std::string> min{};  // Nothing if the count is 0.
  std::optional<std::string> max{};

  bool operator==(const ColumnTotals&) const = default;
};

struct Totals {
  uint64_t rows = 0;
  std::vector<ColumnTotals> columns{};  // In the order that they were asked for.
};

}  // namespace regiondb
