// Tables for people and JSON for scripts.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "regiondb/schema.h"

namespace regiondb::cli {

// Aligned columns on stdout. The first rows set the widths, and the rest stream.
class TextTable {
 public:
  explicit TextTable(std::vector<std::string> header) { Add(std::move(header)); }

  void Add(std::vector<std::string> row);
  void Finish();

 private:
  void Print(const std::vector<std::string>& row) const;

  std::vector<std::vector<std::string>> held_;
  std::vector<size_t> widths_;
  bool streaming_ = false;
};

// A region's start or end as a table shows it; an open one is "".
std::string ShowBound(const Hashing& hashing, std::string_view stored);

// JSON is printed as it is built, since rows stream and their fields keep their order.
namespace json {

std::string Text(std::string_view utf8);
std::string Bytes(std::string_view bytes);  // In the \xNN form.
inline std::string Bool(bool value) { return value ? "true" : "false"; }
std::string Array(const std::vector<std::string>& items);
std::string Object(std::initializer_list<std::pair<std::string_view, std::string>> fields);

template <typename Items, typename Function>
std::string Array(const Items& items, Function&& to_json) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(to_json(item));
  return Array(parts);
}

void Print(const std::string& value);

}  // namespace json
}  // namespace regiondb::cli
