// The rows of a file to import.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/files/layout.h"
#include "common/command_line.h"
#include "common/text_input.h"

namespace regiondb::cli {

struct FileRow {
  struct Cell {
    std::string name;  // As the file has it: a qualifier, or family:qualifier.
    std::string value;
    std::optional<int64_t> timestamp;
  };

  uint64_t line = 0;
  std::string fault;  // Why the line cannot be imported, if it cannot.
  std::string key;
  std::vector<Cell> cells;
  std::string text;  // As the file has it, with its line end. Only with --rejects.
};

// JSON Lines have an empty one.
struct FileHeader {
  std::string key_name;
  std::vector<std::string> names;  // Of the cells.
  bool hbase_spelling = false;     // A name without a colon may be a family's.
  std::string text;
  std::vector<std::string> skipped;  // The lines before the first row, in words.
};

class RowSource {
 public:
  RowSource(TextInput input, const CommandLine& line)
      : input_(std::move(input)), keeps_text_(line.Has("rejects")) {}
  virtual ~RowSource() = default;

  const FileHeader& header() const { return header_; }
  const TextInput& input() const { return input_; }

  // False at the end of the file; an error if the rest cannot be read.
  virtual Result<bool> Next(FileRow& row) = 0;

 protected:
  // Call it before each line is read.
  void Begin(FileRow& row);

  TextInput input_;
  FileHeader header_;

 private:
  const bool keeps_text_;
};

std::vector<Option> RowSourceOptions();

// Reads as far as the header. `line` holds any of RowSourceOptions.
Result<std::unique_ptr<RowSource>> OpenRowSource(const std::string& path, const CommandLine& line);

// The two kinds that it chooses between.
Result<std::unique_ptr<RowSource>> OpenTableFile(TextInput input, LayoutHints hints,
                                                 const CommandLine& line);
std::unique_ptr<RowSource> OpenJsonLines(TextInput input, const CommandLine& line);

inline constexpr const char* kNotUtf8 =
    "it is not UTF-8 text; name the file's encoding, for example with --encoding windows-1252";

}  // namespace regiondb::cli
