#include "cli/files/row_source.h"

#include "common/errors.h"
#include "regiondb/bytes.h"

namespace regiondb::cli {
namespace {

Result<char> ParseSeparator(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  ASSIGN_OR_RETURN(const std::string bytes, Unescape(text));
  if (bytes.size() == 1 && bytes.find_first_of("\"\r\n") == std::string::npos) return bytes[0];
  return InvalidArgument("it must be one character, or 'tab'");
}

Result<bool> ParseQuotes(std::string_view text) {
  if (text == "csv" || text == "data") return text == "csv";
  return InvalidArgument("it must be csv or data");
}

}  // namespace

std::vector<Option> RowSourceOptions() {
  return {
      {"key", "NAME", "the column that holds the row key (default: the first)"},
      {"format", "FORMAT", "csv, tsv or jsonl (default: by the file's name, or its contents)"},
      {"encoding", "NAME", "if it is not Unicode: windows-1252, latin1 or any that iconv knows"},
      {"separator", "CHAR", "what separates fields (default: comma, tab, semicolon or pipe)"},
      {"quotes", "csv|data", "whether quotes enclose fields, or are part of the values"},
      {"header-line", "N", "the line of the header (default: the first below any title)"},
      {"short-rows", "", "take lines that have fewer fields than the header"},
  };
}

Result<std::unique_ptr<RowSource>> OpenRowSource(const std::string& path, const CommandLine& line) {
  LayoutHints hints{.key = line.Get("key")};
  ASSIGN_OR_RETURN(hints.format, NamedFormat(line, path));
  ASSIGN_OR_RETURN(hints.separator, line.Read<char>("separator", ParseSeparator));
  ASSIGN_OR_RETURN(hints.quotes, line.Read<bool>("quotes", ParseQuotes));
  ASSIGN_OR_RETURN(hints.header_line, line.Integer("header-line", 1, INT64_MAX));
  ASSIGN_OR_RETURN(TextInput input, TextInput::Open(path, line.Get("encoding").value_or("")));
  const std::string name = input.name();

  const std::string_view start = input.Peek(kKiB);
  const size_t first = start.find_first_not_of(" \t\r\n");
  if (!hints.format && (first == std::string_view::npos || start[first] == '{')) {
    hints.format = FileFormat::kJsonLines;
  }
  if (hints.format == FileFormat::kJsonLines) {
    if (hints.key.value_or("row") != "row") {
      return InvalidArgument(R"(--key is for CSV and TSV; in JSON Lines the key is "row")");
    }
    return OpenJsonLines(std::move(input));
  }
  auto source = OpenTableFile(std::move(input), hints, line.Has("short-rows"));
  RETURN_IF_ERROR(source.status().WithContext(name));
  return source;
}

}  // namespace regiondb::cli
