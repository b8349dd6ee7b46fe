#include "cli/files/layout.h"

#include <algorithm>
#include <span>
#include <vector>

#include "common/errors.h"
#include "common/text.h"
#include "regiondb/bytes.h"

namespace regiondb::cli {
namespace {

constexpr size_t kMaxSampleRecords = 500;

// The sample under one dialect.
struct Reading {
  Dialect dialect;
  std::vector<Record> records;  // The header, then the data. Empty if no line could be a header.
  size_t fitting = 0;           // Records with as many fields as the header, itself included.

  bool convincing() const { return !records.empty() && 2 * fitting > records.size(); }
  bool flawless() const { return !records.empty() && fitting == records.size(); }
  uint64_t header_line() const { return records.front().line; }
};

bool Fits(const Record& record, const Record& header) {
  return record.fault.empty() && record.fields.size() >= header.width() &&
         record.width() <= header.fields.size();
}

// What stands above a header is a title, a comment or Excel's "sep=;": text in the first cell only.
bool IsHeader(const Record& record, const LayoutHints& hints) {
  if (hints.header_line) return record.line >= *hints.header_line;
  if (record.width() < 2) return false;
  if (hints.key.empty()) return true;
  return std::ranges::any_of(record.fields, [&](const std::string& name) {
    return std::ranges::count(hints.key, Trim(name)) > 0;
  });
}

Reading Read(std::string_view start, bool whole, Dialect dialect, const LayoutHints& hints) {
  Reading reading{dialect};
  if (hints.fields > 0) {
    reading.records.push_back({.line = hints.header_line.value_or(0),
                               .fields = std::vector<std::string>(hints.fields, "name")});
    reading.fitting = 1;
  }
  TextInput input = TextInput::Of(start);
  for (Record record; reading.records.size() < kMaxSampleRecords;) {
    const Result<bool> more = ReadRecord(input, dialect, record);
    if (!more.ok() || !*more) break;
    if (!whole && input.Peek().empty() && !reading.records.empty()) break;  // It may be cut short.
    if (record.blank() || (reading.records.empty() && !IsHeader(record, hints))) continue;
    if (hints.fields > 0 && record.line <= reading.header_line()) continue;
    reading.records.push_back(record);
    const Record& header = reading.records.front();
    if (header.width() > 1 && Fits(record, header)) ++reading.fitting;
  }
  return reading;
}

// In TSV a quote is data, but spreadsheets quote fields there as they do in CSV.
Result<Reading> ReadTabs(std::string_view start, bool whole, const LayoutHints& hints) {
  Reading plain = Read(start, whole, {'\t', false}, hints);
  Reading quoted = Read(start, whole, {'\t', true}, hints);
  if (!quoted.flawless()) return plain;
  if (!plain.flawless() || quoted.records.front().has_quoted) return quoted;
  for (const Record& record : quoted.records) {
    const auto needs_quotes = [](const std::string& field) {
      return field.find_first_of("\",\n") != std::string::npos;
    };
    if (record.has_quoted && std::ranges::any_of(record.fields, needs_quotes)) {
      return InvalidArgument(
          "line {} has a field in quotes, which may be data or a spreadsheet's quoting; say which "
          "with --quotes data or --quotes csv",
          record.line);
    }
  }
  plain.dialect.unsure = true;
  return plain;
}

Result<Reading> ReadWith(char separator, std::string_view start, bool whole,
                         const LayoutHints& hints) {
  if (separator == '\t' && !hints.quotes && hints.format != FileFormat::kCsv) {
    return ReadTabs(start, whole, hints);
  }
  return Read(start, whole, {separator, hints.quotes.value_or(true)}, hints);
}

// The separator that makes a table of the most of the file. The format's own mostly wins a tie.
Result<Reading> ChooseSeparator(std::string_view start, bool whole, const LayoutHints& hints) {
  if (hints.separator) return ReadWith(*hints.separator, start, whole, hints);
  const char usual = hints.format == FileFormat::kTsv ? '\t' : ',';
  std::vector<Reading> best;
  for (const char separator : {',', '\t', ';', '|'}) {
    Reading reading = Read(start, whole, {separator, true}, hints);
    if (!reading.convincing()) reading = Read(start, whole, {separator, false}, hints);
    if (!reading.convincing()) continue;
    if (!best.empty() && reading.header_line() < best.front().header_line()) best.clear();
    if (best.empty() || reading.header_line() == best.front().header_line())
      best.push_back(reading);
  }
  const auto is_usual = [&](const Reading& reading) { return reading.dialect.separator == usual; };
  // Where commas are decimal, a .csv has semicolons. Export's own header rules that out.
  const auto may_be_decimal = [](const Reading& reading) {
    const std::string& first = reading.records.front().fields.front();
    return reading.dialect.separator == ';' && reading.flawless() && reading.records.size() > 1 &&
           !first.starts_with("row,") && !first.starts_with(kEscapedKeyHeader);
  };
  const bool name_settles = hints.format == FileFormat::kTsv ||
                            (hints.format && std::ranges::none_of(best, may_be_decimal));
  if (best.empty() || (name_settles && std::ranges::any_of(best, is_usual))) {
    return ReadWith(usual, start, whole, hints);
  }
  if (best.size() == 1) return ReadWith(best.front().dialect.separator, start, whole, hints);
  return InvalidArgument(
      "both {} and {} could be what separates its fields; say which with --separator",
      Quote({&best[0].dialect.separator, 1}), Quote({&best[1].dialect.separator, 1}));
}

// A title with a separator in it, or the upper half of a header in two rows, names too few fields.
Status CheckHeaderIsNoTitle(const Reading& reading) {
  const std::span<const Record> records = reading.records;
  if (records.size() < 3) return {};
  const std::vector<std::string>& names = records[0].fields;
  bool unnamed = false;  // The first field, which is usually the key, needs no name.
  for (size_t i = 1; i < records[1].width(); ++i) {
    unnamed = unnamed || ((i >= names.size() || names[i].empty()) && !records[1].fields[i].empty());
  }
  // Or it is just that one line is bad.
  const auto longer = [&](const Record& record) {
    return record.fields.size() > records[0].width();
  };
  const bool one_long_line =
      records[1].width() > records[0].width() &&
      2 * std::ranges::count_if(records.subspan(1), longer) < std::ssize(records);
  if (!unnamed || one_long_line) return {};
  return InvalidArgument(
      "line {} does not name every field of the lines after it; if the header is further down, "
      "give its line with --header-line",
      records[0].line);
}

// With each run of digits as one 0: "2026-01-31" is "0-0-0".
std::string ShapeOf(std::string_view field) {
  std::string shape;
  for (const char c : Trim(field)) {
    const bool digit = c >= '0' && c <= '9';
    if (!digit || !shape.ends_with('0')) shape += digit ? '0' : c;
  }
  return shape;
}

// Such as years, or the numbers of the columns.
bool CountsUp(const std::vector<std::string>& names) {
  std::vector<int64_t> numbers;
  for (const std::string& name : names) {
    if (const Result<int64_t> number = ParseInteger(Trim(name), 0, 9999); number.ok())
      numbers.push_back(*number);
  }
  const auto step = [](int64_t a, int64_t b) { return b != a + 1; };
  const bool years = std::ranges::all_of(numbers, [](int64_t n) { return n >= 1900 && n <= 2100; });
  return numbers.size() > 1 &&
         (years || (numbers[0] <= 1 && std::ranges::adjacent_find(numbers, step) == numbers.end()));
}

// Taking a row for the header would lose it. Only columns whose values all have digits can show it.
Status CheckHeaderIsNoRow(const Reading& reading) {
  const Record& header = reading.records.front();
  bool shown = false;
  for (size_t i = 0; i < header.width(); ++i) {
    const std::string own = ShapeOf(header.fields[i]);
    bool all_have_digits = true;
    bool any = false;
    bool alike = false;
    for (const Record& record : std::span(reading.records).subspan(1)) {
      if (!Fits(record, header) || record.fields[i].empty()) continue;
      const std::string shape = ShapeOf(record.fields[i]);
      any = true;
      all_have_digits = all_have_digits && shape.find('0') != std::string::npos;
      alike = alike || shape == own;
    }
    if (!any || !all_have_digits) continue;
    if (own.find('0') == std::string::npos) return {};
    shown = shown || alike;
  }
  if (!shown || CountsUp(header.fields)) return {};
  return InvalidArgument(
      "line {0} looks like a row, not a header; name the fields with --columns, or if it is the "
      "header, add --header-line {0}",
      header.line);
}

}  // namespace

Result<Layout> DetectLayout(std::string_view start, bool whole, const LayoutHints& hints) {
  ASSIGN_OR_RETURN(const Reading reading, ChooseSeparator(start, whole, hints));
  if (reading.records.empty() && !hints.key.empty()) {
    // The header that there is will say what the key could have been.
    LayoutHints any_header = hints;
    any_header.key.clear();
    return DetectLayout(start, whole, any_header);
  }
  if (reading.records.empty()) return Layout{reading.dialect};
  if (!hints.header_line && hints.fields == 0) {
    RETURN_IF_ERROR(CheckHeaderIsNoTitle(reading));
    if (hints.key.empty()) RETURN_IF_ERROR(CheckHeaderIsNoRow(reading));
  }
  return Layout{reading.dialect, reading.header_line()};
}

}  // namespace regiondb::cli
