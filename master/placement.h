#pragma once

#include <vector>

#include "master/cluster_state.h"
#include "regiondb/status.h"

namespace regiondb {

// Servers for `count` new regions: the live ones in turn, starting with those that lead fewest.
// So neighbours are apart, and no server gets two more than another.
Result<std::vector<ServerId>> PlaceRegions(const ClusterState& state, size_t count);

}  // namespace regiondb
