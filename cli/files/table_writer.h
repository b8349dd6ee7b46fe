#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cli/files/file_format.h"

namespace regiondb::cli {

using CFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Writes rows as CSV or TSV. The header depends on every row, so they wait in a temporary file.
class TableWriter {
 public:
  using Cells = std::vector<std::pair<std::string, std::string>>;  // Column and value.

  // Unless `raw`, a field that a spreadsheet would run as a formula gets a leading apostrophe.
  static Result<TableWriter> Start(FileFormat format, bool raw);

  Status Add(std::string_view key, const Cells& cells);
  Status WriteTo(std::FILE* out);

  // These are known once it has been written.
  bool escaped() const { return escaped_; }
  uint64_t formulas_guarded() const { return formulas_guarded_; }

 private:
  TableWriter(FileFormat format, bool raw, CFile spool)
      : tabs_(format == FileFormat::kTsv), raw_(raw), spool_(std::move(spool)) {}

  bool NeedsEscapes(std::string_view bytes) const;
  std::string Field(std::string_view bytes);
  Result<std::string> NextSpooled();
  void WriteLine(const std::vector<std::string>& fields, std::FILE* out) const;

  bool tabs_;
  bool raw_;
  CFile spool_;
  std::map<std::string, size_t, std::less<>> columns_;  // To their places in the header.
  uint64_t rows_ = 0;
  uint64_t cells_ = 0;
  bool escaped_ = false;
  uint64_t formulas_guarded_ = 0;
};

}  // namespace regiondb::cli
