#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "regiondb/status.h"

namespace regiondb {

// A text file however it was saved, as a stream of UTF-8. It undoes gzip, drops a byte order mark,
// and converts UTF-16, UTF-32 or a named encoding. It does not check that UTF-8 is valid.
class TextInput {
 public:
  // "-" is standard input. An empty `encoding` means UTF-8, or what the first bytes show.
  static Result<TextInput> Open(const std::string& path, const std::string& encoding = "");

  // For reading again what Peek returned.
  static TextInput Of(std::string_view text);

  TextInput(TextInput&&) noexcept;
  ~TextInput();

  // The unread text: at least `size` bytes of it, unless the file ends first or fails.
  // The view lasts until the next call of any method but Skip.
  std::string_view Peek(size_t size = 1) {
    if (text_.size() - read_ < size) Fill(size);
    return std::string_view(text_).substr(read_);
  }
  void Skip(size_t size) {
    if (tap_ != nullptr) tap_->append(text_, read_, size);
    read_ += size;
  }
  // From now on, whatever is read is also appended to `copy`, unless that is null.
  void Tap(std::string* copy) { tap_ = copy; }

  // Skips one LF, CRLF or CR and returns it, or returns "" if none is next.
  std::string_view SkipLineEnd();

  // The next line without its end. False at the end of the file, or if it fails.
  bool ReadLine(std::string& line, size_t max_size);

  // The line that the unread text starts on, if line ends went through the two methods above.
  uint64_t line() const { return line_; }
  const std::string& name() const { return name_; }
  std::optional<double> share_read() const;  // Nothing for a pipe.

  // Check this when the text ends: a damaged file ends early.
  const Status& status() const { return status_; }

 private:
  class Source;

  TextInput(std::string name, std::unique_ptr<Source> source);
  void Fill(size_t size);

  std::string name_;
  std::unique_ptr<Source> source_;
  std::string text_;
  size_t read_ = 0;
  uint64_t line_ = 1;
  Status status_;
  std::string* tap_ = nullptr;
};

}  // namespace regiondb
