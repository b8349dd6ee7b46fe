#include "master/placement.h"

#include <algorithm>
#include <tuple>

#include "common/errors.h"

namespace regiondb {

Placer::Placer(const ClusterState& state) : state_(state) {
  for (const ServerRecord& server : state.map.members().servers) {
    if (state.CanHost(server.id)) hosts_.push_back(server.id);
  }
  for (const auto& [id, region] : state.map.regions()) {
    if (region.retired()) continue;
    ++led_[region.primary];
    for (const ServerId server : region.in_sync) ++held_[server];
    for (const ServerId server : region.joining) ++held_[server];
  }
}

Result<std::vector<std::vector<ServerId>>> Placer::PlaceRegions(size_t count, int32_t replicas) {
  for (const ServerRecord& server : state_.map.members().servers) {
    if (server.usable() && !state_.CanHost(server.id)) {
      return Busy("server {} has not reported to the master yet", server.id);
    }
  }
  if (hosts_.empty()) return Busy("no region server is live and able to write");

  std::ranges::stable_sort(hosts_, {}, [&](ServerId server) { return led_[server]; });
  std::vector<std::vector<ServerId>> placed;
  for (size_t i = 0; i < count; ++i) {
    const ServerId primary = hosts_[i % hosts_.size()];
    placed.push_back({primary});
    ++led_[primary];
    ++held_[primary];
  }
  for (std::vector<ServerId>& servers : placed) {
    while (std::ssize(servers) < std::min<ptrdiff_t>(replicas, std::ssize(hosts_))) {
      servers.push_back(PlaceBeside(servers, {}));
    }
  }
  return placed;
}

ServerId Placer::PlaceBeside(const std::vector<ServerId>& others,
                             const std::vector<ServerId>& barred) {
  // Among equals it takes the next id up, so that the servers' backups are not all the same few.
  const auto cost = [&](ServerId server) {
    return std::tuple(RackMates(server, others), held_[server], server < others.back(), server);
  };
  ServerId best;
  for (const ServerId server : hosts_) {
    if (Has(others, server) || Has(barred, server)) continue;
    if (!best || cost(server) < cost(best)) best = server;
  }
  if (best) ++held_[best];
  return best;
}

size_t Placer::RackMates(ServerId server, const std::vector<ServerId>& others) const {
  const Members& members = state_.map.members();
  const ServerRecord* record = members.FindServer(server);
  if (record == nullptr || record->rack.empty()) return 0;
  return std::ranges::count_if(others, [&](ServerId id) {
    const ServerRecord* other = members.FindServer(id);
    return id != server && other != nullptr && other->rack == record->rack;
  });
}

bool Placer::HasFreeRack(const std::vector<ServerId>& others,
                         const std::vector<ServerId>& barred) const {
  return std::ranges::any_of(hosts_, [&](ServerId server) {
    return !Has(others, server) && !Has(barred, server) && RackMates(server, others) == 0;
  });
}

}  // namespace regiondb
