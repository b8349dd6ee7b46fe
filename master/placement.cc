#include "master/placement.h"

#include <algorithm>
#include <map>

#include "common/errors.h"

namespace regiondb {

Result<std::vector<ServerId>> PlaceRegions(const ClusterState& state, size_t count) {
  std::vector<ServerId> servers;
  for (const ServerRecord& server : state.map.members().servers) {
    if (state.CanHost(server.id)) servers.push_back(server.id);
  }
  if (servers.empty()) return Busy("no region server is live and able to write");

  std::map<ServerId, size_t> led;
  for (const auto& [id, region] : state.map.regions()) ++led[region.primary];
  std::ranges::stable_sort(servers, {}, [&](ServerId server) { return led[server]; });
  std::vector<ServerId> placed;
  for (size_t i = 0; i < count; ++i) placed.push_back(servers[i % servers.size()]);
  return placed;
}

}  // namespace regiondb
