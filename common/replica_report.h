// What a region server says about its replicas.
#pragma once

#include <cstdint>
#include <string>

#include "common/ids.h"
#include "regiondb/key_range.h"

namespace regiondb {

// On the wire: the numbers never change.
enum class ReplicaPhase {
  kIdle = 0,     // Stored but not led. To lead it, the server needs an epoch above the reported.
  kOpening = 1,  // The reported epoch's first entry is not committed yet.
  kServing = 2,
  kSealed = 3,      // Splitting: it serves nothing, ever again.
  kSplitReady = 4,  // Sealed, and both daughters are on disk.
  kFailed = 5,      // Damaged or missing; see `failure`.
  kDeleted = 6,     // Deleted, as ordered at the reported epoch.
};

// For the master.
struct ReplicaReport {
  RegionId region;
  Epoch epoch;
  ReplicaPhase phase = ReplicaPhase::kIdle;
  uint64_t schema_version = 0;
  std::string proposed_split;  // Where the policy wants it split, if anywhere.
  std::string failure;

  bool operator==(const ReplicaReport&) const = default;
};

// For an operator.
struct ReplicaDetail {
  ReplicaReport report;
  TableId table;
  KeyRange range;
  uint64_t bytes = 0;
  bool untrimmed = false;  // Its files still hold rows from its parent's other half.
  std::string verdict;     // Why it has or has not split.
  std::string split_row;   // Its middle, if that was asked for and it has one.
};

}  // namespace regiondb
