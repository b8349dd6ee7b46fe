#include "cli/files/row_source.h"

#include "cli/files/field_roles.h"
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

void RowSource::Begin(FileRow& row) {
  row.line = input_.line();
  row.cells.clear();
  row.text.clear();
  input_.Tap(keeps_text_ ? &row.text : nullptr);
}

std::vector<Option> RowSourceOptions() {
  return FieldRoles::Options() +
         std::vector<Option>{
             {"columns", "NAME,...",
              "for a file with no header: its fields' names; an empty one skips its field"},
             {"format", "csv|tsv|jsonl", "by default, as the file's name or its contents show"},
             {"encoding", "NAME",
              "if it is not Unicode: windows-1252, latin1 or any that iconv knows"},
             {"separator", "CHAR",
              "what separates fields (default: comma, tab, semicolon or pipe)"},
             {"quotes", "csv|data", "whether quotes enclose fields, or are part of the values"},
             {"header-line", "N", "the line of the header (default: the first below any title)"},
             {"short-rows", "", "take lines that have fewer fields than the header"},
         };
}

Result<std::unique_ptr<RowSource>> OpenRowSource(const std::string& path, const CommandLine& line) {
  LayoutHints hints;
  ASSIGN_OR_RETURN(hints.format, NamedFormat(line, path));
  ASSIGN_OR_RETURN(hints.separator, line.Read<char>("separator", ParseSeparator));
  ASSIGN_OR_RETURN(hints.quotes, line.Read<bool>("quotes", ParseQuotes));
  ASSIGN_OR_RETURN(hints.header_line, line.Integer("header-line", 1, INT64_MAX));
  ASSIGN_OR_RETURN(TextInput input, TextInput::Open(path, line.Get("encoding").value_or("")));
  const std::string name = input.name();

  const std::string_view start = input.Peek(kKiB);
  const size_t first = start.find_first_not_of(" \t\r\n");
  if (!hints.format && !line.Has("columns") &&
      (first == std::string_view::npos || start[first] == '{')) {
    hints.format = FileFormat::kJsonLines;
  }
  if (hints.format == FileFormat::kJsonLines) {
    for (const Option& option : FieldRoles::Options() + std::vector<Option>{{"columns"}}) {
      if (!line.Has(option.name) || (option.name == "key" && line.Get("key") == "row")) continue;
      return InvalidArgument(R"(--{} is for CSV and TSV; in JSON Lines the key is "row")",
                             option.name);
    }
    return OpenJsonLines(std::move(input), line);
  }
  auto source = OpenTableFile(std::move(input), std::move(hints), line);
  RETURN_IF_ERROR(source.status().WithContext(name));
  return source;
}

}  // namespace regiondb::cli
