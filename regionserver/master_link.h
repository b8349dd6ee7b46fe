#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/process/daemon.h"
#include "common/process/registry.h"
#include "common/process/worker.h"
#include "common/replica_report.h"
#include "common/rpc/connection.h"
#include "regionserver/map_copy.h"
#include "regionserver/orders.h"

namespace regiondb {

// A region server's ties to the rest of the cluster: it stays registered in ZooKeeper, follows the
// active master's map, and sends it reports. None of this is on the path of a read or a write.
class MasterLink {
 public:
  // Waits for ZooKeeper.
  static Result<std::unique_ptr<MasterLink>> Join(const Settings::ZooKeeper& settings);
  ~MasterLink() { Stop(); }

  // For use before Start.
  Registry& registry() { return *registry_; }

  // Registers the server, then keeps `map` up to date and calls `on_change` after each update.
  Status Start(const ServerRecord& self, MapCopy& map, std::function<void()> on_change);
  void Stop();

  // Sends what differs from the last report that the master took. For one thread at a time.
  Status Report(const Reports& reports, std::string_view trouble,
                const std::vector<ServerId>& suspects);

  // For one other thread. Returns whether this server has a fair share of the load.
  Result<bool> ReportUsage(const ServerUsage& usage);
  // Whether the last heartbeat was answered.
  bool reachable() const { return reachable_; }

 private:
  // A connection to whichever master is active, for one thread.
  struct Line {
    std::string address;
    std::unique_ptr<Connection> connection;
  };

  MasterLink() = default;

  Status StayRegistered();
  Status WatchOnce(MapCopy& map, const std::function<void()>& on_change);
  template <typename Function>
  Status Call(Line& line, Function&& call);

  ServerRecord self_;
  std::string cluster_id_;

  std::mutex mutex_;
  std::string master_address_;  // Kept while ZooKeeper is away.

  Line watch_line_;
  std::atomic<bool> reachable_ = false;
  int64_t term_ = 0;
  int64_t map_version_ = 0;
  bool needs_digest_ = true;

  Line usage_line_;
  Line report_line_;
  Reports reported_;
  int64_t report_id_ = 0;

  Worker registrar_;
  Worker watcher_;
  std::optional<Registry> registry_;  // After `registrar_`, which it wakes until it is gone.
};

}  // namespace regiondb
