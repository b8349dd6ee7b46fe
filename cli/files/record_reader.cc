#include "cli/files/record_reader.h"

#include <algorithm>

#include "common/errors.h"
#include "common/text.h"

namespace regiondb::cli {
namespace {

// As a spreadsheet would have had a reason to.
bool LooksQuoted(std::string_view field) {
  if (field.size() < 3 || !field.starts_with('"') || !field.ends_with('"')) return false;
  const std::string_view inside = field.substr(1, field.size() - 2);
  return inside.find("\"\"") != std::string_view::npos ||
         (inside.find(',') != std::string_view::npos && inside.find('"') == std::string_view::npos);
}

class RecordParser {
 public:
  RecordParser(TextInput& input, const Dialect& dialect, Record& record)
      : input_(input), dialect_(dialect), record_(record) {}

  Status Parse() {
    do {
      std::string& field = record_.fields.emplace_back();
      const bool quoted = dialect_.quotes && SkipIf('"');
      if (quoted) ReadQuoted(field);
      const size_t quoted_size = field.size();
      ReadUntil(dialect_.separator, field);
      if (quoted && field.size() > quoted_size && record_.fault.empty()) {
        record_.fault =
            fmt::format("field {} has text after its closing quote", record_.fields.size());
      }
      if (dialect_.unsure && record_.fault.empty() && LooksQuoted(field)) {
        record_.fault = fmt::format(
            "field {} is in quotes, which may be data or a spreadsheet's quoting; say which with "
            "--quotes data or --quotes csv",
            record_.fields.size());
      }
      if (size_ > kMaxRecordSize || record_.fields.size() > kMaxFields) {
        return InvalidArgument("{}: the record at line {} has more than {} or {} fields{}",
                               input_.name(), record_.line, FormatSize(kMaxRecordSize), kMaxFields,
                               quoted ? "; is a quote left open?" : "");
      }
    } while (SkipIf(dialect_.separator));
    record_.last_line = input_.line();
    input_.SkipLineEnd();
    return input_.status();
  }

 private:
  bool SkipIf(char wanted) {
    const bool found = input_.Peek().starts_with(wanted);
    if (found) input_.Skip(1);
    return found;
  }

  // Stops before `stop` or a line end.
  void ReadUntil(char stop, std::string& field) {
    for (std::string_view text = input_.Peek(); !text.empty() && size_ <= kMaxRecordSize;
         text = input_.Peek()) {
      const auto ends = [stop](char c) { return c == stop || c == '\n' || c == '\r'; };
      const auto length = static_cast<size_t>(std::ranges::find_if(text, ends) - text.begin());
      field.append(text.substr(0, length));
      size_ += length;
      input_.Skip(length);
      if (length < text.size()) return;
    }
  }

  void ReadQuoted(std::string& field) {
    record_.has_quoted = true;
    while (size_ <= kMaxRecordSize) {
      ReadUntil('"', field);
      ++size_;
      if (SkipIf('"')) {
        if (!SkipIf('"')) return;
        field.push_back('"');
      } else if (input_.Peek().empty()) {
        record_.fault =
            fmt::format("the quote that opens field {} is never closed", record_.fields.size());
        return;
      } else {
        field.append(input_.SkipLineEnd());
      }
    }
  }

  TextInput& input_;
  const Dialect& dialect_;
  Record& record_;
  size_t size_ = 0;
};

}  // namespace

size_t Record::width() const {
  size_t width = fields.size();
  while (width > 0 && fields[width - 1].empty()) --width;
  return width;
}

bool Record::blank() const {
  return fault.empty() &&
         std::ranges::all_of(fields, [](const std::string& field) { return Trim(field).empty(); });
}

Result<bool> ReadRecord(TextInput& input, const Dialect& dialect, Record& record) {
  record.line = input.line();
  record.fields.clear();
  record.fault.clear();
  record.has_quoted = false;
  const bool more = !input.Peek().empty();
  RETURN_IF_ERROR(more ? RecordParser(input, dialect, record).Parse() : input.status());
  return more;
}

}  // namespace regiondb::cli
