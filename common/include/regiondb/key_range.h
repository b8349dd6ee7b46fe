#pragma once

#include <string>
#include <string_view>

namespace regiondb {

// The rows from `start` (included) up to `stop` (excluded), in byte order. An empty bound is open.
struct KeyRange {
  std::string start;
  std::string stop;

  static KeyRange Prefix(std::string_view prefix);
  static KeyRange Only(std::string_view row);

  bool empty() const { return !stop.empty() && start >= stop; }
  bool Contains(std::string_view row) const { return row >= start && (stop.empty() || row < stop); }
  bool Overlaps(const KeyRange& other) const { return !Intersect(other).empty(); }
  KeyRange Intersect(const KeyRange& other) const;
  std::string ToString() const;

  bool operator==(const KeyRange&) const = default;
};

}  // namespace regiondb
