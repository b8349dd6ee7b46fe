// Random filters on real servers, against the model.
#include <mutex>
#include <set>

#include "tests/support/filter_model.h"
#include "tests/support/test_cluster.h"

namespace regiondb {
namespace {

// Joins the pieces of a row.
void Append(const Row& row, bool& continued, std::vector<ModelRow>& rows) {
  if (!std::exchange(continued, row.continues())) rows.emplace_back().first = row.key();
  EXPECT_TRUE(row.exists());
  for (const Cell& cell : row.cells()) {
    rows.back().second.push_back({std::string(cell.family), std::string(cell.qualifier),
                                  cell.timestamp, std::string(cell.value)});
  }
}

std::vector<ModelRow> ScanAll(const Table& table, const ScanOptions& options) {
  std::vector<ModelRow> rows;
  bool continued = false;
  for (const Row& row : table.Scan(options)) Append(row, continued, rows);
  EXPECT_FALSE(continued);
  return rows;
}

std::vector<ModelRow> PageThrough(const Table& table, ScanOptions options, uint64_t count) {
  std::vector<ModelRow> rows;
  bool continued = false;
  do {
    const RowPage page = *table.ScanPage(options, count);
    EXPECT_TRUE(options.resume.empty() || !page.rows.empty());
    for (const Row& row : page.rows) Append(row, continued, rows);
    options.resume = page.next;
  } while (!options.resume.empty());
  return rows;
}

// A few rows are wide enough to be stored in chunks, and so to be cut by pages.
std::vector<ModelRow> RandomRows(std::mt19937_64& random) {
  std::map<std::string, std::vector<ModelCell>> rows;
  while (rows.size() < 24) {
    const bool wide = random() % 6 == 0;
    std::set<std::tuple<std::string, std::string, int64_t>> places;
    for (uint64_t left = wide ? 70 : 1 + random() % 8; left > 0; --left) {
      places.emplace(random() % 2 == 0 ? "f" : "g", RandomWord(random, 0, wide ? 2 : 1),
                     -1 - static_cast<int64_t>(random() % 4));
    }
    std::vector<ModelCell>& cells = rows[RandomWord(random, 1, 3)] = {};
    for (const auto& [family, qualifier, negated] : places) {
      cells.push_back({family, qualifier, -negated,
                       RandomWord(random, 0, 2) + std::string(wide ? 300 : 0, '.')});
    }
  }
  return {rows.begin(), rows.end()};
}

ScanOptions RandomScan(std::mt19937_64& random) {
  ScanOptions options{.reverse = random() % 3 == 0};
  if (random() % 5 == 0) options.start = RandomWord(random, 1, 2);
  if (random() % 5 == 0) options.stop = RandomWord(random, 1, 2);
  if (random() % 6 == 0) options.limit = random() % 12;
  if (random() % 6 == 0) options.read.columns = {"g", "f:" + RandomWord(random, 0, 1)};
  if (random() % 6 == 0) options.read.max_timestamp = 4;
  options.read.versions = random() % 2 == 0 ? 1 : 3;
  return options;
}

class FilterModel : public ::testing::Test {
 protected:
  std::vector<Table> Load(uint64_t seed, const std::vector<ModelRow>& rows) {
    std::vector<Mutation> mutations;
    std::vector<std::string> boundaries;
    for (const auto& [key, cells] : rows) {
      if (mutations.size() % 4 == seed % 4) boundaries.push_back(key);
      Mutation& mutation = mutations.emplace_back(key);
      for (const ModelCell& cell : cells)
        mutation.Put(cell.family + ":" + cell.qualifier, cell.value, cell.timestamp);
    }
    std::vector<Table> tables;
    for (TableSpec spec :
         {TableSpec{.name = "one"}, TableSpec{.name = "many", .split_keys = boundaries},
          TableSpec{.name = "hashed",
          .hashing = {seed % 3 == 0 ? 9 : 3, static_cast<int32_t>(seed % 2)},
          .regions = static_cast<int32_t>(1 + seed % 2)}}) {
      spec.name += std::to_string(seed);
      spec.families = {{"f", 4}, {"g", 4}};
      for (const Status& status :
           tables.emplace_back(cluster_.CreateTable(spec)).ApplyBatch(mutations))
        EXPECT_OK(status);
    }
    return tables;
  }

  TestCluster cluster_{{.servers = 1}};
};

void CompareUnordered(const Table& table, const ScanOptions& options,
                      std::vector<ModelRow> expected) {
  std::mutex mutex;
  std::vector<ModelRow> rows;
  const Status status = table.ScanUnordered(options, 3, [&](const Row& row) {
    const std::lock_guard lock(mutex);
    bool continued = false;
    Append(row, continued, rows);
    return Status();
  });
  if (!status.ok()) {
    EXPECT_ERROR(status, kInvalidArgument, "a scan that goes in order");
    return;
  }
  std::ranges::sort(rows, {}, &ModelRow::first);
  std::ranges::sort(expected, {}, &ModelRow::first);
  EXPECT_EQ(rows, expected);
}

TEST_F(FilterModel, EveryWayOfReadingAgreesWhereverRegionsAndPagesEnd) {
  int with_rows = 0;
  int filters = 0;
  for (const uint64_t seed : Seeds(3)) {
    std::mt19937_64 random(seed);
    const std::vector<ModelRow> rows = RandomRows(random);
    const std::vector<Table> tables = Load(seed, rows);
    for (int i = 0; i < 300 && !HasFailure(); ++i, ++filters) {
      const RandomFilter filter = DrawFilter(random, i % 4);
      ScanOptions options = RandomScan(random);
      options.read.filter = filter.filter;
      SCOPED_TRACE(fmt::format("seed {}, filter {}: {}", seed, i, Escape(filter.filter.text())));
      const std::vector<ModelRow> expected = ModelScan(rows, options, filter);
      with_rows += expected.empty() ? 0 : 1;
      for (const Table& table : tables) {
        SCOPED_TRACE(table.name());
        options.page_size = std::array{1, 700, 5000, 1 << 20}.at(random() % 4);
        options.pieces = random() % 2 == 0;
        ASSERT_EQ(ScanAll(table, options), expected);
        ASSERT_EQ(*table.Count(options), expected.size());
        options.page_size = 5000;
        ASSERT_EQ(PageThrough(table, options, 2 + random() % 8), expected);
        options.pieces = false;
        CompareUnordered(table, options, expected);
      }

      const std::vector<std::string> keys{rows[random() % rows.size()].first,
                                          rows[random() % rows.size()].first};
      for (const Row& row : *tables[i % tables.size()].MultiGet(keys, options.read)) {
        std::vector<ModelRow> got;
        bool continued = false;
        if (row.exists()) Append(row, continued, got);
        ASSERT_EQ(
            got,
            ModelScan(rows, {.start = row.key(), .stop = row.key() + '\0', .read = options.read},
                      filter));
      }
    }
  }
  EXPECT_GT(with_rows, filters / 2);
}

}  // namespace
}  // namespace regiondb
