#include "regionserver/region_server.h"

#include <glog/logging.h>

#include <atomic>

#include "common/errors.h"
#include "regionserver/data_folder.h"
#include "regionserver/region_service.h"
#include "regionserver/storage/store_env.h"

namespace regiondb {
namespace {

// Stopping flushes nothing: every start replays the WAL, so recovery is the only path there is.
class RegionServer : public Daemon {
 public:
  RegionServer(DaemonOptions options, DataFolder folder, std::unique_ptr<MasterLink> master)
      : options_(std::move(options)),
        folder_(std::move(folder)),
        master_(std::move(master)),
        stores_(options_.settings.storage),
        wal_({folder_.path() + "/wal", options_.settings.wal.segment_size, folder_.wal_salt()}),
        context_{wal_, stores_, [this] { return NowMs(); }},
        replicas_(context_, folder_.path() + "/regions") {}

  ~RegionServer() override {
    rpc_.reset();
    master_->Stop();
  }

  Status Start() {
    Registry& registry = master_->registry();
    RETURN_IF_ERROR(folder_.JoinCluster(registry.cluster_id()));
    ASSIGN_OR_RETURN(const ServerId id,
                     registry.ClaimServerId(folder_.uuid(), ServerId(options_.id)));
    RETURN_IF_ERROR(replicas_.Recover());
    LOG(INFO) << fmt::format("server {} holds {} replicas", id, replicas_.All().size());

    flusher_.emplace(replicas_, options_.settings, folder_.path());
    reconciler_.emplace(id, map_, replicas_, *master_, options_);
    const RegionServiceParts parts{
        id, options_.settings.limits, map_, replicas_, *flusher_, *reconciler_};
    ASSIGN_OR_RETURN(rpc_, RpcServer::Start(options_.Rpc(registry.cluster_id(), folder_.uuid()),
                                            NewRegionService(parts)));
    return master_->Start({id, folder_.uuid(), address()}, map_,
                          [this] { reconciler_->OnMapChanged(); });
  }

  std::string address() const override { return options_.AdvertisedAddress(rpc_->port()); }

 private:
  // If the wall clock steps back, this waits for it, or expired cells would return.
  int64_t NowMs() {
    const int64_t now = WallClockMs();
    int64_t latest = latest_ms_;
    while (latest < now && !latest_ms_.compare_exchange_weak(latest, now)) {
    }
    return std::max(latest, now);
  }

  const DaemonOptions options_;
  DataFolder folder_;
  const std::unique_ptr<MasterLink> master_;
  std::atomic<int64_t> latest_ms_ = 0;
  StoreResources stores_;
  Wal wal_;
  const ReplicaContext context_;
  ReplicaSet replicas_;
  MapCopy map_;
  std::optional<Flusher> flusher_;
  std::optional<Reconciler> reconciler_;
  std::unique_ptr<RpcServer> rpc_;
};

}  // namespace

Result<std::unique_ptr<Daemon>> StartRegionServer(DaemonOptions options) {
  ASSIGN_OR_RETURN(DataFolder folder, DataFolder::Open(options.data_folder));
  ASSIGN_OR_RETURN(std::unique_ptr<MasterLink> master,
                   MasterLink::Join(options.settings.zookeeper));
  auto server =
      std::make_unique<RegionServer>(std::move(options), std::move(folder), std::move(master));
  RETURN_IF_ERROR(server->Start());
  return std::unique_ptr<Daemon>(std::move(server));
}

}  // namespace regiondb
