#include "master/prober.h"

#include <future>

namespace regiondb {
namespace {

constexpr Millis kWait{200};

}  // namespace

std::set<ServerId> Prober::FindRefusing(const std::vector<ServerRecord>& servers) {
  std::map<Peer, std::unique_ptr<Connection>> before = std::exchange(connections_, {});
  std::map<ServerId, std::future<bool>> refusals;
  for (const ServerRecord& server : servers) {
    const Peer peer{server.address, server.uuid};
    std::unique_ptr<Connection>& connection = connections_[peer] = std::move(before[peer]);
    if (connection != nullptr && !connection->Dropped()) continue;
    refusals[server.id] = std::async(std::launch::async, [this, peer, &connection] {
      const Deadline soon = After(kWait / 2);
      Result<std::unique_ptr<Connection>> opened = Connection::Open(peer, cluster_id_, kWait);
      connection = opened.ok() ? std::move(*opened) : nullptr;
      return connection == nullptr && Clock::now() < soon;
    });
  }
  std::set<ServerId> refusing;
  for (auto& [server, refused] : refusals) {
    if (refused.get()) refusing.insert(server);
  }
  return refusing;
}

}  // namespace regiondb
