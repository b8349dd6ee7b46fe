// The JSON that the web page is drawn from. Its size is bounded whatever the cluster's. It is the
// page's own, and no interface for other programs.
#pragma once

#include <string>
#include <vector>

#include "master/events/journal.h"
#include "master/web/heat_map.h"

namespace regiondb {

// Health, processes, the tables whose names hold `filter`, hot rows, and work under way.
std::string ViewOverview(const ClusterState& state, const Journal& journal,
                         std::string_view filter);
// Its heat map, and a page of regions from the one that holds the stored key.
std::string ViewTable(const ClusterState& state, const HeatMap& heat, const TableRecord& table,
                      std::string_view from);
std::string ViewPlan(const std::vector<PlannedMove>& moves);
std::string ViewEvents(const std::vector<Event>& events);

}  // namespace regiondb
