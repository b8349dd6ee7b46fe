// The cluster in figures, and what is wrong with it. The web page and the metrics share it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "master/cluster_state.h"

namespace regiondb {

enum class RegionHealth { kWell, kUnderReplicated, kOpening, kUnavailable };
RegionHealth HealthOf(const ClusterState& state, const Schema& schema, const RegionRecord& region);

struct Census {
  struct Table {
    const TableRecord* record = nullptr;
    uint64_t regions = 0;
    uint64_t bytes = 0;  // Of one replica of each.
    uint64_t load = 0;
    std::map<RegionHealth, std::vector<uint64_t>> ailing;  // Regions' ids.
    bool lacks_servers = false;  // The cluster has too few for its replicas, even with all up.
  };
  struct Server {
    const ServerRecord* record = nullptr;
    uint64_t leads = 0;
    uint64_t holds = 0;
    uint64_t bytes = 0;  // Without snapshots, which share their files.
    uint64_t load = 0;
  };
  struct Problem {
    bool critical = false;  // Some requests fail.
    std::string text;
    std::string advice;
  };

  std::vector<Table> tables;           // The live ones, by name.
  std::map<ServerId, Server> servers;  // Without those that are decommissioned.
  std::vector<Problem> problems;       // The critical ones first.

  // It points into the state.
  static Census Of(const ClusterState& state);
};

}  // namespace regiondb
