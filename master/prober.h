#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/cluster_map.h"
#include "common/rpc/connection.h"

namespace regiondb {

// Notices at once that a server's process has ended, by keeping an idle connection to each.
// For one thread.
class Prober {
 public:
  explicit Prober(std::string cluster_id) : cluster_id_(std::move(cluster_id)) {}

  // Those that turn a connection away. One that is merely slow to answer is not among them.
  std::set<ServerId> FindRefusing(const std::vector<ServerRecord>& servers);

 private:
  const std::string cluster_id_;
  std::map<Peer, std::unique_ptr<Connection>> connections_;
  std::set<ServerId> refusing_;
  ServerId last_turn_;
};

}  // namespace regiondb
