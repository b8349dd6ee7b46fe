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
};

class RowSource {
 public:
  virtual ~RowSource() = default;

  // If the file has a header: the name of the key, and those of the cells.
  virtual std::string key_name() const { return ""; }
  virtual std::vector<std::string> names() const { return {}; }

  // False at the end of the file; an error if the rest cannot be read.
  virtual Result<bool> Next(FileRow& row) = 0;
};

std::vector<Option> RowSourceOptions();

// Reads as far as the header. `line` holds any of RowSourceOptions.
Result<std::unique_ptr<RowSource>> OpenRowSource(const std::string& path, const CommandLine& line);

// The two kinds that it chooses between.
Result<std::unique_ptr<RowSource>> OpenTableFile(TextInput input, const LayoutHints& hints,
                                                 bool short_rows);
std::unique_ptr<RowSource> OpenJsonLines(TextInput input);

inline constexpr const char* kNotUtf8 =
    "it is not UTF-8 text; name the file's encoding, for example with --encoding windows-1252";

}  // namespace regiondb::cli
