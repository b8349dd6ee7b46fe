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
  table.source = {};
  flip.tables.push_back(std::move(table));
  plan.steps.push_back(std::move(flip));
}

}  // namespace

Status CreateTable(const ClusterState& state, const AdminRequest& request, const Schema& schema,
                   const std::vector<std::string>& split_keys, Plan& plan) {
  if (const TableRecord* ours = FindByRequest(state.map, request.id)) {
    return CheckBuilt(state, *ours);
  }
  if (IsHidden(request.table) && !request.table.starts_with(kDraftPrefix)) {
    return InvalidArgument("bad table name '{}': only a snapshot's name starts with '@'",
                           request.table);
  }
  RETURN_IF_ERROR(CheckNameIsFree(state, request.table));
  for (const Placement& placement : schema.placements) {
    RETURN_IF_ERROR(CheckLabelCanHold(state, schema, placement.label));
  }
  return StartBuild(state, {.schema = schema, .recent_requests = {request.id}}, split_keys,
                    /*min_in_sync=*/1, plan);
}

Status PublishDraft(const ClusterState& state, const AdminRequest& request, const std::string& name,
                    Plan& plan) {
  if (const TableRecord* ours = FindByRequest(state.map, request.id)) {
    return ours->state == TableState::kLive ? state.CheckOpen(*ours) : Status();
  }
  if (!request.table.starts_with(kDraftPrefix) || IsHidden(name)) {
    return InvalidArgument("'{}' cannot become '{}': only a draft can be named", request.table,
                           name);
  }
  ASSIGN_OR_RETURN(const TableRecord* const draft, FindChangeable(state.map, request.table));
  RETURN_IF_ERROR(CheckNameIsFree(state, name));
  TableRecord table = *draft;
  table.schema.name = name;
  ++table.schema.version;
  NoteRequest(table, request.id);
  plan.Put(std::move(table));
  return {};
}

void AdvanceBuilds(const ClusterState& state, Plan& plan) {
  for (const auto& [id, table] : state.map.tables()) {
    if (table.state != TableState::kBuilding) continue;
    if (CheckMayGoLive(state, table).ok()) {
      GoLive(state, table, plan);
    } else if (!table.source) {
      MoveOffDeadServers(state, table, plan);
    }
  }
}

}  // namespace regiondb
