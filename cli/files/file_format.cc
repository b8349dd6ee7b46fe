#include "cli/files/file_format.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "common/errors.h"
#include "regiondb/bytes.h"

namespace regiondb::cli {
namespace {

std::optional<FileFormat> FormatCalled(std::string_view name) {
  if (name == "csv") return FileFormat::kCsv;
  if (name == "tsv" || name == "tab") return FileFormat::kTsv;
  if (name == "jsonl" || name == "ndjson" || name == "json") return FileFormat::kJsonLines;
  return std::nullopt;
}

}  // namespace

Result<std::optional<FileFormat>> NamedFormat(const CommandLine& line, std::string_view path) {
  if (const auto name = line.Get("format")) {
    if (FormatCalled(*name)) return FormatCalled(*name);
    return InvalidArgument("--format: {} is not csv, tsv or jsonl", Quote(*name));
  }
  std::string name(path);
  std::ranges::transform(name, name.begin(), [](uint8_t c) { return std::tolower(c); });
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  const size_t dot = name.rfind('.');
  return FormatCalled(dot == std::string::npos ? "" : name.substr(dot + 1));
}

}  // namespace regiondb::cli
