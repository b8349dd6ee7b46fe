#pragma once

#include <cstdint>
#include <string_view>

#include "bench/ycsb/driver.h"

namespace regiondb::bench {

enum class Distribution { kZipfian, kUniform, kLatest };

Result<Distribution> ParseDistribution(std::string_view name);

// Picks the row to work on, as YCSB does. Thread-safe.
//
// Zipfian: a rank among 10^10 items, with exponent 0.99, hashed onto the rows. The hottest gets
// about 4% of the traffic, however many there are. Latest: a rank among the rows, from the newest.
class RowChooser {
 public:
  RowChooser(Distribution distribution, uint64_t rows);

  // `present` is how many rows there are by now. Only kLatest picks those that have been added.
  uint64_t Next(Random& random, uint64_t present) const;

 private:
  uint64_t Rank(Random& random) const;

  const Distribution distribution_;
  const uint64_t rows_;
  const double items_;
  const double zeta_;
  const double eta_;
};

}  // namespace regiondb::bench
