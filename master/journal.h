// Changes to the map, in words.
#pragma once

#include <string_view>

#include "common/cluster_map.h"

namespace regiondb {

void LogMembers(const Members& before, const Members& after);
void LogStep(const ClusterMap& before, const MapChange& step);
// For a StepObserver.
std::string_view NameOf(const ClusterMap& before, const MapChange& step);

}  // namespace regiondb
