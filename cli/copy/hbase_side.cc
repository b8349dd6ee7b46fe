#include <algorithm>
#include <set>

#include "cli/copy/hbase_connection.h"
#include "common/errors.h"
#include "common/hbase/descriptors.h"
#include "common/hbase/family_settings.h"
#include "common/schema_rules.h"
#include "common/units.h"

namespace regiondb::cli {
namespace {

using Stub = HBaseConnection::Stub;

constexpr int32_t kCellsPerResult = 100;
constexpr int32_t kMaxResults = 4096;
// HBase takes frames of up to 2 MiB unless it is told otherwise.
constexpr uint64_t kCallSize = kMiB;

// If its scanner is lost, it opens another at the last row that it saw.
class HBaseReader {
 public:
  HBaseReader(HBaseConnection& connection, std::string table, KeyRange rows, int64_t since)
      : connection_(connection),
        table_(std::move(table)),
        rows_(std::move(rows)),
        since_(since),
        ended_(rows_.empty()) {}
  HBaseReader(const HBaseReader&) = delete;
  ~HBaseReader() {
    // If this fails, the scanner expires.
    if (scanner_)
      std::ignore = connection_.Call([this](Stub& stub) { stub.closeScanner(*scanner_); });
  }

  Result<Parts> Next() {
    Parts parts;
    while (parts.empty() && !ended_) {
      std::vector<hbase2::TResult> results;
      RETURN_IF_ERROR(connection_.Persist([&] { return Fetch(results); }));
      ended_ = results.empty();
      uint64_t size = 1;
      for (hbase2::TResult& result : results) size += Keep(result, parts);
      wanted_ = static_cast<int32_t>(std::clamp<uint64_t>(results.size() * kCallSize / size, 1,
                                                          std::min(2 * wanted_, kMaxResults)));
    }
    return parts;
  }

 private:
  hbase2::TScan Request() const {
    hbase2::TScan scan;
    scan.__set_startRow(rows_.start);
    scan.__set_stopRow(rows_.stop);
    scan.__set_maxVersions(INT32_MAX);
    scan.__set_batchSize(kCellsPerResult);
    scan.__set_cacheBlocks(false);
    scan.__isset.timeRange = since_ > 0;
    scan.timeRange.minStamp = since_;
    scan.timeRange.maxStamp = INT64_MAX;
    return scan;
  }

  Status Fetch(std::vector<hbase2::TResult>& results) {
    Status status = connection_.Call([&](Stub& stub) {
      if (!scanner_) scanner_ = stub.openScanner(table_, Request());
      stub.getScannerRows(results, *scanner_, wanted_);
    });
    if (!status.ok()) scanner_.reset();
    return status;
  }

  // Leaves out the cells that an earlier scanner gave. Returns the size of them all.
  uint64_t Keep(hbase2::TResult& result, Parts& parts) {
    RowPart part{std::move(result.row)};
    for (hbase2::TColumnValue& cell : result.columnValues) {
      part.cells.push_back({std::move(cell.family), std::move(cell.qualifier), cell.timestamp,
                            std::move(cell.value)});
    }
    const uint64_t size = SizeOf(part);
    std::erase_if(part.cells, [&](const CopiedCell& cell) {
      return last_ && part.row == rows_.start && std::is_lteq(Order("", cell, "", *last_));
    });
    if (part.cells.empty()) return size;
    const CopiedCell& last = part.cells.back();
    last_ = {last.family, last.qualifier, last.timestamp};
    rows_.start = part.row;
    parts.push_back(std::move(part));
    return size;
  }

