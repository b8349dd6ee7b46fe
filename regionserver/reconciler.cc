#include "regionserver/reconciler.h"

#include "common/errors.h"
#include "regionserver/split/rebuild.h"
#include "regionserver/split/split_steps.h"

namespace regiondb {
namespace {

constexpr Millis kSettleWait{5000};
// So that dropping a large table does not keep another table's daughters from opening.
constexpr size_t kMaxDeletesPerPass = 128;

// One region's trouble does not stop the work on the others.
void KeepFirst(Status& first, const Status& status) {
  if (first.ok()) first = status;
}

}  // namespace

Status MissingReplica(RegionId region) {
  return Corruption("region {} is missing from its server's data folder", region);
}

Reconciler::Reconciler(ServerId self, const MapCopy& map, ReplicaSet& replicas, MasterLink& master,
                       const DaemonOptions& options)
    : self_(self),
      map_(map),
      replicas_(replicas),
      master_(master),
      options_(options),
      monitor_(replicas, [this] { worker_.Wake(); }),
      trimmer_(replicas, options) {
  worker_.Start("reconciler", Millis(500),
                [this, log = FailureLog("reconciling")]() mutable { log.Note(Reconcile()); });
  splitter_.Start("splitter", Millis(1000),
                  [this, log = FailureLog("splitting")]() mutable { log.Note(CarryOutSplits()); });
}

// The threads wake each other, so these two stop before any member is destroyed.
Reconciler::~Reconciler() {
  splitter_.Stop();
  worker_.Stop();
}

Reconciler::Orders Reconciler::ReadOrders() const {
  return map_.Read([this](const ClusterMap& map) {
    Orders orders;
    for (const auto& [id, region] : map.regions()) {
      const TableRecord* table = region.Names(self_) ? map.FindTable(region.table) : nullptr;
      if (table == nullptr) continue;
      orders.regions.push_back(region);
      orders.tables.try_emplace(table->id, *table);
    }
    return orders;
  });
}

Status Reconciler::Reconcile() {
  // The server has no place in the cluster until the master's map lists it.
  if (!map_.Read([this](const ClusterMap& map) { return map.members().FindServer(self_); })) {
    return {};
  }
  const Orders orders = ReadOrders();
  // Daughters open before their parent closes and sends its waiting requests to them.
  Status status = LeadRegions(orders);
  KeepFirst(status, DeleteRegions(orders));
  splitter_.Wake();
  KeepFirst(status, master_.Report(MakeReports(orders), replicas_.wal().failed()));
  return status;
}

Status Reconciler::LeadRegions(const Orders& orders) {
  Status status;
  std::vector<std::shared_ptr<Replica>> opening;
  for (const RegionRecord& region : orders.regions) {
    if (region.primary != self_) continue;
    const TableRecord& table = orders.tables.at(region.table);
    std::shared_ptr<Replica> replica = replicas_.Find(region.id);
    if (replica == nullptr && table.state == TableState::kBuilding) {
      replica = replicas_.Create(region.id, region.epoch);
    }
    if (replica == nullptr) continue;
    KeepFirst(status, replica->Lead(region, table.schema));
    if (replica->facts().report.phase == ReplicaPhase::kOpening) opening.push_back(replica);
  }
  if (opening.empty()) return status;

  // Waiting only now lets all their entries share a few syncs.
  const Deadline deadline = After(kSettleWait);
  for (const auto& replica : opening) KeepFirst(status, replica->Settle(deadline));
  options_.on_step("opened regions");
  monitor_.Wake();
  trimmer_.Wake();
  return status;
}

Status Reconciler::DeleteRegions(const Orders& orders) {
  std::map<RegionId, Epoch> due;
  for (const RegionRecord& region : orders.regions) {
    if (region.primary == self_ || replicas_.DeletedAt(region.id) >= region.epoch) continue;
    // An order that Delete would refuse must not hold up the others. `check` shows its replica.
    const std::shared_ptr<Replica> replica = replicas_.Find(region.id);
    if (replica == nullptr || region.epoch > replica->facts().report.epoch)
      due[region.id] = region.epoch;
    if (due.size() == kMaxDeletesPerPass) break;
  }
  if (due.empty()) return {};
  RETURN_IF_ERROR(replicas_.Delete(due));
  options_.on_step("deleted a region");
  if (due.size() == kMaxDeletesPerPass) worker_.Wake();
  return {};
}

Status Reconciler::CarryOutSplits() {
  Status status;
  for (const RegionRecord& region : ReadOrders().regions) {
    if (region.primary != self_ || !region.split || splitter_.stopping()) continue;
    const std::shared_ptr<Replica> parent = replicas_.Find(region.id);
    if (parent == nullptr || HasDaughters(*region.split, replicas_)) continue;
    if (parent->facts().report.phase == ReplicaPhase::kIdle) continue;
    const Status split = CarryOutSplit(*parent, *region.split, replicas_, options_.on_step);
    KeepFirst(status, split.WithContext(fmt::format("region {}", region.id)));
    if (split.ok()) worker_.Wake();
  }
  return status;
}

Reports Reconciler::MakeReports(const Orders& orders) const {
  Reports reports;
  for (const RegionRecord& region : orders.regions) {
    ReplicaReport& report = reports[region.id];
    const Epoch deleted_at = replicas_.DeletedAt(region.id);
    if (const std::shared_ptr<Replica> replica = replicas_.Find(region.id)) {
      report = replica->facts().report;
    } else if (deleted_at >= region.epoch) {
      report = {region.id, deleted_at, ReplicaPhase::kDeleted};
    } else {
      report = {.region = region.id,
                .phase = ReplicaPhase::kFailed,
                .failure = MissingReplica(region.id).message()};
    }
    if (report.phase == ReplicaPhase::kServing && !region.split) {
      report.proposed_split = monitor_.Proposal(region.id, report.schema_version);
    }
    if (report.phase == ReplicaPhase::kSealed && region.split &&
        HasDaughters(*region.split, replicas_)) {
      report.phase = ReplicaPhase::kSplitReady;
    }
  }
  return reports;
}

std::vector<ReplicaDetail> Reconciler::Inspect(TableId table, bool find_middles) {
  const std::map<TableId, uint64_t> regions_led = monitor_.CountRegionsLed();
  std::vector<ReplicaDetail> details;
  for (const auto& replica : replicas_.All()) {
    const Replica::Facts facts = replica->facts();
    // A damaged replica may not know its table.
    if (table && facts.state && facts.state->table != table) continue;
    ReplicaDetail& detail = details.emplace_back(ReplicaDetail{facts.report});
    if (facts.state) {
      detail.table = facts.state->table;
      detail.range = facts.state->range;
    }
    const Result<bool> untrimmed = HasForeignRows(*replica);
    detail.untrimmed = untrimmed.ok() && *untrimmed;
    monitor_.Explain(*replica, regions_led, find_middles, detail);
  }
  return details;
}

}  // namespace regiondb
