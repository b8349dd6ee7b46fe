#pragma once

#include "cli/files/row_source.h"
#include "cli/row_options.h"

namespace regiondb::cli {

// Turns a file's rows into mutations of one table.
struct RowMapper {
  Schema schema;
  std::optional<std::string> family;  // From --family.
  ValueCodec codec;
  bool hbase_spelling = false;

  Status CheckHeader(const std::vector<std::string>& names) const;
  Result<Mutation> Map(const FileRow& row) const;
  Result<std::string> Column(const std::string& name) const;
};

}  // namespace regiondb::cli
