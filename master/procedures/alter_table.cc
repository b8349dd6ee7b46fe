// Disabling and enabling are changes to the schema too. Each region takes one up by a log entry.
#include "common/errors.h"
#include "common/schema_rules.h"
#include "master/procedures/table_steps.h"

namespace regiondb {

Status AlterTable(const ClusterState& state, const AdminRequest& request, const TableChange& change,
                  Plan& plan) {
  if (const TableRecord* ours = FindByRequest(state.map, request.id)) {
    return ours->state == TableState::kLive ? state.CheckOpen(*ours) : Status();
  }
  ASSIGN_OR_RETURN(const TableRecord* const present, FindChangeable(state.map, request.table));
  TableRecord table = *present;
  ASSIGN_OR_RETURN(table.schema, ApplyChange(table.schema, change));
  NoteRequest(table, request.id);
  plan.Put(std::move(table));
  return {};
}

}  // namespace regiondb
