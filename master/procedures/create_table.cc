// A table is built hidden, and becomes visible in one step once every region is open.
#include "common/errors.h"
#include "master/placement.h"
#include "master/procedures/table_steps.h"

namespace regiondb {
namespace {

// No client has seen a hidden table, so its regions are empty and can start afresh anywhere.
void MoveOffDeadServers(const ClusterState& state, const TableRecord& table, Plan& plan) {
  std::vector<const RegionRecord*> stranded = state.map.RegionsOf(table.id);
  std::erase_if(stranded, [&](const RegionRecord* region) {
    return state.map.members().IsLive(region->primary);
  });
  if (stranded.empty()) return;
  const Result<std::vector<ServerId>> servers = PlaceRegions(state.map, stranded.size());
  for (size_t i = 0; servers.ok() && i < stranded.size(); ++i) {
    RegionRecord moved = Retire(*stranded[i]);
    moved.primary = (*servers)[i];
    moved.in_sync = {moved.primary};
    std::erase(moved.leaving, moved.primary);
    plan.Put(std::move(moved));
  }
}

void GoLive(const ClusterState& state, TableRecord table, Plan& plan) {
  MapChange flip;
  if (const TableRecord* replaced = state.map.FindTable(table.replaces)) {
    flip.tables.push_back(*replaced);
    flip.tables.back().state = TableState::kDropped;
  }
  table.state = TableState::kLive;
  flip.tables.push_back(std::move(table));
  plan.steps.push_back(std::move(flip));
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
  return StartBuild(state, {.schema = schema, .recent_requests = {request.id}}, split_keys, plan);
}

void AdvanceBuilds(const ClusterState& state, Plan& plan) {
  for (const auto& [id, table] : state.map.tables()) {
    if (table.state != TableState::kBuilding) continue;
    if (state.CheckOpen(table).ok()) {
      GoLive(state, table, plan);
    } else {
      MoveOffDeadServers(state, table, plan);
    }
  }
}

}  // namespace regiondb
