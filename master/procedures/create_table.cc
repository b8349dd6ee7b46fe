// A table is built hidden, and becomes visible in one step once every region is open.
#include <algorithm>

#include "common/errors.h"
#include "common/schema_rules.h"
#include "master/placement.h"
#include "master/procedures/table_steps.h"

namespace regiondb {
namespace {

// No client has seen a hidden table, so its regions are empty and can start afresh anywhere.
void MoveOffDeadServers(const ClusterState& state, const TableRecord& table, Plan& plan) {
  std::vector<const RegionRecord*> stranded = state.map.RegionsOf(table.id);
  std::erase_if(stranded, [&](const RegionRecord* region) {
    return std::ranges::any_of(region->in_sync,
                               [&](ServerId id) { return state.map.members().IsUsable(id); });
  });
  if (stranded.empty()) return;
  Placer placer(state);
  for (const RegionRecord* region : stranded) {
    const auto servers =
        placer.PlaceRegions(1, table.schema.replicas, LabelAt(table.schema, region->range.start));
    if (servers.ok()) plan.steps.push_back(StartAfresh(*region, servers->front(), plan));
  }
}

void GoLive(const ClusterState& state, TableRecord table, Plan& plan) {
  MapChange flip;
  if (const TableRecord* replaced = state.map.FindLiveTable(table.schema.name)) {
    flip.tables.push_back(*replaced);
    flip.tables.back().state = TableState::kDropped;
  }
  table.state = TableState::kLive;
  flip.tables.push_back(std::move(table));
  plan.steps.push_back(std::move(flip));
}

// Servers that are cut off from the master, but not from clients, still take writes for a dropped
// table. Under a new table's name they would look stored, and then be deleted.
Status CheckNameIsFree(const ClusterState& state, const std::string& name) {
  const Members& members = state.map.members();
  for (const RegionRecord* region : RegionsOfDropped(state, name)) {
    if (region->in_sync.empty()) continue;
    const ServerId id = region->in_sync.front();
    return Busy("server {} has yet to delete the dropped table '{}'{}", id, name,
                members.IsLive(id) ? "" : "; start it, or choose another name");
  }
  return {};
}

}  // namespace

Status CreateTable(const ClusterState& state, const AdminRequest& request, const Schema& schema,
                   const std::vector<std::string>& split_keys, Plan& plan) {
  if (const TableRecord* ours = FindByRequest(state.map, request.id)) {
    return CheckBuilt(state, *ours);
  }
  const Result<const TableRecord*> existing = FindChangeable(state.map, request.table);
  if (existing.ok()) return AlreadyExists("table '{}' already exists", request.table);
  if (existing.status().code() != StatusCode::kNotFound) return existing.status();
  RETURN_IF_ERROR(CheckNameIsFree(state, request.table));
  for (const Placement& placement : schema.placements) {
    RETURN_IF_ERROR(CheckLabelCanHold(state, schema, placement.label));
  }
  return StartBuild(state, {.schema = schema, .recent_requests = {request.id}}, split_keys,
                    /*min_in_sync=*/1, plan);
}

void AdvanceBuilds(const ClusterState& state, Plan& plan) {
  for (const auto& [id, table] : state.map.tables()) {
    if (table.state != TableState::kBuilding) continue;
    if (CheckMayGoLive(state, table).ok()) {
      GoLive(state, table, plan);
    } else {
      MoveOffDeadServers(state, table, plan);
    }
  }
}

}  // namespace regiondb
