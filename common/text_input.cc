#include "common/text_input.h"

#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <utility>

#include "common/errors.h"
#include "common/files.h"
#include "common/units.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

using namespace std::string_view_literals;

constexpr size_t kBlockSize = 64 * kKiB;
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

class TextInput::Source {
 public:
  explicit Source(gzFile file) : file_(file) {}
  Source(const Source&) = delete;
  ~Source() {
    gzclose(file_);
    if (converter_ != nullptr) iconv_close(converter_);
  }

  Status ChooseEncoding(const std::string& named) {
    RETURN_IF_ERROR(ReadBlock());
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
    if (ended_ && raw_.empty()) return false;
    if (converter_ == nullptr) {
      text += std::exchange(raw_, {});
    } else {
      RETURN_IF_ERROR(Convert(text));
    }
    RETURN_IF_ERROR(ReadBlock());
    return true;
  }

 private:
  Status ReadBlock() {
    if (ended_) return {};
    const size_t kept = raw_.size();
    raw_.resize(kept + kBlockSize);
    const int size = gzread(file_, raw_.data() + kept, kBlockSize);
    raw_.resize(kept + std::max(size, 0));
    ended_ = size <= 0;
    int code = Z_OK;
    gzerror(file_, &code);
    if (!ended_ || code == Z_OK) return {};
    return code == Z_ERRNO ? SystemError("read", "it")
                           : Corruption("its gzip data is damaged or cut short");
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

  gzFile file_;  // Passes through what is not compressed.
  iconv_t converter_ = nullptr;
  std::string encoding_;
  std::string raw_;
  bool ended_ = false;
};

Result<TextInput> TextInput::Open(const std::string& path, const std::string& encoding) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  gzFile file = descriptor < 0 ? nullptr : gzdopen(descriptor, "rb");
  if (file == nullptr) return SystemError("open", path);
  TextInput input(path == "-" ? "standard input" : path, std::make_unique<Source>(file));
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

void TextInput::Fill(size_t size) {
  text_.erase(0, std::exchange(read_, 0));
  while (source_ != nullptr && text_.size() < size && status_.ok()) {
    const Result<bool> more = source_->Next(text_);
    status_ = more.status().WithContext(name_);
    if (more.ok() && !*more) break;
  }
}

std::string_view TextInput::SkipLineEnd() {
  const std::string_view next = Peek(2);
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
    const std::string_view part = next.substr(0, next.find_first_of("\r\n"));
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
