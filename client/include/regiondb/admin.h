#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "regiondb/key_range.h"
#include "regiondb/schema.h"
#include "regiondb/status.h"

namespace regiondb {

class Cluster;

struct MasterInfo {
  uint64_t id = 0;
  std::string address;
  bool active = false;
};

struct ServerInfo {
  uint64_t id = 0;
  std::string address;
  bool live = false;
  uint64_t regions = 0;   // How many it leads.
  uint64_t replicas = 0;  // How many it holds in sync, those included.
  std::string rack;
  std::string trouble;  // Why it is given no replicas though it is live, if it is not.
};

struct RegionName {
  std::string table;
  uint64_t id = 0;
};

struct ClusterInfo {
  std::string id;
  std::vector<MasterInfo> masters;  // None is active if none answered.
  std::vector<ServerInfo> servers;
  std::vector<RegionName> unavailable;       // They serve nothing just now, or take no writes.
  std::vector<RegionName> under_replicated;  // Fewer replicas are in sync than the table asks for.
  std::vector<std::string> warnings;         // The same in words, a few lines per table.
};

struct RegionInfo {
  uint64_t id = 0;
  KeyRange range;
  uint64_t epoch = 0;
  uint64_t primary = 0;            // A server's id.
  std::vector<uint64_t> replicas;  // The servers that are in sync.
  bool pinned = false;             // A user chose the boundary at its start.
  std::vector<uint64_t> joining;   // Servers whose replica is behind, or is being copied.

  // From its primary. If that does not answer, `state` is "unreachable" and `bytes` is 0.
  std::string state;        // "serving", "opening", "splitting", "failed" or "unreachable".
  uint64_t bytes = 0;       // Of its own range, unflushed writes included.
  bool untrimmed = false;   // Some replica still holds rows of its parent's other half.
  std::string explanation;  // Why it has or has not split.
};

// Tables and regions. Cheap to copy, and thread-safe. It may outlive its Client.
//
// A change returns when every region has taken it up. If the timeout comes first, kOutcomeUnknown
// says what it is waiting for; a change that has begun finishes by itself. The calls that only read
// also work while no master is active.
class Admin {
 public:
  Admin WithTimeout(std::chrono::milliseconds timeout) const { return {cluster_, timeout}; }

  Status CreateTable(const TableSpec& spec) const;
  Status AlterTable(std::string_view table, const TableChange& change) const;
  Status DisableTable(std::string_view table) const;
  Status EnableTable(std::string_view table) const;
  // Empties and enables it. The schema and the pinned boundaries stay.
  Status TruncateTable(std::string_view table) const;
  Status DropTable(std::string_view table) const;

  // Makes `row` a pinned boundary, if it is not one yet.
  Status SplitAt(std::string_view table, std::string_view row) const;
  // Splits in the middle each region that can be, and returns the new boundaries.
  Result<std::vector<std::string>> SplitRegions(std::string_view table) const;

  Result<ClusterInfo> DescribeCluster() const;
  Result<std::vector<std::string>> ListTables() const;
  Result<Schema> DescribeTable(std::string_view table) const;
  Result<std::vector<RegionInfo>> ListRegions(std::string_view table) const;  // In key order.
  Result<RegionInfo> LocateRegion(std::string_view table, std::string_view row) const;

  // Compares the map with what the servers hold, for one table or all. Returns the problems that
  // last a few seconds, so a split under way is not one.
  Result<std::vector<std::string>> Check(std::string_view table = "") const;

  // Has every in-sync replica of each region read all that it held at one log index, and compares
  // their checksums. Returns what differs or is damaged. The timeout is for each region.
  Result<std::vector<std::string>> CompareReplicas(std::string_view table = "") const;

  // For each region that has no usable in-sync replica left: what going on without one would lose.
  Result<std::vector<std::string>> PlanRecovery(std::string_view table) const;
  // Does that, for good: the replicas given up are deleted if their servers return.
  Result<std::vector<std::string>> ForceRecovery(std::string_view table) const;

  // Waits until a master is active, and each of these processes has joined, opened its regions and
  // caught up. It does not wait for whole regions to be copied.
  Status AwaitServing(const std::vector<std::string>& addresses) const;

 private:
  friend class Client;
  Admin(std::shared_ptr<Cluster> cluster, std::chrono::milliseconds timeout)
      : cluster_(std::move(cluster)), timeout_(timeout) {}

  Status SplitAtRows(std::string_view table, const std::vector<std::string>& rows) const;

  std::shared_ptr<Cluster> cluster_;
  std::chrono::milliseconds timeout_;
};

}  // namespace regiondb
