#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "bench/load.h"
#include "regiondb/client.h"

namespace regiondb::bench {

// YCSB's work: rows of ten 100-byte fields under hashed keys, chosen with a zipfian skew.
// Whatever is read is checked, and a wrong answer or any failure ends the program. Thread-safe.
class Workloads {
 public:
  Workloads(Table table, uint64_t rows);

  static std::string KeyOf(uint64_t row);
  std::string PopularKey(std::mt19937_64& random) const;
  static void Verify(std::string_view key, std::span<const Cell> cells);
  const std::string& table_name() const { return table_.name(); }

  // Each of these is an Operation.
  uint64_t LoadBatch();                            // 100 rows, until all are there.
  uint64_t Read(std::mt19937_64& random) const;    // Workload C.
  uint64_t Update(std::mt19937_64& random) const;  // One field. Half of workload A.
  uint64_t ShortScan(std::mt19937_64& random);     // Workload E: 1 to 100 rows; 5% are inserts.
  uint64_t FullScan() const;

 private:
  const Table table_;
  const uint64_t rows_;
  std::vector<double> popularity_;  // Cumulative.
  std::atomic<uint64_t> loaded_ = 0;
  std::atomic<uint64_t> inserted_ = 0;
};

}  // namespace regiondb::bench
