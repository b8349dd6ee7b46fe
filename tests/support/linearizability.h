// Checks the history of one row that holds one number, 0 at first.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "regiondb/status.h"

namespace regiondb {

struct HistoryOp {
  enum Kind { kRead, kWrite, kIncrement, kCompareAndSet };
  static constexpr int64_t kUnknown = INT64_MAX;

  Kind kind = kRead;
  int64_t began = 0;
  int64_t ended = kUnknown;  // If so, it took effect once at some later time, or never.
  int64_t value = 0;         // To write or add.
  int64_t expected = 0;      // By a compare-and-set.
  int64_t result = 0;        // What was read, the sum, or 1 if the comparison held.

  std::string ToString() const;
};

// Succeeds if the operations can be put in one order that explains their results, and in which each
// comes after those that ended before it began. Leave out the ones that surely did nothing.
Status CheckLinearizable(const std::vector<HistoryOp>& history);

}  // namespace regiondb
