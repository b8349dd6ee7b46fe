#include "cli/import/row_mapper.h"

#include <set>

#include "common/operations.h"
#include "common/schema_rules.h"

namespace regiondb::cli {

Result<std::string> RowMapper::Column(const std::string& name) const {
  const ColumnName parts = ColumnName::Parse(name);
  if (parts.qualifier && schema.FindFamily(parts.family) != nullptr) return name;
  if (hbase_spelling && !parts.qualifier && schema.FindFamily(name) != nullptr) return name + ":";
  if (family) return *family + ":" + name;
  if (parts.qualifier) {
    return InvalidArgument("{}; if {} is a qualifier, name its family with --family",
                           NoSuchFamily(schema, parts.family).message(), Quote(name));
  }
  if (schema.families.size() == 1) return schema.families.front().name + ":" + name;
  return InvalidArgument("table '{}' has several families; say with --family which gets {}",
                         schema.name, Quote(name));
}

Status RowMapper::CheckHeader(const std::vector<std::string>& names) const {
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

Result<Mutation> RowMapper::Map(const FileRow& row) const {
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

}  // namespace regiondb::cli
