#include "master/master.h"

#include <glog/logging.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "common/errors.h"
#include "common/process/registry.h"
#include "common/process/worker.h"
#include "master/master_service.h"
#include "master/prober.h"

namespace regiondb {
namespace {

class Master : public Daemon {
 public:
  explicit Master(DaemonOptions options) : options_(std::move(options)) {}

  ~Master() override {
    prober_.Stop();
    worker_.Stop();
    SetTerm(nullptr);
    rpc_.reset();
  }

  Status Start() {
    ASSIGN_OR_RETURN(registry_, Registry::Join(options_.settings.zookeeper, [this] {
                       zookeeper_changed_ = true;
                       worker_.Wake();
                     }));
    ASSIGN_OR_RETURN(
        rpc_, RpcServer::Start(options_.Rpc(registry_->cluster_id(), ""),
                               NewMasterService(options_.settings, [this] { return term(); })));
    // Losing a race for office is no reason not to start. A map that cannot be read is.
    Status first = RunOnce();
    if (first.code() == StatusCode::kIncompatible || first.code() == StatusCode::kCorruption) {
      return first;
    }
    worker_.Start("master", Millis(250),
                  [this, log = FailureLog("the master")]() mutable { log.Note(RunOnce()); });
    prober_.Start("prober", Millis(50),
                  [this, prober = std::make_shared<Prober>(registry_->cluster_id())] {
                    const Result<std::shared_ptr<Term>> current = term();
                    if (current.ok())
                      (*current)->SetRefusing(prober->FindRefusing((*current)->ServersToProbe()));
                  });
    return {};
  }

  std::string address() const override { return options_.AdvertisedAddress(rpc_->port()); }

 private:
  Result<std::shared_ptr<Term>> term() const {
    const std::lock_guard lock(mutex_);
    if (term_ == nullptr || term_->ended()) return Unavailable("this master is not the active one");
    return term_;
  }

  void SetTerm(std::shared_ptr<Term> term) {
    const std::lock_guard lock(mutex_);
    if (term_ != nullptr) term_->End();
    term_ = std::move(term);
  }

  Status RunOnce() {
    if (registry_->session()->expired()) SetTerm(nullptr);
    RETURN_IF_ERROR(registry_->Reconnect());
    const Result<std::shared_ptr<Term>> current = term();
    if (!current.ok()) return SeekOffice();
    if (zookeeper_changed_.exchange(false)) {
      const Result<Members> members = registry_->ReadMembers();
      if (!members.ok()) {
        zookeeper_changed_ = true;
        return members.status();
      }
      (*current)->SetRegistered(*members);
      const auto is_us = [&](const MasterRecord& m) { return m.active && m.address == address(); };
      if (std::ranges::none_of(members->masters, is_us)) SetTerm(nullptr);
    }
    return (*current)->RunUpkeep();
  }

  Status SeekOffice() {
    ASSIGN_OR_RETURN(const MasterRecord self, registry_->RegisterMaster(address(), options_.id));
    ASSIGN_OR_RETURN(const std::optional<int32_t> number, registry_->TakeOffice(self));
    if (!number) return {};
    Catalog catalog(registry_->session(), *number);
    ASSIGN_OR_RETURN(ClusterState state, catalog.Load());
    ASSIGN_OR_RETURN(Members members, registry_->ReadMembers());
    Roster roster(std::move(members), options_.settings.replication.grace, UptimeMs());
    LOG(INFO) << fmt::format("master {} is active in term {}, with {} regions", self.id, *number,
                             state.map.regions().size());
    SetTerm(std::make_shared<Term>(std::move(catalog), std::move(state), std::move(roster),
                                   options_.on_step, [this] { worker_.Wake(); }));
    return {};
  }

  const DaemonOptions options_;
  std::atomic<bool> zookeeper_changed_ = false;
  Worker worker_;  // Before the members that wake it. The destructor stops it first.
  std::optional<Registry> registry_;

  mutable std::mutex mutex_;
  std::shared_ptr<Term> term_;

  std::unique_ptr<RpcServer> rpc_;
  Worker prober_;
};

}  // namespace

Result<std::unique_ptr<Daemon>> StartMaster(DaemonOptions options) {
  auto master = std::make_unique<Master>(std::move(options));
  RETURN_IF_ERROR(master->Start());
  return std::unique_ptr<Daemon>(std::move(master));
}

}  // namespace regiondb
