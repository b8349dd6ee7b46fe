#include "tests/support/table_model.h"

#include <algorithm>

namespace regiondb {

void TableModel::Set(const Schema& schema, int64_t now_ms) {
  const Schema before = std::exchange(schema_, schema);
  now_ms_ = now_ms;
  for (auto& [row, columns] : rows_) {
    std::erase_if(columns, [&](const auto& column) {
      const Family* family = schema.FindFamily(column.first.first);
      return family == nullptr || family->id != before.FindFamily(family->name)->id;
    });
    for (auto& [column, versions] : columns) Prune(column, versions);
  }
}

void TableModel::Prune(const Column& column, Versions& versions) const {
  const Family& family = *schema_.FindFamily(column.first);
  while (std::ssize(versions) > family.versions) versions.erase(std::prev(versions.end()));
  if (family.ttl == kForever) return;
  std::erase_if(versions,
                [&](const auto& cell) { return cell.first < now_ms_ - family.ttl.count(); });
}

void TableModel::Apply(const std::string& row, const Step& step) {
  const ColumnName name = ColumnName::Parse(step.column);
  const Column named(name.family, name.qualifier.value_or(""));
  if (step.kind == StepKind::kPut) {
    Versions& versions = rows_[row][named];
    int64_t stamp = now_ms_;
    if (!versions.empty()) {
      const int64_t newest = versions.begin()->first;
      stamp = std::max(stamp, schema_.FindFamily(name.family)->versions > 1 ? newest + 1 : newest);
    }
    versions[step.timestamp.value_or(stamp)] = step.value;
    return Prune(named, versions);
  }
  for (auto& [column, versions] : rows_[row]) {
    const bool concerned = step.kind == StepKind::kDeleteRow || column == named ||
                           (step.kind == StepKind::kDeleteFamily && column.first == named.first);
    if (!concerned || versions.empty()) continue;
    if (step.kind == StepKind::kDeleteVersion) {
      versions.erase(step.timestamp.value_or(versions.begin()->first));
    } else {
      versions.erase(versions.lower_bound(step.timestamp.value_or(INT64_MAX)), versions.end());
    }
  }
}

std::vector<TestCell> TableModel::Get(const std::string& row, const ReadOptions& options) const {
  std::vector<TestCell> cells;
  if (!rows_.contains(row)) return cells;
  for (const auto& [column, versions] : rows_.at(row)) {
    const std::string name = column.first + ":" + column.second;
    const auto& asked = options.columns;
    if (!asked.empty() &&
        std::ranges::count(asked, name) + std::ranges::count(asked, column.first) == 0) {
      continue;
    }
    int taken = 0;
    for (const auto& [timestamp, value] : versions) {
      const bool in_range = timestamp >= options.min_timestamp && timestamp < options.max_timestamp;
      if (in_range && taken++ < options.versions) cells.push_back({name, timestamp, value});
    }
  }
  return cells;
}

std::vector<TestRow> TableModel::Scan(const KeyRange& range, bool reverse,
                                      const ReadOptions& options) const {
  std::vector<TestRow> rows;
  for (const auto& [row, columns] : rows_) {
    std::vector<TestCell> cells = range.Contains(row) ? Get(row, options) : std::vector<TestCell>();
    if (!cells.empty()) rows.emplace_back(row, std::move(cells));
  }
  if (reverse) std::reverse(rows.begin(), rows.end());
  return rows;
}

}  // namespace regiondb
