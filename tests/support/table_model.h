#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/replica_rig.h"

namespace regiondb {

// The data model as the manual states it, in the simplest form: whatever is surplus, expired or
// dropped is removed at once.
class TableModel {
 public:
  // Call it after every change of the schema or the clock.
  void Set(const Schema& schema, int64_t now_ms);
  void Apply(const std::string& row, const Step& step);

  std::vector<TestCell> Get(const std::string& row, const ReadOptions& options) const;
  std::vector<TestRow> Scan(const KeyRange& range, bool reverse, const ReadOptions& options) const;

 private:
  using Versions = std::map<int64_t, std::string, std::greater<>>;
  using Column = std::pair<std::string, std::string>;

  void Prune(const Column& column, Versions& versions) const;

  Schema schema_;
  int64_t now_ms_ = 0;
  std::map<std::string, std::map<Column, Versions>> rows_;
};

}  // namespace regiondb