  HBaseConnection& connection_;
  const std::string table_;
  KeyRange rows_;
  const int64_t since_;
  bool ended_;
  std::optional<CopiedCell> last_;  // Of the first of `rows_`.
  std::optional<int32_t> scanner_;
  int32_t wanted_ = 1;
};

Shape ShapeOf(const hbase2::TTableDescriptor& table,
              const std::vector<hbase2::THRegionLocation>& regions) {
  Shape shape;
  for (const hbase2::TColumnFamilyDescriptor& descriptor : table.columns) {
    const Result<FamilySpec> family = hbase::FamilyOf(descriptor);
    if (family.ok()) {
      shape.families.push_back({family->name, 0, *family->versions, *family->ttl, *family->notes});
    } else {
      // With MIN_VERSIONS, cells of any age may be left.
      const bool expires = descriptor.minVersions == 0 && descriptor.timeToLive != hbase::kNoTtl;
      shape.families.push_back({descriptor.name, 0, descriptor.maxVersions,
                                expires ? std::chrono::seconds(descriptor.timeToLive) : kForever});
      shape.unmatched = family.status();
    }
  }
  std::set<std::string> starts;  // A region is listed once for each of its read replicas.
  for (const hbase2::THRegionLocation& region : regions) starts.insert(region.regionInfo.startKey);
  starts.erase("");
  shape.boundaries.assign(starts.begin(), starts.end());
  return shape;
}

class HBase : public Side {
 public:
  HBase(HBaseAddress server, std::string table)
      : connection_(std::move(server)), name_(std::move(table)) {}

  std::string name() const override {
    return fmt::format("table '{}' at {}", name_, connection_.address());
  }

  Result<std::optional<Shape>> Describe() override {
    std::optional<Shape> shape;
    RETURN_IF_ERROR(Repeat([&](Stub& stub) {
      if (!stub.tableExists(hbase::ToTableName(name_))) return;
      hbase2::TTableDescriptor table;
      std::vector<hbase2::THRegionLocation> regions;
      stub.getTableDescriptor(table, hbase::ToTableName(name_));
      stub.getAllRegionLocations(regions, name_);
      shape = ShapeOf(table, regions);
    }));
    return shape;
  }

  Status Create(const Shape& shape) override {
    hbase2::TTableDescriptor table;
    table.tableName = hbase::ToTableName(name_);
    table.__isset.columns = true;
    for (const Family& family : shape.families)
      table.columns.push_back(hbase::ToDescriptor(family));
    hbase2::TNamespaceDescriptor space;
    space.name = NamespaceOf(name_);
    return Repeat([&](Stub& stub) {
      if (stub.tableExists(table.tableName)) return;  // An earlier attempt made it.
      std::vector<hbase2::TNamespaceDescriptor> spaces;
      stub.listNamespaceDescriptors(spaces);
      if (std::ranges::count(spaces, space.name, &hbase2::TNamespaceDescriptor::name) == 0)
        stub.createNamespace(space);
      stub.createTable(table, shape.boundaries);
    });
  }

  Result<Reader> Read(const KeyRange& rows, int64_t since) override {
    const auto reader = std::make_shared<HBaseReader>(connection_, name_, rows, since);
    return Reader([reader] { return reader->Next(); });
  }

  Status Write(const Parts& parts) override {
    std::vector<hbase2::TPut> puts;
    uint64_t size = 0;
    for (const RowPart& part : parts) {
      for (const CopiedCell& cell : part.cells) {
        if (size > 0 && size + SizeOf(cell) > kCallSize) {
          RETURN_IF_ERROR(Put(std::exchange(puts, {})));
          size = 0;
        }
        if (puts.empty() || puts.back().row != part.row) {
          puts.emplace_back().row = part.row;
          size += part.row.size();
        }
        hbase2::TColumnValue& value = puts.back().columnValues.emplace_back();
        value.family = cell.family;
        value.qualifier = cell.qualifier;
        value.value = cell.value;
        value.__set_timestamp(cell.timestamp);
        size += SizeOf(cell);
      }
    }
    return Put(puts);
  }

 private:
  Status Repeat(const std::function<void(Stub& stub)>& call) {
    return connection_.Persist([&] { return connection_.Call(call); });
  }

  Status Put(const std::vector<hbase2::TPut>& puts) {
    return Repeat([&](Stub& stub) { stub.putMultiple(name_, puts); });
  }

  HBaseConnection connection_;
  const std::string name_;
};

}  // namespace

std::unique_ptr<Side> HBaseSide(HBaseAddress server, std::string table) {
  return std::make_unique<HBase>(std::move(server), std::move(table));
}

}  // namespace regiondb::cli
