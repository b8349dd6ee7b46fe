#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "bench/ycsb/rows.h"

namespace regiondb::bench {

// One thread's way into the store that is measured. A write returns once it is durable.
class Session {
 public:
  // A row that is absent has no cells, or is not shown at all.
  using Visit = std::function<Status(std::string_view key, std::span<const Cell> cells)>;

  virtual ~Session() = default;

  virtual Status Insert(std::span<const Record> records) = 0;
  virtual Status Update(const Record& record) = 0;
  // In the order of the keys.
  virtual Status Read(const std::vector<std::string>& keys, const Visit& visit) = 0;
  virtual Status Scan(const std::string& from, std::optional<uint64_t> limit,
                      const Visit& visit) = 0;
};

using Connector = std::function<Result<std::unique_ptr<Session>>()>;

}  // namespace regiondb::bench
