#include "common/text_input.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "common/byte_input.h"
#include "common/errors.h"
#include "common/units.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Empty for UTF-8.
std::string DetectEncoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (start.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (start.starts_with("\xFE\xFF")) return "UTF-16BE";
  // Without a mark, UTF-16 shows itself by a zero in every other byte of ASCII text.
  if (start.size() >= 4 && (start[0] == 0) == (start[2] == 0) &&
      (start[1] == 0) == (start[3] == 0) && (start[0] == 0) != (start[1] == 0)) {
    return start[0] == 0 ? "UTF-16BE" : "UTF-16LE";
  }
  return "";
}

}  // namespace

// It reads no further ahead than it must, so that a pipe's lines are seen as they come.
class TextInput::Source {
 public:
  explicit Source(ByteInput bytes) : bytes_(std::move(bytes)) {}
  Source(const Source&) = delete;
  ~Source() {
    if (converter_ != nullptr) iconv_close(converter_);
  }

  const ByteInput& bytes() const { return bytes_; }

  Status ChooseEncoding(const std::string& named) {
    constexpr size_t kSignatureSize = 4;
    while (!ended_ && raw_.size() < kSignatureSize) RETURN_IF_ERROR(ReadMore());
    if (raw_.starts_with("PK\x03\x04") || raw_.starts_with("\xD0\xCF\x11\xE0")) {
      return InvalidArgument("it is a spreadsheet or an archive, not text; save it as CSV");
    }
    encoding_ = named.empty() ? DetectEncoding(raw_) : named;
    if (encoding_.empty()) return {};
    iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<intptr_t>(converter) == -1) {
      return InvalidArgument("unknown encoding {}; `iconv -l` lists them", Quote(encoding_));
    }
    converter_ = converter;
    return {};
  }

  // Appends some text, perhaps none. False at the end.
  Result<bool> Next(std::string& text) {
    if (std::exchange(begun_, true)) RETURN_IF_ERROR(ReadMore());
    if (ended_ && raw_.empty()) return false;
    if (converter_ == nullptr) {
      text += raw_;
      raw_.clear();
    } else {
      RETURN_IF_ERROR(Convert(text));
    }
    return true;
  }

 private:
  Status ReadMore() {
    ASSIGN_OR_RETURN(const bool more, bytes_.Read(raw_));
    ended_ = !more;
    return {};
  }

  Status Convert(std::string& text) {
    const size_t kept = text.size();
    size_t room = 4 * raw_.size();
    text.resize(kept + room);
    char* in = raw_.data();
    size_t left = raw_.size();
    char* out = text.data() + kept;
    const bool stopped = iconv(converter_, &in, &left, &out, &room) == static_cast<size_t>(-1);
    const bool invalid = stopped && (errno == EILSEQ || (errno == EINVAL && ended_));
    text.resize(text.size() - room);
    raw_.erase(0, raw_.size() - left);
    return invalid ? InvalidArgument("it is not valid {} text", encoding_) : Status();
  }

  ByteInput bytes_;
  iconv_t converter_ = nullptr;
  std::string encoding_;
  std::string raw_;
  bool begun_ = false;
  bool ended_ = false;
};

Result<TextInput> TextInput::Open(const std::string& path, const std::string& encoding) {
  ASSIGN_OR_RETURN(ByteInput bytes, ByteInput::Open(path));
  TextInput input(path == "-" ? "standard input" : path,
                  std::make_unique<Source>(std::move(bytes)));
  RETURN_IF_ERROR(input.source_->ChooseEncoding(encoding).WithContext(input.name_));
  while (input.Peek(kByteOrderMark.size()).starts_with(kByteOrderMark)) {
    input.Skip(kByteOrderMark.size());
  }
  return input;
}

TextInput TextInput::Of(std::string_view text) {
  TextInput input("", nullptr);
  input.text_ = text;
  return input;
}

TextInput::TextInput(std::string name, std::unique_ptr<Source> source)
    : name_(std::move(name)), source_(std::move(source)) {}
TextInput::TextInput(TextInput&&) noexcept = default;
TextInput::~TextInput() = default;

std::optional<double> TextInput::share_read() const {
  return source_ != nullptr ? source_->bytes().share_read() : std::nullopt;
}

void TextInput::Fill(size_t size) {
  text_.erase(0, std::exchange(read_, 0));
  while (source_ != nullptr && text_.size() < size && status_.ok()) {
    const Result<bool> more = source_->Next(text_);
    status_ = more.status().WithContext(name_);
    if (more.ok() && !*more) break;
  }
}

std::string_view TextInput::SkipLineEnd() {
  const std::string_view next = Peek(Peek().starts_with('\r') ? 2 : 1);
  for (const std::string_view end : {"\n"sv, "\r\n"sv, "\r"sv}) {
    if (!next.starts_with(end)) continue;
    Skip(end.size());
    ++line_;
    return end;
  }
  return "";
}

bool TextInput::ReadLine(std::string& line, size_t max_size) {
  line.clear();
  for (std::string_view next = Peek(); !next.empty(); next = Peek()) {
    const std::string_view part(
        next.begin(), std::ranges::find_if(next, [](char c) { return c == '\n' || c == '\r'; }));
    line.append(part);
    Skip(part.size());
    if (line.size() > max_size) {
      status_ =
          InvalidArgument("{}: line {} is longer than {}", name_, line_, FormatSize(max_size));
      return false;
    }
    if (!SkipLineEnd().empty()) return true;
  }
  return !line.empty() && status_.ok();
}

}  // namespace regiondb
