// Builds an empty twin, which takes the name in the step that drops the original.
#include "common/errors.h"
#include "master/procedures/table_steps.h"

namespace regiondb {

Status TruncateTable(const ClusterState& state, const AdminRequest& request, Plan& plan) {
  if (const TableRecord* twin = FindByRequest(state.map, request.id)) {
    RETURN_IF_ERROR(CheckBuilt(state, *twin));
    // A server that has not heard would go on taking writes for the original.
    for (const auto& [id, region] : state.map.regions()) {
      if (region.table != twin->replaces) continue;
      return OutcomeUnknown("the table is empty, but server {} has yet to delete its old rows",
                            region.retired() ? region.leaving.front() : region.primary);
    }
    return {};
  }

  ASSIGN_OR_RETURN(const TableRecord* const original, FindChangeable(state.map, request.table));
  std::vector<std::string> split_keys;
  for (const RegionRecord* region : state.map.RegionsOf(original->id)) {
    if (region->pinned) split_keys.push_back(region->range.start);
  }
  // It inherits the original's requests, so that a late retry of one still finds it done.
  TableRecord table = *original;
  table.replaces = original->id;
  table.schema.enabled = true;
  NoteRequest(table, request.id);
  return StartBuild(state, std::move(table), split_keys, plan);
}

}  // namespace regiondb
