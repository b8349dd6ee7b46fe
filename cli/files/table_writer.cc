#include "cli/files/table_writer.h"

#include <fcntl.h>

#include <charconv>

#include "common/coding.h"
#include "common/errors.h"
#include "common/files.h"
#include "common/text.h"
#include "regiondb/bytes.h"

namespace regiondb::cli {
namespace {

// A spreadsheet's limit. Far past it, a sparse table's file would be almost all separators.
constexpr size_t kMaxColumns = 16'383;
constexpr const char* kSpoolName = "a temporary file (see TMPDIR)";

bool IsPlainNumber(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  if (text.empty() || text.find_first_of("0123456789.") != 0) return false;
  double number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end();
}

bool IsFormula(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text.find_first_of("=+-@") == first &&
         !IsPlainNumber(Trim(text));
}

std::string ReplaceAll(std::string_view text, char from, std::string_view to) {
  return Join(Split(text, from), to);
}

}  // namespace

Result<TableWriter> TableWriter::Start(FileFormat format, bool raw) {
  ASSIGN_OR_RETURN(const File file, NewTemporaryFile());
  const int descriptor = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  CFile spool(descriptor < 0 ? nullptr : fdopen(descriptor, "w+"), std::fclose);
  if (spool == nullptr) return SystemError("create", kSpoolName);
  return TableWriter(format, raw, std::move(spool));
}

bool TableWriter::NeedsEscapes(std::string_view bytes) const {
  if (!IsUtf8(bytes) || bytes.find('\0') != std::string_view::npos) return true;
  return tabs_ &&
         (bytes.starts_with('"') || bytes.find_first_of("\t\r\n") != std::string_view::npos);
}

Status TableWriter::Add(std::string_view key, const Cells& cells) {
  std::string row;
  PutBytes(row, key);
  // Import takes a line of white space for a blank one, and trims the header's names.
  escaped_ = escaped_ || NeedsEscapes(key) || Trim(key).empty();
  for (const auto& [column, value] : cells) {
    const bool is_new = columns_.try_emplace(column).second;
    escaped_ = escaped_ || NeedsEscapes(value) ||
               (is_new && (NeedsEscapes(column) || Trim(column) != column));
    PutBytes(row, column);
    PutBytes(row, value);
  }
  if (columns_.size() > kMaxColumns) {
    return InvalidArgument("the rows have more than {} columns; use --format jsonl", kMaxColumns);
  }
  ++rows_;
  cells_ += cells.size();
  const uint64_t size = row.size();
  if (std::fwrite(&size, sizeof size, 1, spool_.get()) != 1 ||
      std::fwrite(row.data(), size, 1, spool_.get()) != 1) {
    return SystemError("write", kSpoolName);
  }
  return {};
}

Result<std::string> TableWriter::NextSpooled() {
  uint64_t size = 0;
  if (std::fread(&size, sizeof size, 1, spool_.get()) != 1) return SystemError("read", kSpoolName);
  std::string row(size, '\0');
  if (std::fread(row.data(), size, 1, spool_.get()) != 1) return SystemError("read", kSpoolName);
  return row;
}

std::string TableWriter::Field(std::string_view bytes) {
  std::string field(bytes);
  if (escaped_) {
    field = bytes.empty() ? std::string(kEmptyValue) : Escape(bytes);
    if (field.starts_with('"')) field.replace(0, 1, "\\x22");
    if (field.ends_with(' ')) field.replace(field.size() - 1, 1, "\\x20");
  }
  if (!raw_ && IsFormula(field)) {
    field.insert(0, "'");
    ++formulas_guarded_;
  }
  // Other separators are quoted too, since a spreadsheet may be set to cut at those.
  if (tabs_ || field.find_first_of(",;\t\"\r\n") == std::string::npos) return field;
  return '"' + ReplaceAll(field, '"', "\"\"") + '"';
}

void TableWriter::WriteLine(const std::vector<std::string>& fields, std::FILE* out) const {
  fmt::print(out, "{}\n", Join(fields, tabs_ ? "\t" : ","));
}

Status TableWriter::WriteTo(std::FILE* out) {
  if (std::fflush(spool_.get()) != 0) return SystemError("write", kSpoolName);
  std::rewind(spool_.get());
  escaped_ = escaped_ || cells_ != rows_ * columns_.size();
  std::vector<std::string> fields{std::string(escaped_ ? kEscapedKeyHeader : "row")};
  for (auto& [column, place] : columns_) {
    place = fields.size();
    fields.push_back(Field(column));
  }
  WriteLine(fields, out);
  for (uint64_t i = 0; i < rows_; ++i) {
    ASSIGN_OR_RETURN(const std::string row, NextSpooled());
    Decoder in(row);
    fields.assign(fields.size(), "");
    fields[0] = Field(in.Bytes());
    while (!in.done()) {
      const size_t place = columns_.find(in.Bytes())->second;
      fields[place] = Field(in.Bytes());
    }
    WriteLine(fields, out);
  }
  return {};
}

}  // namespace regiondb::cli
