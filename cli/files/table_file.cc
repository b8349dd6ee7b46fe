// CSV and TSV: a header, then one row a record.
#include <algorithm>

#include "cli/files/field_roles.h"
#include "cli/files/row_source.h"
#include "common/errors.h"
#include "common/text.h"
#include "regiondb/bytes.h"

namespace regiondb::cli {
namespace {

constexpr size_t kSampleSize = 256 * kKiB;

// Refusing now, before any row is written, is kinder than rejecting line after line.
Status CheckSampleIsUtf8(std::string_view sample, bool whole) {
  TextInput lines = TextInput::Of(sample);
  std::string line;
  for (uint64_t number = 1; lines.ReadLine(line, sample.size()); ++number) {
    const bool cut_short = !whole && lines.Peek().empty();
    if (!cut_short && !IsUtf8(line)) return InvalidArgument("line {}: {}", number, kNotUtf8);
  }
  return {};
}

class TableFile : public RowSource {
 public:
  TableFile(TextInput input, Dialect dialect, const CommandLine& line)
      : RowSource(std::move(input), line), dialect_(dialect), short_rows_(line.Has("short-rows")) {}

  // `given` names the fields in place of the header, if it is not empty.
  Status Start(uint64_t header_line, std::vector<std::string> given, const CommandLine& line) {
    named_by_option_ = !given.empty();
    if (header_line > 0) RETURN_IF_ERROR(ReadHeader(header_line));
    const std::string where =
        named_by_option_ ? "--columns" : fmt::format("the header at line {}", first_.line);
    if (named_by_option_ && header_line == 0) first_.fields = given;
    return AssignRoles(std::move(given), line).WithContext(where);
  }

  Result<bool> Next(FileRow& row) override {
    do {
      Begin(row);
      ASSIGN_OR_RETURN(const bool more, ReadRecord(input_, dialect_, record_));
      if (!more) return false;
    } while (record_.blank());
    const Status decoded = Decode();
    // Most likely every line has the same trouble.
    if (decoded.ok() && !std::exchange(begun_, true)) {
      RETURN_IF_ERROR(roles_.CheckTimestampIsClear(record_.fields)
                          .WithContext(fmt::format("{}: line {}", input_.name(), row.line)));
    }
    row.fault = (decoded.ok() ? Convert(row) : decoded).message();
    if (!row.fault.empty() && record_.last_line > row.line)
      row.fault += fmt::format(", so lines {} to {} are left out", row.line, record_.last_line);
    return true;
  }

 private:
  Status ReadHeader(uint64_t header_line) {
    do {
      header_.text.clear();
      input_.Tap(&header_.text);
      ASSIGN_OR_RETURN(const bool more, ReadRecord(input_, dialect_, first_));
      if (!more) return InvalidArgument("it has no header line");
      if (first_.line < header_line && !first_.blank()) {
        header_.skipped.push_back(fmt::format("{}: skipping line {}, above the header: {}",
                                              input_.name(), first_.line, Quote(first_.fields[0])));
      }
    } while (first_.line < header_line || first_.blank());
    return {};
  }

  Status AssignRoles(std::vector<std::string> names, const CommandLine& line) {
    if (!first_.fault.empty()) return InvalidArgument("{}", first_.fault);
    escaped_ = first_.fields[0] == kEscapedKeyHeader;
    for (size_t i = 0; !named_by_option_ && i < first_.width(); ++i) {
      RETURN_IF_ERROR(DecodeField(names.emplace_back(Trim(first_.fields[i]))));
    }
    ASSIGN_OR_RETURN(roles_, FieldRoles::Assign(std::move(names), line));
    header_.key_name = roles_.key_name();
    header_.hbase_spelling = roles_.hbase_spelling();
    header_.names = roles_.cell_names();
    std::erase(header_.names, "");
    return {};
  }

  Status DecodeField(std::string& field) const {
    if (!IsUtf8(field)) return InvalidArgument("{}", kNotUtf8);
    if (!escaped_) return {};
    ASSIGN_OR_RETURN(field, field == kEmptyValue ? std::string() : Unescape(field));
    return {};
  }

  // Turns the record's fields into values.
  Status Decode() {
    if (!record_.fault.empty()) return InvalidArgument("{}", record_.fault);
    std::vector<std::string>& fields = record_.fields;
    const size_t named = roles_.cell_names().size();
    const bool too_few = fields.size() < (short_rows_ ? roles_.fields_needed() : named);
    if (too_few || record_.width() > named) {
      return InvalidArgument("it has {}, and {} has {}{}", Plural(fields.size(), "field"),
                             named_by_option_ ? "--columns" : "the header", named,
                             too_few && !short_rows_ ? " (see --short-rows)" : "");
    }
    if (fields == first_.fields) {
      return InvalidArgument(
          "{}", first_.line > 0 ? "it repeats the header"
                                : "it is a header; to skip it, give its line with --header-line");
    }
    fields.resize(std::min(fields.size(), named));
    empty_.clear();
    for (std::string& field : fields) {
      empty_.push_back(field.empty());
      RETURN_IF_ERROR(DecodeField(field));
    }
    return {};
  }

  Status Convert(FileRow& row) {
    std::vector<std::string>& values = record_.fields;
    ASSIGN_OR_RETURN(row.key, roles_.KeyOf(values));
    ASSIGN_OR_RETURN(const std::optional<int64_t> timestamp, roles_.TimestampOf(values));
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string& name = roles_.cell_names()[i];
      if (!name.empty()) {
        if (!escaped_ || !empty_[i]) row.cells.push_back({name, std::move(values[i]), timestamp});
      } else if (!empty_[i] && !named_by_option_ && !roles_.HasOtherUse(i)) {
        return InvalidArgument("field {} has a value, and no name in the header", i + 1);
      }
    }
    return {};
  }

  const Dialect dialect_;
  const bool short_rows_;
  bool named_by_option_ = false;
  Record first_;  // The header, or what it would be.
  FieldRoles roles_;
  bool escaped_ = false;
  bool begun_ = false;
  Record record_;
  std::vector<bool> empty_;  // Each of its fields, before it was decoded.
};

}  // namespace

Result<std::unique_ptr<RowSource>> OpenTableFile(TextInput input, LayoutHints hints,
                                                 const CommandLine& line) {
  ASSIGN_OR_RETURN(std::vector<std::string> names, line.List("columns"));
  for (std::string& name : names) name = std::string(Trim(name));
  hints.fields = names.size();
  if (!hints.format && std::ranges::count(names, kRowKeyName) > 0) hints.format = FileFormat::kTsv;
  if (const std::optional<std::string> key = line.Get("key")) {
    hints.key = Split(*key, ',');
    hints.key.push_back(*key);
  }

  const std::string_view sample = input.Peek(kSampleSize);
  const bool whole = sample.size() < kSampleSize;
  RETURN_IF_ERROR(input.status());
  RETURN_IF_ERROR(CheckSampleIsUtf8(sample, whole));
  ASSIGN_OR_RETURN(const Layout layout, DetectLayout(sample, whole, hints));
  auto file = std::make_unique<TableFile>(std::move(input), layout.dialect, line);
  RETURN_IF_ERROR(file->Start(layout.header_line, std::move(names), line));
  return std::unique_ptr<RowSource>(std::move(file));
}

}  // namespace regiondb::cli
