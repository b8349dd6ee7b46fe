#include "master/prober.h"

#include <future>

namespace regiondb {
namespace {

constexpr Millis kWait{200};
// Servers that it has not reached lately take turns, so a new master does not call hundreds at
// once.
constexpr size_t kTurnsPerRound = 16;

}  // namespace

std::set<ServerId> Prober::FindRefusing(const std::vector<ServerRecord>& servers) {
  std::map<Peer, std::unique_ptr<Connection>> before = std::exchange(connections_, {});
  std::map<ServerId, std::future<bool>> refusals;
  size_t turns = 0;
  for (const ServerRecord& server : servers) {
    const Peer peer{server.address, server.uuid};
    std::unique_ptr<Connection>& connection = connections_[peer] = std::move(before[peer]);
    if (connection != nullptr && !connection->Dropped()) continue;
    if (connection == nullptr && !refusing_.contains(server.id)) {
      if (server.id <= last_turn_ || turns == kTurnsPerRound) continue;
      ++turns;
      last_turn_ = server.id;
    }
    refusals[server.id] = std::async(std::launch::async, [this, peer, &connection] {
      const Deadline soon = After(kWait / 2);
      Result<std::unique_ptr<Connection>> opened = Connection::Open(peer, cluster_id_, kWait);
      connection = opened.ok() ? std::move(*opened) : nullptr;
      return connection == nullptr && Clock::now() < soon;
    });
  }
  if (turns < kTurnsPerRound) last_turn_ = {};
  refusing_.clear();
  for (auto& [server, refused] : refusals) {
    if (refused.get()) refusing_.insert(server);
  }
  return refusing_;
}

}  // namespace regiondb
