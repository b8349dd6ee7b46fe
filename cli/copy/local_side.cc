#include "cli/copy/side.h"
#include "common/errors.h"
#include "common/units.h"

namespace regiondb::cli {
namespace {

Result<Parts> ReadSome(Scanner& scanner) {
  Parts parts;
  for (uint64_t size = 0; size < kMiB;) {
    ASSIGN_OR_RETURN(const std::optional<Row> row, scanner.Next());
    if (!row) break;
    RowPart& part = parts.emplace_back(RowPart{row->key()});
    for (const Cell& cell : row->cells()) {
      part.cells.push_back({std::string(cell.family), std::string(cell.qualifier), cell.timestamp,
                            std::string(cell.value)});
    }
    size += SizeOf(part);
  }
  return parts;
}

class Local : public Side {
 public:
  Local(Client client, std::string table) : client_(std::move(client)), name_(std::move(table)) {}

  std::string name() const override { return fmt::format("table '{}' here", name_); }

  Result<std::optional<Shape>> Describe() override {
    const Result<Schema> schema = client_.admin().DescribeTable(name_);
    if (schema.status().code() == StatusCode::kNotFound) return std::optional<Shape>();
    RETURN_IF_ERROR(schema.status());
    Shape shape{schema->families};
    if (schema->hashing.hashed()) return std::optional(shape);  // Its boundaries are not row keys.
    ASSIGN_OR_RETURN(const auto regions, client_.admin().ListLocations(name_));
    for (size_t i = 1; i < regions.size(); ++i) shape.boundaries.push_back(regions[i].range.start);
    return std::optional(shape);
  }

  Status Create(const Shape& shape) override {
    TableSpec spec{.name = name_, .split_keys = shape.boundaries};
    for (const Family& family : shape.families) {
      spec.families.push_back({family.name, family.versions, family.ttl, family.notes});
    }
    return client_.admin().CreateTable(spec);
  }

  Result<Reader> Read(const KeyRange& rows, int64_t since) override {
    RETURN_IF_ERROR(Open());
    const auto scanner = std::make_shared<Scanner>(
        table_->Scan({.start = rows.start,
                      .stop = rows.stop,
                      .read = {.versions = kAllVersions, .min_timestamp = since},
                      .page_size = 64 * kKiB,
                      .pieces = true}));
    return Reader([scanner] { return ReadSome(*scanner); });
  }

  Status Write(const Parts& parts) override {
    RETURN_IF_ERROR(Open());
    std::vector<Mutation> mutations;
    for (const RowPart& part : parts) {
      mutations.emplace_back(part.row);
      for (const CopiedCell& cell : part.cells) {
        if (mutations.back().size() >= kMiB) mutations.emplace_back(part.row);
        mutations.back().Put(cell.family + ":" + cell.qualifier, cell.value, cell.timestamp);
      }
    }
    const std::vector<Status> statuses = table_->ApplyBatch(mutations);
    for (size_t i = 0; i < statuses.size(); ++i) {
      if (!statuses[i].ok()) return statuses[i].WithContext("row " + Quote(mutations[i].row()));
    }
    return {};
  }

 private:
  Status Open() {
    if (table_) return {};
    ASSIGN_OR_RETURN(table_, client_.OpenTable(name_));
    return {};
  }

  const Client client_;
  const std::string name_;
  std::optional<Table> table_;
};

}  // namespace

std::unique_ptr<Side> LocalSide(Client client, std::string table) {
  return std::make_unique<Local>(std::move(client), std::move(table));
}

}  // namespace regiondb::cli
