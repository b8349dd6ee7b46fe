#include <set>

#include "cli/command.h"
#include "cli/files/row_source.h"
#include "cli/output.h"
#include "cli/row_options.h"
#include "common/operations.h"
#include "common/schema_rules.h"
#include "common/text.h"

namespace regiondb::cli {
namespace {

// Turns a file's rows into mutations of one table.
struct RowMapper {
  Schema schema;
  std::optional<std::string> family;  // From --family.
  ValueCodec codec;

  Result<std::string> Column(const std::string& name) const {
    const ColumnName parts = ColumnName::Parse(name);
    if (parts.qualifier && schema.FindFamily(parts.family) != nullptr) return name;
    if (family) return *family + ":" + name;
    if (parts.qualifier) {
      return InvalidArgument("{}; if {} is a qualifier, name its family with --family",
                             NoSuchFamily(schema, parts.family).message(), Quote(name));
    }
    if (schema.families.size() == 1) return schema.families.front().name + ":" + name;
    return InvalidArgument("table '{}' has several families; say with --family which gets {}",
                           schema.name, Quote(name));
  }

  Status CheckHeader(const std::vector<std::string>& names) const {
    if (family && schema.FindFamily(*family) == nullptr) return NoSuchFamily(schema, *family);
    std::set<std::string> columns;
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(const std::string column, Column(name));
      if (!columns.insert(column).second) {
        return InvalidArgument("two of the header's names mean column {}", Quote(column));
      }
    }
    return {};
  }

  Result<Mutation> Map(const FileRow& row) const {
    if (!row.fault.empty()) return InvalidArgument("{}", row.fault);
    if (row.cells.empty()) return InvalidArgument("it has a key and no other field");
    Mutation mutation(row.key);
    for (const FileRow::Cell& cell : row.cells) {
      ASSIGN_OR_RETURN(const std::string column, Column(cell.name));
      ASSIGN_OR_RETURN(const std::string value, codec.Store(column, cell.value));
      mutation.Put(column, value, cell.timestamp);
    }
    return mutation;
  }
};

using Rejecter = std::function<void(uint64_t line, const Status& why)>;

Status CopyRows(RowSource& source, const RowMapper& mapper, BufferedWriter& writer,
                const Rejecter& reject) {
  for (FileRow row;;) {
    ASSIGN_OR_RETURN(const bool more, source.Next(row));
    if (!more) return {};
    Result<Mutation> mutation = mapper.Map(row);
    if (mutation.ok()) {
      RETURN_IF_ERROR(writer.Add(std::move(*mutation), row.line));
    } else {
      reject(row.line, mutation.status());
    }
  }
}

Status Import(Invocation& invocation) {
  const std::string& path = invocation.argument(1);
  RowMapper mapper;
  ASSIGN_OR_RETURN(mapper.codec, ValueCodec::Parse(invocation));
  ASSIGN_OR_RETURN(mapper.family, invocation.line().Bytes("family"));
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  ASSIGN_OR_RETURN(mapper.schema, admin.DescribeTable(invocation.table_name()));
  RETURN_IF_ERROR(CheckEnabled(mapper.schema));
  ASSIGN_OR_RETURN(const std::unique_ptr<RowSource> source, OpenRowSource(path, invocation.line()));
  RETURN_IF_ERROR(mapper.CheckHeader(source->names()));
  ASSIGN_OR_RETURN(const Table table, invocation.table());

  uint64_t rejected = 0;
  const Rejecter reject = [&](uint64_t line, const Status& why) {
    ++rejected;
    fmt::print(stderr, "regiondb: {}: line {}: {}\n", path, line, why.message());
  };
  BufferedWriter writer(table, {.on_refused = [&](const Mutation&, uint64_t line,
                                                  const Status& why) { reject(line, why); }});
  const Status copied = CopyRows(*source, mapper, writer, reject);
  const Status flushed = writer.Flush();
  const std::string imported = Plural(writer.stored(), "row");
  RETURN_IF_ERROR((flushed.ok() ? copied : flushed).WithContext("stopped after " + imported));

  if (invocation.json()) {
    json::Print(json::Object(
        {{"imported", std::to_string(writer.stored())}, {"rejected", std::to_string(rejected)}}));
  }
  const std::string key = source->key_name();
  invocation.Report(fmt::format("Imported {}{}; rejected {}.", imported,
                                key.empty() ? "" : ", keyed by " + Quote(key), rejected));
  if (rejected > 0) invocation.exit = Exit::kFailed;
  return {};
}

}  // namespace

Command ImportCommand() {
  return {
      .name = "import",
      .arguments = "TABLE FILE",
      .summary = "Load rows from a CSV, TSV or JSON Lines file",
      .options = std::vector<Option>{{"family", "NAME", "for the header's names that have none"}} +
                 RowSourceOptions() + std::vector{Int64Option()},
      .notes =
          "FILE may be - for standard input, and may be gzipped. A header names the columns, and\n"
          "values are stored exactly as written. Of two lines with one key, the later wins. A bad\n"
          "line is reported and skipped, and makes the exit status 1.",
      .example = "import users people.csv --key email",
      .run = Import};
}

}  // namespace regiondb::cli
