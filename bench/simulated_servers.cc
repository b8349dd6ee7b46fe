// Usage: simulated-servers ZOOKEEPER SERVERS REGIONS
//
// Writes a map of that size into an empty ZooKeeper, and then plays the region
// servers towards whichever master is active, until stdin ends. They hold no data, and obey at
// once. For each line on stdin it prints how many records of regions they have been sent.
#include <iostream>
#include <shared_mutex>
#include <thread>

#include "common/errors.h"
#include "common/process/map_digest.h"
#include "common/process/registry.h"
#include "common/process/rpc_server.h"
#include "common/rpc/connection.h"
#include "common/rpc/convert.h"
#include "common/schema_rules.h"
#include "master/catalog.h"
#include "wire/MasterService.h"

namespace regiondb {
namespace {

constexpr uint64_t kRegionsPerTable = 1000;
constexpr Millis kCallTimeout{3000};
constexpr Millis kUsageInterval{500};
constexpr Millis kRest{50};

// The servers share one copy of the map, since 500 would not fit in memory.
class Shared : public wire::DirectoryIf {
 public:
  void ReadMap(wire::MapReply& reply, const wire::MapQuery& query) override {
    const std::shared_lock lock(mutex);
    reply = AnswerMapQuery(map, query);
  }

  void Apply(const MapChange& change) {
    const std::lock_guard lock(mutex);
    digest.Toggle(map, change);
    map.Apply(change);
    digest.Toggle(map, change);
  }

  std::shared_mutex mutex;
  ClusterMap map;
  MapDigest digest{map};
  std::string master;
  std::string cluster_id;
  std::atomic<uint64_t> records_received = 0;
};

// Spreads the regions evenly, so that the balancer has nothing to do.
void FillMap(Registry& registry, uint64_t servers, uint64_t regions, Shared& shared) {
  Catalog catalog(registry.session(), 0);
  Plan plan(*catalog.Load());
  for (uint64_t i = 0; i < regions; ++i) {
    const uint64_t place = i % kRegionsPerTable;
    if (place == 0) {
      const TableId id = plan.NewTableId();
      const Schema empty{.name = fmt::format("t{}", id), .split = Settings().table, .replicas = 3};
      plan.Put(TableRecord{id, TableState::kLive,
                           *ApplyChange(empty, {.add_families = {{.name = "f"}}}), id});
    }
    const auto key = [](uint64_t number) { return fmt::format("user{:016}", number); };
    const bool last = place + 1 == kRegionsPerTable || i + 1 == regions;
    const auto server = [&](uint64_t nth) { return ServerId(1 + (i + nth) % servers); };
    plan.Put(RegionRecord{.id = plan.NewRegionId(),
                          .table = plan.ids.table,
                          .range = {place == 0 ? "" : key(place), last ? "" : key(place + 1)},
                          .epoch = Epoch(1),
                          .primary = server(0),
                          .in_sync = {server(0), server(1), server(2)},
                          .pinned = place > 0,
                          .min_in_sync = 2});
  }
  catalog.Commit(plan).OrDie();
  for (const MapChange& step : plan.steps) shared.Apply(step);
}

class Server {
 public:
  Server(ServerId id, Registry& registry, const std::shared_ptr<Shared>& shared)
      : id_(id), shared_(*shared) {
    ServerRecord self{id, NewUuid()};
    rpc_ = *RpcServer::Start({{"127.0.0.1", 0}, shared_.cluster_id, self.uuid, {}, 100},
                             std::make_shared<wire::DirectoryProcessor>(shared));
    self.address = fmt::format("127.0.0.1:{}", rpc_->port());
    registry.session()->Write({{ZooKeeper::Op::kCreate, fmt::format("/servers/{}", id)}}).OrDie();
    registry.RegisterServer(self).OrDie();
  }

  void Obey(const RegionRecord& region) {
    if (!region.Names(id_)) {
      reports_.erase(region.id);
      return;
    }
    ReplicaReport& report =
        reports_[region.id] = {region.id, region.epoch, ReplicaPhase::kFollowing, 1};
    if (Has(region.leaving, id_)) report.phase = ReplicaPhase::kDeleted;
    if (region.primary == id_) {
      report.phase = ReplicaPhase::kServing;
      report.caught_up = region.joining;
    }
    reported_ = false;
  }

