// Steps that several procedures share.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "master/procedures/procedures.h"

namespace regiondb {

// The newest table whose record says that it has had this request, if any does.
const TableRecord* FindByRequest(const ClusterMap& map, uint64_t request);
void NoteRequest(TableRecord& table, uint64_t request);

// The hidden table that is being built to take this name, if any is.
const TableRecord* FindBuilding(const ClusterMap& map, std::string_view name);

// The live table, unless a truncate is about to replace it.
Result<const TableRecord*> FindChangeable(const ClusterMap& map, std::string_view name);

// Gives `table` an id and empty regions. It stays hidden until AdvanceBuilds finds them all open.
Status StartBuild(const ClusterState& state, TableRecord table,
                  const std::vector<std::string>& split_keys, Plan& plan);

// Its own regions must be open, and those of the table that it replaces must have stopped serving.
Status CheckMayGoLive(const ClusterState& state, const TableRecord& table);
Status CheckBuilt(const ClusterState& state, const TableRecord& table);

// The servers that have yet to delete a dropped table of this name.
std::set<ServerId> HoldersOfDropped(const ClusterState& state, std::string_view name);
// Waits only for the live ones. The others delete their part when they return.
Status AwaitDeletion(const ClusterState& state, std::string_view name);

// The region with every replica ordered deleted.
RegionRecord Retire(RegionRecord region);

// The two regions that a split's intent calls for.
std::vector<RegionRecord> DaughtersOf(const RegionRecord& parent);

}  // namespace regiondb
