#include "master/procedures/table_steps.h"

#include <algorithm>
#include <utility>

#include "common/errors.h"
#include "common/schema_rules.h"
#include "master/placement.h"

namespace regiondb {
namespace {

constexpr size_t kRequestsRemembered = 32;

}  // namespace

const TableRecord* FindByRequest(const ClusterMap& map, uint64_t request) {
  const TableRecord* found = nullptr;
  for (const auto& [id, table] : map.tables()) {
    if (std::ranges::count(table.recent_requests, request) > 0) found = &table;
  }
  return found;
}

void NoteRequest(TableRecord& table, uint64_t request) {
  std::vector<uint64_t>& recent = table.recent_requests;
  if (recent.size() == kRequestsRemembered) recent.erase(recent.begin());
  recent.push_back(request);
}

const TableRecord* FindBuilding(const ClusterMap& map, std::string_view name) {
  for (const auto& [id, table] : map.tables()) {
    if (table.state == TableState::kBuilding && table.schema.name == name) return &table;
  }
  return nullptr;
}

Result<const TableRecord*> FindChangeable(const ClusterMap& map, std::string_view name) {
  if (FindBuilding(map, name) != nullptr) {
    return Busy("table '{}' is being created or truncated", name);
  }
  const TableRecord* table = map.FindLiveTable(name);
  if (table == nullptr) return NoSuchTable(name);
  return table;
}

Status StartBuild(const ClusterState& state, TableRecord table,
                  const std::vector<std::string>& split_keys, int32_t min_in_sync, Plan& plan) {
  ASSIGN_OR_RETURN(const auto servers,
                   Placer(state).PlaceRegions(split_keys.size() + 1, table.schema.replicas));
  table.id = plan.NewTableId();
  if (!table.first_id) table.first_id = table.id;
  table.state = TableState::kBuilding;
  for (size_t i = 0; i < servers.size(); ++i) {
    RegionRecord region{
        .id = plan.NewRegionId(),
        .table = table.id,
        .range = {i > 0 ? split_keys[i - 1] : "", i < split_keys.size() ? split_keys[i] : ""},
        .epoch = Epoch(1),
        .primary = servers[i].front(),
        .in_sync = servers[i],
        .pinned = i > 0,
        .min_in_sync = min_in_sync};
    SetMinimum(region, table.schema);
    plan.Put(std::move(region));
  }
  // Last: servers ignore regions whose table is missing, and AdvanceDrops clears them away.
  plan.Put(std::move(table));
  return {};
}

Status CheckMayGoLive(const ClusterState& state, const TableRecord& table) {
  RETURN_IF_ERROR(state.CheckOpen(table));
  const TableRecord* original = state.map.FindLiveTable(table.schema.name);
  if (original == nullptr) return {};
  for (const RegionRecord* region : state.map.RegionsOf(original->id)) {
    const ReplicaReport* report = state.LastReport(region->id, region->primary);
    const bool takes_no_writes =
        report != nullptr && (report->phase == ReplicaPhase::kFailed ||
                              state.map.members().TroubleOf(region->primary) == kLogFailed);
    if (!takes_no_writes) RETURN_IF_ERROR(state.CheckOpen(*region, original->schema.version));
  }
  return {};
}

Status CheckBuilt(const ClusterState& state, const TableRecord& table) {
  if (table.state == TableState::kLive) return {};
  if (table.state == TableState::kDropped) {
    return NotFound("table '{}' was dropped meanwhile", table.schema.name);
  }
  RETURN_IF_ERROR(CheckMayGoLive(state, table));
  return OutcomeUnknown("table '{}' is about to go live", table.schema.name);
}

std::vector<const RegionRecord*> RegionsOfDropped(const ClusterState& state,
                                                  std::string_view name) {
  std::vector<const RegionRecord*> regions;
  for (const auto& [id, region] : state.map.regions()) {
    const TableRecord* table = state.map.FindTable(region.table);
    if (table != nullptr && table->state == TableState::kDropped && table->schema.name == name) {
      regions.push_back(&region);
    }
  }
  return regions;
}

Status AwaitDeletion(const ClusterState& state, std::string_view name) {
  for (const RegionRecord* region : RegionsOfDropped(state, name)) {
    for (const ServerId server : region->retired() ? region->leaving : region->in_sync) {
      if (!state.map.members().IsLive(server)) continue;
      return OutcomeUnknown("it is done, but server {} has yet to delete the old rows", server);
    }
  }
  return {};
}

void SetMinimum(RegionRecord& region, const Schema& schema) {
  if (region.in_sync.size() >= 3) region.min_in_sync = 2;
  if (schema.replicas < 3) region.min_in_sync = 1;
}

void Dismiss(RegionRecord& region, ServerId server) {
  std::erase(region.in_sync, server);
  std::erase(region.joining, server);
  if (!Has(region.leaving, server)) region.leaving.push_back(server);
}

void EndForce(RegionRecord& region) {
  if (!std::exchange(region.forced, false)) return;
  region.starts_empty = false;
  while (!region.joining.empty()) Dismiss(region, region.joining.back());
}

RegionRecord Retire(RegionRecord region) {
  region.epoch = region.epoch.Next();
  region.leaving.insert(region.leaving.end(), region.in_sync.begin(), region.in_sync.end());
  region.leaving.insert(region.leaving.end(), region.joining.begin(), region.joining.end());
  region.primary = {};
  region.joining.clear();
  region.split.reset();
  return region;
}

MapChange RetireWithDaughters(const RegionRecord& region) {
  MapChange step{.regions = {Retire(region)}};
  if (!region.split) return step;
  for (const RegionRecord& daughter : DaughtersOf(region)) step.regions.push_back(Retire(daughter));
  return step;
}

MapChange StartAfresh(const RegionRecord& region, const std::vector<ServerId>& servers,
                      Plan& plan) {
  MapChange step = RetireWithDaughters(region);
  step.regions.push_back({.id = plan.NewRegionId(),
                          .table = region.table,
                          .range = region.range,
                          .epoch = region.epoch.Next(),
                          .primary = servers.front(),
                          .in_sync = servers,
                          .pinned = region.pinned,
                          .min_in_sync = region.min_in_sync});
  return step;
}

std::vector<RegionRecord> DaughtersOf(const RegionRecord& parent) {
  RegionRecord lower = parent;
  lower.epoch = parent.epoch.Next();
  // They keep `leaving`: those servers may have made the daughters too.
  lower.split.reset();
  EndForce(lower);
  RegionRecord upper = lower;
  lower.id = parent.split->lower;
  upper.id = parent.split->upper;
  lower.range.stop = upper.range.start = parent.split->row;
  upper.pinned = parent.split->pinned;
  return {lower, upper};
}

}  // namespace regiondb
