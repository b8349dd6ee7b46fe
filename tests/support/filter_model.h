#pragma once

#include <functional>
#include <memory>
#include <random>

#include "regiondb/scanner.h"

namespace regiondb {

struct ModelCell {
  std::string family;
  std::string qualifier;
  int64_t timestamp = 0;
  std::string value;

  bool operator==(const ModelCell&) const = default;
};

using ModelRow = std::pair<std::string, std::vector<ModelCell>>;

void PrintTo(const ModelCell& cell, std::ostream* out);

// A filter as docs/filters.md states it, in the simplest form. It is shown every row of a scan's
// range, whole and in one go.
class ModelFilter {
 public:
  virtual ~ModelFilter() = default;
  virtual void Reset() {}  // Before each row.
  virtual bool Finished() const { return false; }
  virtual bool AcceptsKey(const std::string& /*key*/) { return true; }
  // It may rewrite `shown`, which starts as the value.
  virtual bool AcceptsCell(const ModelCell& /*cell*/, std::string& /*shown*/) { return true; }
  virtual void Edit(std::vector<ModelCell>& /*cells*/) {}
  virtual bool Vetoes() { return false; }
};

struct RandomFilter {
  Filter filter;
  std::function<std::unique_ptr<ModelFilter>(bool reverse)> model;  // Makes one for a scan.
};

// A short string over a few letters, so that random keys, names and operands often meet.
std::string RandomWord(std::mt19937_64& random, size_t min_size, size_t max_size);
// On the families "f" and "g", and timestamps from 1 to 4.
RandomFilter DrawFilter(std::mt19937_64& random, int depth);

// `rows` are in order. It heeds the range, the direction, the limit and the read options.
std::vector<ModelRow> ModelScan(std::vector<ModelRow> rows, const ScanOptions& options,
                                const RandomFilter& filter);

}  // namespace regiondb
