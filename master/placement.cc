#include "master/placement.h"

#include <algorithm>
#include <map>

#include "common/errors.h"

namespace regiondb {

Result<std::vector<ServerId>> PlaceRegions(const ClusterMap& map, size_t count) {
  std::vector<ServerId> servers;
  for (const ServerRecord& server : map.members().servers) {
    if (server.live) servers.push_back(server.id);
  }
  if (servers.empty()) return Busy("no region server is live");

  std::map<ServerId, size_t> led;
  for (const auto& [id, region] : map.regions()) ++led[region.primary];
  std::ranges::stable_sort(servers, {}, [&](ServerId server) { return led[server]; });
  std::vector<ServerId> placed;
  for (size_t i = 0; i < count; ++i) placed.push_back(servers[i % servers.size()]);
  return placed;
}

}  // namespace regiondb
