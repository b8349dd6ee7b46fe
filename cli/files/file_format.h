// What import and export agree on.
#pragma once

#include <optional>
#include <string_view>

#include "common/command_line.h"

namespace regiondb::cli {

enum class FileFormat { kCsv, kTsv, kJsonLines };

// From --format, else from the file's name. Nothing if neither says.
Result<std::optional<FileFormat>> NamedFormat(const CommandLine& line, std::string_view path);

// A table file's fields are normally the values themselves. If some cannot be (a missing cell,
// bytes that are not text), export gives the key column this name, and writes every field in the
// \xNN form. An empty field then means no cell, and kEmptyValue an empty one.
inline constexpr std::string_view kEscapedKeyHeader = "row (escaped)";
inline constexpr std::string_view kEmptyValue = "\\e";

}  // namespace regiondb::cli
