#include <algorithm>

#include "client/gets.h"
#include "client/index_rows.h"
#include "client/row_decoder.h"
#include "client/scan_plan.h"
#include "common/errors.h"
#include "common/packed_cells.h"
#include "common/schema_rules.h"

namespace regiondb {
namespace {

constexpr uint64_t kMaxPageBytes = 32 * kMiB;
constexpr uint64_t kMostRowsPerRead = 256;

bool IsSelected(const std::vector<std::string>& columns, std::string_view family,
                std::string_view column) {
  return columns.empty() || std::ranges::any_of(columns, [&](const std::string& name) {
           return name == family || name == column;
         });
}

// Without the cells that were read only to check it.
Result<Row> Narrowed(const Row& row, const std::vector<std::string>& columns) {
  if (columns.empty()) return row;
  std::string kept;
  CellWriter writer(kept);
  for (const Cell& cell : row.cells()) {
    if (IsSelected(columns, cell.family, cell.column()))
      writer.Add({cell.family, cell.qualifier, cell.timestamp, cell.value});
  }
  return RowDecoder::Decode(row.key(), kept);
}

// kBusy if it will be usable in a while.
Result<const Index*> FindUsable(const Schema& schema, std::string_view name) {
  const Index* index = schema.FindIndex(name);
  if (index == nullptr) return NoSuchIndex(schema, name);
  RETURN_IF_ERROR(CheckEnabled(schema));
  if (!schema.snapshot_of.empty() && (index->global || !index->ready)) {
    return InvalidArgument(
        "a snapshot has only the local indexes that were ready; clone it to use '{}'", name);
  }
  if (!index->ready) return Busy("index '{}' is still being built", name);
  return index;
}

Result<RowPage> ReadPage(const IndexedTable& table, const Index& index, const IndexQuery& query) {
  ASSIGN_OR_RETURN(const KeyRange values, ValuesFor(index, query));
  std::string identity = index.name;
  PutBytes(identity, values.start);
  PutBytes(identity, values.stop);
  KeyRange entries = EntriesFor(values);
  if (!query.resume.empty()) {
    const std::optional<ScanPosition> position = ReadToken(query.resume, identity);
    if (!position) return InvalidArgument("the token is damaged, or is for another lookup");
    entries = entries.Intersect({position->last_key + '\0', ""});
  }
  RowPage page;
  if (entries.empty()) return page;
  if (query.wait && index.global) RETURN_IF_ERROR(table.AwaitOutboxes());

  // The indexed cells come in the same read as the rest, so a row that is returned does match.
  ReadOptions options{.columns = query.columns, .versions = query.versions};
  for (const IndexColumn& column : index.columns) {
    if (!options.columns.empty()) options.columns.push_back(column.column);
  }
  const std::unique_ptr<IndexReader> reader = IndexReader::Open(table, index, entries, query.limit);
  for (uint64_t bytes = 0, read = 0;;) {
    // It starts small, in case the rows are large.
    const uint64_t fitting =
        read == 0 ? kMostRowsPerRead / 8 : kMaxPageBytes / (bytes / read + 1) + 1;
    const uint64_t count = std::min({query.limit - page.rows.size(), kMostRowsPerRead, fitting});
    ASSIGN_OR_RETURN(const std::vector<std::string> hits, reader->Take(count));
    ASSIGN_OR_RETURN(const std::vector<Row> rows, ReadRowsOf(table, hits, options));
    read += hits.size();
    for (size_t i = 0; i < hits.size(); ++i) {
      const std::optional<std::string> now = ValuesIn(index, rows[i]);
      if (!now || !values.Contains(*now) || EntryOf(*now, rows[i].key()) != hits[i]) continue;
      ASSIGN_OR_RETURN(Row row, Narrowed(rows[i], query.columns));
      bytes += row.size();
      if (row.exists()) page.rows.push_back(std::move(row));
    }
    if (hits.size() < count) return page;
    if (page.rows.size() < query.limit && bytes < kMaxPageBytes) continue;
    ASSIGN_OR_RETURN(const std::optional<std::string> more, reader->Next());
    if (more) page.next = WriteToken({hits.back()}, identity);
    return page;
  }
}

}  // namespace

Result<std::vector<Row>> ReadRowsOf(const IndexedTable& table, std::span<const std::string> entries,
                                    const ReadOptions& options) {
  std::vector<std::string> keys;
  for (const std::string& entry : entries) {
    std::optional<std::string> key = RowOfEntry(entry);
    if (!key) return Corruption("an index of table '{}' has a damaged entry", table.schema.name);
    keys.push_back(*std::move(key));
  }
  std::vector<Row> rows(keys.size());
  const auto use = [&](size_t position, Result<Row> row) -> Status {
    ASSIGN_OR_RETURN(rows[position], std::move(row));
    return CheckRowSize(keys[position], rows[position].size(), options.max_size);
  };
  for (const Status& status :
       RunGets(table.router, std::vector<std::string_view>(keys.begin(), keys.end()), options,
               Retry(table.timeout), std::ref(use))) {
    RETURN_IF_ERROR(status);
  }
  return rows;
}

std::optional<std::string> ValuesIn(const Index& index, const Row& row) {
  return EncodeValues(index, [&](const std::string& column) { return row.Value(column); });
}

Result<RowPage> LookUpPage(const std::shared_ptr<TableRouter>& router, Millis timeout,
                           std::string_view name, const IndexQuery& query) {
  if (query.limit == 0) return InvalidArgument("a page cannot have 0 rows");
  if (query.versions < 1) return InvalidArgument("a read must ask for at least 1 version");
  for (Retry retry(timeout);;) {
    Result<RowPage> page = [&]() -> Result<RowPage> {
      ASSIGN_OR_RETURN(const IndexedTable table, IndexedTable::Open(router, timeout));
      ASSIGN_OR_RETURN(const Index* const index, FindUsable(table.schema, name));
      return ReadPage(table, *index, query);
    }();
    if (page.ok() || !IsPassing(page.status())) return page;
    if (!retry.Pause()) return retry.GiveUp(page.status(), false);
  }
}

}  // namespace regiondb
