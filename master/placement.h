#pragma once

#include <map>
#include <vector>

#include "master/cluster_state.h"
#include "regiondb/status.h"

namespace regiondb {

// Chooses servers for replicas: on different racks first, then on those that hold fewest. It counts
// its own choices, so one Placer spreads a whole plan.
class Placer {
 public:
  explicit Placer(const ClusterState& state);

  // For each of `count` new regions, up to `replicas` servers, the primary first. Primaries go to
  // the servers in turn, so neighbours are apart, and no server gets two more than another.
  Result<std::vector<std::vector<ServerId>>> PlaceRegions(size_t count, int32_t replicas);

  // A server to stand beside `others`, or none. It is not one of `barred`.
  ServerId PlaceBeside(const std::vector<ServerId>& others, const std::vector<ServerId>& barred);

  // How many of `others` are on the server's rack, the server itself aside.
  size_t RackMates(ServerId server, const std::vector<ServerId>& others) const;
  // Whether some server that can host would have no rack mate among `others`.
  bool HasFreeRack(const std::vector<ServerId>& others, const std::vector<ServerId>& barred) const;

  size_t& held(ServerId server) { return held_[server]; }
  size_t& led(ServerId server) { return led_[server]; }

 private:
  const ClusterState& state_;
  std::vector<ServerId> hosts_;
  std::map<ServerId, size_t> held_;
  std::map<ServerId, size_t> led_;
};

}  // namespace regiondb
