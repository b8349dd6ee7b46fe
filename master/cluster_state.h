// What the master's decisions are made from, and what they produce.
#pragma once

#include <map>
#include <vector>

#include "common/cluster_map.h"
#include "common/replica_report.h"
#include "regiondb/status.h"

namespace regiondb {

// The highest ids given out. An id is never used twice.
struct LastIds {
  TableId table;
  RegionId region;

  bool operator==(const LastIds&) const = default;
};

// What the master makes of a server, beyond what its record in the map says.
struct Health {
  bool quiet = false;     // Live, but its heartbeat is late.
  bool newcomer = false;  // It has only just come up; others may be about to.
  bool lost = false;      // Down for longer than a quick restart takes.
  bool gone = false;      // Unusable past the grace period, or replaced at its address.
  std::vector<ServerId> suspects;
  bool suspicion_is_new = false;  // If it is cut off, it may be about to suspect more.

  bool operator==(const Health&) const = default;
};

struct ClusterState {
  ClusterMap map;
  LastIds ids;
  // What each live server last said. It may be out of date, so decisions check its epoch.
  std::map<ServerId, std::map<RegionId, ReplicaReport>> reports;
  std::map<ServerId, Health> health;

  const Health& HealthOf(ServerId server) const;

  // Whether new replicas may go there.
  bool CanHost(ServerId server) const {
    return map.members().IsUsable(server) && reports.contains(server);
  }

  // The region's table, if the region is not retired and the table is not dropped.
  const TableRecord* TableInUse(const RegionRecord& region) const;

  // The server's last report on the region, if there is one.
  const ReplicaReport* LastReport(RegionId region, ServerId server) const;

  // The same, if it speaks of the region's current epoch.
  const ReplicaReport* CurrentReport(const RegionRecord& region, ServerId server) const;

  // Success if the region's primary leads it under `schema_version` or later, or has sealed it.
  // Otherwise kOutcomeUnknown, saying what is being waited for.
  Status CheckOpen(const RegionRecord& region, uint64_t schema_version) const;
  Status CheckOpen(const TableRecord& table) const;
  bool IsOpen(const RegionRecord& region, uint64_t schema_version = 0) const;
};

// Whether a live server with another data folder has taken this one's address.
bool IsSuperseded(const Members& members, ServerId id);

// Changes to the map, in order. Each step is atomic; a crash may fall between any two.
struct Plan {
  explicit Plan(const ClusterState& state) : ids(state.ids) {}

  TableId NewTableId() { return ids.table = ids.table.Next(); }
  RegionId NewRegionId() { return ids.region = ids.region.Next(); }
  void Put(TableRecord table) { steps.push_back({.tables = {std::move(table)}}); }
  void Put(RegionRecord region) { steps.push_back({.regions = {std::move(region)}}); }

  std::vector<MapChange> steps;
  LastIds ids;
};

}  // namespace regiondb
