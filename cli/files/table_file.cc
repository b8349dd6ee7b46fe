// CSV and TSV: a header, then one row a record.
#include <algorithm>
#include <set>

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
  TableFile(TextInput input, Dialect dialect, bool short_rows)
      : input_(std::move(input)), dialect_(dialect), short_rows_(short_rows) {}

  Status ReadHeader(uint64_t header_line, const std::optional<std::string>& key) {
    do {
      ASSIGN_OR_RETURN(const bool more, ReadRecord(input_, dialect_, header_));
      if (!more) return InvalidArgument("it has no header line");
      if (header_.line < header_line && !header_.blank()) {
        fmt::print(stderr, "regiondb: {}: skipping line {}, above the header: {}\n", input_.name(),
                   header_.line, Quote(header_.fields[0]));
      }
    } while (header_.line < header_line || header_.blank());
    return ReadNames(key).WithContext(fmt::format("the header at line {}", header_.line));
  }

  std::string key_name() const override { return names_[key_]; }

  std::vector<std::string> names() const override {
    std::vector<std::string> names = names_;
    names.erase(names.begin() + static_cast<ptrdiff_t>(key_));
    std::erase(names, "");
    return names;
  }

  Result<bool> Next(FileRow& row) override {
    do {
      ASSIGN_OR_RETURN(const bool more, ReadRecord(input_, dialect_, record_));
      if (!more) return false;
    } while (record_.blank());
    row.line = record_.line;
    row.cells.clear();
    row.fault = record_.fault.empty() ? Convert(row).message() : record_.fault;
    return true;
  }

 private:
  Status ReadNames(const std::optional<std::string>& key) {
    if (!header_.fault.empty()) return InvalidArgument("{}", header_.fault);
    escaped_ = header_.fields[0] == kEscapedKeyHeader;
    std::set<std::string> seen;
    for (size_t i = 0; i < header_.width(); ++i) {
      ASSIGN_OR_RETURN(const std::string name, Value(std::string(Trim(header_.fields[i]))));
      if (!name.empty() && !seen.insert(name).second) {
        return InvalidArgument("it has the name {} twice", Quote(name));
      }
      names_.push_back(name);
    }
    if (key) key_ = std::ranges::find(names_, *key) - names_.begin();
    if (key_ == names_.size()) {
      return InvalidArgument("it has no column {}; it has: {}", Quote(*key),
                             Escape(Join(names_, ", ")));
    }
    return {};
  }

  Result<std::string> Value(std::string field) const {
    if (!IsUtf8(field)) return InvalidArgument("{}", kNotUtf8);
    if (!escaped_) return field;
    return field == kEmptyValue ? std::string() : Unescape(field);
  }

  Status Convert(FileRow& row) {
    std::vector<std::string>& fields = record_.fields;
    const bool too_few = fields.size() < names_.size() && (!short_rows_ || fields.size() <= key_);
    if (too_few || record_.width() > names_.size()) {
      return InvalidArgument("it has {}, and the header has {}{}", Plural(fields.size(), "field"),
                             names_.size(), too_few && !short_rows_ ? " (see --short-rows)" : "");
    }
    if (fields == header_.fields) return InvalidArgument("it repeats the header");
    for (size_t i = 0; i < std::min(fields.size(), names_.size()); ++i) {
      const bool absent = fields[i].empty() && (escaped_ || names_[i].empty());
      ASSIGN_OR_RETURN(std::string value, Value(std::move(fields[i])));
      if (i == key_) {
        row.key = std::move(value);
      } else if (names_[i].empty() && !absent) {
        return InvalidArgument("field {} has a value, and no name in the header", i + 1);
      } else if (!absent) {
        row.cells.push_back({names_[i], std::move(value)});
      }
    }
    return {};
  }

  TextInput input_;
  const Dialect dialect_;
  const bool short_rows_;
  Record header_;
  std::vector<std::string> names_;
  size_t key_ = 0;
  bool escaped_ = false;
  Record record_;
};

}  // namespace

Result<std::unique_ptr<RowSource>> OpenTableFile(TextInput input, const LayoutHints& hints,
                                                 bool short_rows) {
  const std::string_view sample = input.Peek(kSampleSize);
  const bool whole = sample.size() < kSampleSize;
  RETURN_IF_ERROR(input.status());
  RETURN_IF_ERROR(CheckSampleIsUtf8(sample, whole));
  ASSIGN_OR_RETURN(const Layout layout, DetectLayout(sample, whole, hints));
  auto file = std::make_unique<TableFile>(std::move(input), layout.dialect, short_rows);
  RETURN_IF_ERROR(file->ReadHeader(layout.header_line, hints.key));
  return std::unique_ptr<RowSource>(std::move(file));
}

}  // namespace regiondb::cli
