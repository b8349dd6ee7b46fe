#include <set>

#include "client/inspection.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

using Problems = std::vector<std::string>;

void CheckTiling(const Schema& schema, const std::vector<const RegionRecord*>& regions,
                 Problems& problems) {
  std::optional<std::string> covered_to = "";  // None: to the end.
  for (const RegionRecord* region : regions) {
    if (covered_to != region->range.start) {
      const bool gap = covered_to && *covered_to < region->range.start;
      problems.push_back(fmt::format("table '{}' has {} at {}", schema.name,
                                     gap ? "a gap that ends" : "an overlap",
                                     Quote(region->range.start)));
    }
    covered_to = region->range.stop;
    if (covered_to->empty()) covered_to.reset();
  }
  if (covered_to) {
    problems.push_back(
        fmt::format("table '{}' has no region from {} on", schema.name, Quote(*covered_to)));
  }
}

// What is wrong with the region, or "".
std::string Fault(const Inspection& inspection, const Schema& schema, const RegionRecord& region) {
  const RegionInfo info = inspection.Describe(region);
  if (info.state == "failed" || info.state == "unreachable") {
    return "is unavailable: " + info.explanation;
  }
  if (info.state != "serving") return fmt::format("is still {}", info.state);
  const ReplicaDetail& detail = *inspection.DetailOf(region);
  if (detail.range != region.range || detail.table != region.table) {
    return fmt::format("is held as {} of table id {}", detail.range.ToString(), detail.table);
  }
  if (detail.report.schema_version < schema.version) {
    return fmt::format("has not taken up schema version {}", schema.version);
  }
  return "";
}

void CheckServers(const Inspection& inspection, Problems& problems) {
  std::set<std::pair<ServerId, RegionId>> expected;
  for (const RegionRecord& region : inspection.map.regions) {
    for (const ServerId server : region.in_sync) expected.emplace(server, region.id);
  }
  for (const auto& [id, server] : inspection.servers) {
    if (!server.writable.ok()) {
      problems.push_back(
          fmt::format("server {} refuses writes: {}", id, server.writable.message()));
    }
    for (const auto& [region, detail] : server.replicas) {
      // A damaged replica that does not know its table is listed whichever table was asked about.
      if (expected.contains({id, region}) || !detail.table) continue;
      problems.push_back(
          fmt::format("server {} holds region {}, which the map does not put there", id, region));
    }
  }
}

}  // namespace

Problems FindProblems(const Inspection& inspection) {
  Problems problems;
  if (!inspection.from_master) problems.emplace_back("no master is active");
  std::map<TableId, std::vector<const RegionRecord*>> by_table;
  for (const RegionRecord& region : inspection.map.regions)
    by_table[region.table].push_back(&region);
  for (const TableRecord& table : inspection.map.tables) {
    CheckTiling(table.schema, by_table[table.id], problems);
    for (const RegionRecord* region : by_table[table.id]) {
      const std::string fault = Fault(inspection, table.schema, *region);
      if (fault.empty()) continue;
      problems.push_back(fmt::format("region {} {} of table '{}' {}", region->id,
                                     region->range.ToString(), table.schema.name, fault));
    }
  }
  CheckServers(inspection, problems);
  return problems;
}

}  // namespace regiondb
