#include "master/cluster_state.h"

#include "common/errors.h"

namespace regiondb {

const ReplicaReport* ClusterState::LastReport(RegionId region, ServerId server) const {
  const auto by_region = reports.find(server);
  if (by_region == reports.end()) return nullptr;
  const auto report = by_region->second.find(region);
  return report == by_region->second.end() ? nullptr : &report->second;
}

const ReplicaReport* ClusterState::CurrentReport(const RegionRecord& region,
                                                 ServerId server) const {
  const ReplicaReport* report = LastReport(region.id, server);
  return report != nullptr && report->epoch == region.epoch ? report : nullptr;
}

Status ClusterState::CheckOpen(const RegionRecord& region, uint64_t schema_version) const {
  if (const ReplicaReport* report = CurrentReport(region, region.primary)) {
    if (report->phase == ReplicaPhase::kSealed || report->phase == ReplicaPhase::kSplitReady ||
        (report->phase == ReplicaPhase::kServing && report->schema_version >= schema_version)) {
      return {};
    }
  }
  const ReplicaReport* last = LastReport(region.id, region.primary);
  return OutcomeUnknown("the change is recorded, and waits for region {} on server {}{}{}",
                        region.id, region.primary,
                        map.members().IsLive(region.primary) ? "" : ", which is down",
                        last != nullptr && !last->failure.empty() ? ": " + last->failure : "");
}

Status ClusterState::CheckOpen(const TableRecord& table) const {
  for (const RegionRecord* region : map.RegionsOf(table.id)) {
    RETURN_IF_ERROR(CheckOpen(*region, table.schema.version));
  }
  return {};
}

}  // namespace regiondb
