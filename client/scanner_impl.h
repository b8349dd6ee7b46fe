#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/row_stream.h"
#include "regiondb/scanner.h"

namespace regiondb {

// Merges one stream for each bucket that the scan reaches. A table that is not hashed has one.
class Scanner::Impl {
 public:
  Impl(std::shared_ptr<TableRouter> router, Millis timeout, ScanOptions options)
      : router_(std::move(router)), timeout_(timeout), options_(std::move(options)) {}
  ~Impl() { Close(); }

  Result<std::optional<Row>> Next();

 private:
  using Head = std::pair<Row, RowStream*>;

  void Open();
  void Close();
  Result<std::optional<Row>> Merge();

  const std::shared_ptr<TableRouter> router_;
  const Millis timeout_;
  ScanOptions options_;  // Its limit is what is left of it.
  std::string last_key_;

  bool open_ = false;
  std::vector<std::unique_ptr<RowStream>> streams_;
  std::vector<Head> heads_;      // A heap of each stream's next row...
  std::vector<RowStream*> due_;  // ...except for these, which have yet to be asked for theirs.
};

}  // namespace regiondb