  void Start() {
    thread_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        if (Round().ok()) continue;
        connection_ = nullptr;
        std::this_thread::sleep_for(kRest);
      }
    });
  }

 private:
  std::string MasterAddress() const {
    const std::shared_lock lock(shared_.mutex);
    return shared_.master;
  }

  template <typename Function>
  Status Call(Function&& call) {
    const Patience patience(kCallTimeout, [this] { return master_ == MasterAddress(); });
    if (connection_ == nullptr) {
      master_ = MasterAddress();
      ASSIGN_OR_RETURN(connection_, Connection::Open({master_}, shared_.cluster_id, patience));
    }
    return connection_->Call<wire::MasterServiceClient>(patience, call);
  }

  Status Watch() {
    wire::WatchReply reply;
    RETURN_IF_ERROR(Call([&](auto& master) { master.WatchMap(reply, ToWire(id_), known_); }));
    known_.__isset.digest = false;
    if (FromWire(reply.status).code() == StatusCode::kNotFound) {
      const std::shared_lock lock(shared_.mutex);
      known_.__set_digest(shared_.digest.sums());
      return {};
    }
    RETURN_IF_ERROR(FromWire(reply.status));
    if (std::exchange(known_.version, reply.version).term != reply.version.term) reported_ = false;
    for (const MapChange& change : FromWire(reply.changes)) {
      shared_.records_received += change.regions.size();
      for (const RegionRecord& region : change.regions) Obey(region);
      if (id_ == ServerId(1)) shared_.Apply(change);
    }
    return {};
  }

  Status Round() {
    RETURN_IF_ERROR(Watch());
    wire::Status reply;
    if (!reported_) {
      ServerReport report{.server = id_, .id = 1};
      for (const auto& [region, replica] : reports_) report.replicas.push_back(replica);
      RETURN_IF_ERROR(Call([&](auto& master) { master.Report(reply, ToWire(report)); }));
      reported_ = FromWire(reply).ok();
    }
    if (Clock::now() < usage_due_) return {};
    usage_due_ = After(kUsageInterval);
    ServerUsage usage{id_, 4000 * kGiB, 3000 * kGiB};
    for (const auto& [region, replica] : reports_) {
      if (replica.phase == ReplicaPhase::kServing) usage.regions.push_back({region, kGiB / 2, 20});
    }
    wire::UsageReply unused;
    return Call([&](auto& master) { master.ReportUsage(unused, ToWire(usage)); });
  }

  const ServerId id_;
  Shared& shared_;
  std::unique_ptr<RpcServer> rpc_;
  std::map<RegionId, ReplicaReport> reports_;
  bool reported_ = false;
  std::string master_;
  std::unique_ptr<Connection> connection_;
  wire::MapCopy known_;
  Deadline usage_due_;
  std::jthread thread_;
};

void Run(const std::string& zookeeper, uint64_t count, uint64_t regions) {
  Settings::ZooKeeper settings;
  settings.servers = zookeeper;
  settings.session_timeout = std::chrono::minutes(1);
  Registry registry = *Registry::Join(settings, [] {});
  const auto shared = std::make_shared<Shared>();
  shared->cluster_id = registry.cluster_id();
  FillMap(registry, count, regions, *shared);

  std::vector<std::unique_ptr<Server>> servers;
  servers.reserve(count);
  while (servers.size() < count) {
    servers.push_back(std::make_unique<Server>(ServerId(servers.size() + 1), registry, shared));
  }
  for (const auto& [id, region] : shared->map.regions()) {
    for (const ServerId server : region.in_sync) servers[server.value() - 1]->Obey(region);
  }
  for (const auto& server : servers) server->Start();
  const std::jthread follower([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(kRest)) {
      const Result<std::optional<MasterRecord>> master = registry.ReadActiveMaster();
      const std::lock_guard lock(shared->mutex);
      if (master.ok() && *master) shared->master = (*master)->address;
    }
  });
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << shared->records_received.exchange(0) << std::endl;
  }
  std::_Exit(0);  // Stopping the servers in turn would take minutes.
}

}  // namespace
}  // namespace regiondb

int main(int argc, char** argv) {
  using namespace regiondb;
  if (argc != 4) InvalidArgument("usage: simulated-servers ZOOKEEPER SERVERS REGIONS").OrDie();
  Run(argv[1], *ParseInteger(argv[2], 3, 1000), *ParseInteger(argv[3], 1, 10'000'000));
  return 0;
}
