#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/process/zookeeper.h"
#include "master/cluster_state.h"

namespace regiondb {

// The map as ZooKeeper stores it, for one term of one master. For one thread at a time.
//
// Every write checks the term and each node's version. After a failed Commit, what ZooKeeper holds
// is unknown: begin a new term, which shuts out the write if it is still on its way, and load
// again.
class Catalog {
 public:
  Catalog(std::shared_ptr<ZooKeeper> session, int32_t term)
      : session_(std::move(session)), term_(term) {}

  Result<ClusterState> Load();
  Status Commit(const Plan& plan);

  int32_t term() const { return term_; }

 private:
  using Ops = std::vector<ZooKeeper::Op>;

  template <typename Wire>
  Result<Wire> Read(const std::string& path);
  template <typename Wire>
  Status ReadAll(const std::string& folder, std::vector<Wire>& out);

  Ops OpsFor(const MapChange& step);
  ZooKeeper::Op Put(const std::string& path, std::string data);
  ZooKeeper::Op Remove(const std::string& path);

  const std::shared_ptr<ZooKeeper> session_;
  const int32_t term_;
  std::map<std::string, int32_t> versions_;  // Of every node that exists.
  LastIds ids_;
};

}  // namespace regiondb
