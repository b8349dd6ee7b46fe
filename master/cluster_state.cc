#include "master/cluster_state.h"

#include <algorithm>

#include "common/errors.h"

namespace regiondb {

bool IsSuperseded(const Members& members, ServerId id) {
  const ServerRecord* server = members.FindServer(id);
  return server != nullptr && std::ranges::any_of(members.servers, [&](const ServerRecord& other) {
           return other.live && other.id != id && other.address == server->address;
         });
}

const Health& ClusterState::HealthOf(ServerId server) const {
  static const Health usual;
  const auto found = health.find(server);
  return found == health.end() ? usual : found->second;
}

const TableRecord* ClusterState::TableInUse(const RegionRecord& region) const {
  const TableRecord* table = region.retired() ? nullptr : map.FindTable(region.table);
  return table != nullptr && table->state != TableState::kDropped ? table : nullptr;
}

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

bool ClusterState::IsOpen(const RegionRecord& region, uint64_t schema_version) const {
  const ReplicaReport* report = CurrentReport(region, region.primary);
  return report != nullptr &&
         (report->phase == ReplicaPhase::kSealed ||
          (report->phase == ReplicaPhase::kServing && report->schema_version >= schema_version));
}

Status ClusterState::CheckOpen(const RegionRecord& region, uint64_t schema_version) const {
  if (IsOpen(region, schema_version)) return {};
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
