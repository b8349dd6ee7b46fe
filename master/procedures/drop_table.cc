// The name goes in one step. The regions are then retired, and the record goes after the last.
#include <set>

#include "common/errors.h"
#include "master/procedures/table_steps.h"

namespace regiondb {
namespace {

void RetireWithDaughters(const RegionRecord& region, Plan& plan) {
  MapChange step{.regions = {Retire(region)}};
  if (region.split) {
    // The server may have made them already.
    for (const RegionRecord& daughter : DaughtersOf(region))
      step.regions.push_back(Retire(daughter));
  }
  plan.steps.push_back(std::move(step));
}

}  // namespace

Status DropTable(const ClusterState& state, TableId id, Plan& plan) {
  const TableRecord* table = state.map.FindTable(id);
  if (table == nullptr) return {};
  if (table->state != TableState::kDropped) {
    RETURN_IF_ERROR(FindChangeable(state.map, table->schema.name).status());
    TableRecord dropped = *table;
    dropped.state = TableState::kDropped;
    plan.Put(std::move(dropped));
    return {};
  }
  // A server that is down deletes its part when it returns.
  for (const auto& [region_id, region] : state.map.regions()) {
    if (region.table != id) continue;
    for (const ServerId server : region.retired() ? region.leaving : region.in_sync) {
      if (!state.map.members().IsLive(server)) continue;
      return OutcomeUnknown("the table is dropped, but server {} has yet to delete it", server);
    }
  }
  return {};
}

void AdvanceDrops(const ClusterState& state, Plan& plan) {
  std::set<TableId> with_regions;
  for (const auto& [id, region] : state.map.regions()) {
    const TableRecord* table = state.map.FindTable(region.table);
    if (table == nullptr) {
      // A master died while writing a new table's regions. No server has acted on them.
      plan.steps.push_back({.removed_regions = {id}});
    } else if (table->state == TableState::kDropped) {
      with_regions.insert(table->id);
      if (!region.retired()) RetireWithDaughters(region, plan);
    }
  }
  for (const auto& [id, table] : state.map.tables()) {
    if (table.state == TableState::kDropped && !with_regions.contains(id)) {
      plan.steps.push_back({.removed_tables = {id}});
    }
  }
}

}  // namespace regiondb
