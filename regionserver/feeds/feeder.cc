#include "regionserver/feeds/feeder.h"

#include <algorithm>
#include <thread>

#include "common/errors.h"
#include "common/feeds.h"
#include "regionserver/feeds/backfill.h"
#include "regionserver/feeds/shipment.h"
#include "regionserver/storage/keys.h"

namespace regiondb {
namespace {

constexpr Millis kIdleInterval{1000};
constexpr Millis kInterval{25};  // Changes gather for this long, and share their syncs.
constexpr Millis kCommitWait{1000};
constexpr int64_t kAllowedLagMs = 5000;
// Writes pause while the last changes are shipped.
constexpr int64_t kAllowedLagBeforeSwitchMs = 250;
constexpr Millis kLongestShipmentBeforeSwitch{750};

int32_t PercentDone(const RegionStore& store, const KeyRange& region, const KeyRange& left) {
  const uint64_t all = store.DiskSize(keys::OfRows(region));
  const uint64_t done = all - std::min(all, store.DiskSize(keys::OfRows(left)));
  // Coarsely, since each change is reported.
  return static_cast<int32_t>(20 * done / (all + 1) * 5);
}

Result<Replica::Receipt> StartDeleting(Replica& replica, std::string deletions) {
  if (deletions.empty()) return Replica::Receipt();
  ASSIGN_OR_RETURN(const Replica::Access access,
                   replica.Enter(Replica::Purpose::kWrite, Deadline::min()));
  return access.Append(std::move(deletions));
}

}  // namespace

void Feeder::Start(const std::string& own_address) {
  courier_.emplace(own_address);
  worker_.Start("feeder", kIdleInterval, [this] { RunOnce(); });
}

Status Feeder::AwaitShipped(const Replica& replica, LogIndex through, Deadline deadline) {
  const auto is_shipped = [&] { return replica.backlog().floor.load() > through; };
  if (!is_shipped()) Wake();
  while (!is_shipped()) {
    if (Clock::now() >= deadline)
      return Busy("region {} has not shipped its latest changes yet", replica.region());
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  return {};
}

std::vector<Feeder::Work> Feeder::FindWork() const {
  return map_.Read([this](const ClusterMap& map) {
    std::vector<Work> all;
    for (const auto& [id, table] : map.tables()) {
      if (table.state != TableState::kLive || !table.schema.snapshot_of.empty()) continue;
      if (!HasOutbox(table.schema) && UnbuiltFeeds(table.schema).empty()) continue;
      Work work{id, {}, table.reshard && table.reshard->stage >= ReshardStage::kFollowing};
      for (const RegionRecord* region : map.RegionsOf(id)) {
        if (region->primary == replicas_.context().self) work.regions.push_back(region->id);
      }
      if (!work.regions.empty()) all.push_back(std::move(work));
    }
    return all;
  });
}

void Feeder::RunOnce() {
  const Clock::time_point began = Clock::now();
  const std::vector<Work> all = FindWork();
  const Millis searching = std::chrono::floor<Millis>(Clock::now() - began);
  std::erase_if(resting_, [&](const auto& entry) { return entry.second <= began; });
  if (all.empty()) filled_by_.clear();
  has_more_ = false;
  Status first;
  for (const Work& work : all) {
    if (resting_.contains(work.table) || worker_.stopping()) continue;
    const Clock::time_point tried = Clock::now();
    const Status status = Feed(work);
    // One whose index is unavailable takes half of the time at most.
    if (!status.ok() && all.size() > 1)
      resting_[work.table] = Clock::now() + (Clock::now() - tried);
    if (first.ok() && status.code() != StatusCode::kBusy && status.code() != StatusCode::kNotFound)
      first = status;
  }
  if (resting_.empty() || !first.ok()) log_.Note(first);
  if (!all.empty())
    worker_.WakeAfter(has_more_ && first.ok() ? Millis(1) : kInterval + 20 * searching);
}

Status Feeder::Feed(const Work& work) {
  std::vector<Led> regions;
  for (const RegionId id : work.regions) {
    std::shared_ptr<Replica> replica = replicas_.Find(id);
    Replica::Facts facts = replica != nullptr ? replica->facts() : Replica::Facts();
    if (facts.report.phase != ReplicaPhase::kServing || facts.state == nullptr) continue;
    replica->backlog().allowed_ms =
        work.wants_to_switch ? kAllowedLagBeforeSwitchMs : kAllowedLagMs;
    regions.push_back({std::move(replica), std::move(facts)});
  }
  const Deadline soon = After(kLongestShipmentBeforeSwitch);
  Status status = Ship(regions);
  const Status shipped = status;
  const bool slow = !shipped.ok() || Clock::now() > soon;
  for (const Led& region : regions) {
    const Backlog& backlog = region.replica->backlog();
    const Schema& schema = region.facts.state->rules.schema;
    FeedReport report = region.facts.report.feeds;
    report.lagging = work.wants_to_switch && (slow || backlog.LagAt(replicas_.context().now_ms()) >
                                                          kAllowedLagBeforeSwitchMs);
    if (schema.truncating && backlog.floor.load() > region.facts.applied)
      report.drained_version = schema.version;
    if (shipped.code() == StatusCode::kInvalidArgument) {
      report.refused_feed = schema.reshard_id;
      report.refusal = shipped.message();
    }
    if (const Status built = shipped.ok() ? Build(region, report) : Status(); status.ok())
      status = built;
    region.replica->SetFeedReport(std::move(report));
  }
  return status;
}

// All the regions' changes travel together, and all their deletions share a sync.
Status Feeder::Ship(const std::vector<Led>& regions) {
  std::vector<Led> due;
  for (const auto& [replica, facts] : regions) {
    if (!HasOutbox(facts.state->rules.schema) || replica->backlog().floor.load() > facts.applied)
      continue;
    // First, so that its writers are slowed even if its turn never comes.
    NoteLag(*replica, facts);
    due.push_back({replica, facts});
  }
  std::vector<std::pair<Replica*, Shipment>> shipments;
  Status status;
  for (const auto& [replica, facts] : due) {
    Result<Shipment> shipment = PackShipment(*replica, facts, *courier_);
    status = shipment.status();
    // The courier may have dropped what it held of the earlier ones.
    if (!status.ok()) break;
    shipments.emplace_back(replica.get(), std::move(*shipment));
  }
  const Status flushed = courier_->Flush();
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(flushed);

  std::vector<Result<Replica::Receipt>> receipts;
  receipts.reserve(shipments.size());
  for (auto& [replica, shipment] : shipments)
    receipts.push_back(StartDeleting(*replica, std::move(shipment.deletions)));
  const Deadline deadline = After(kCommitWait);
  for (size_t i = 0; i < shipments.size(); ++i) {
    const auto& [replica, shipment] = shipments[i];
    if (!receipts[i].ok() || (receipts[i]->index && !replica->Await(*receipts[i], deadline).ok()))
      continue;
    replica->backlog().floor = shipment.floor;
    replica->backlog().oldest_ms = shipment.oldest_ms;
    has_more_ = has_more_ || shipment.oldest_ms != 0;
  }
  return {};
}

// A feed is built once the last step's entry is applied, and what that put in the outbox is
// shipped.
Status Feeder::Build(const Led& region, FeedReport& report) {
  const ReplicaState& state = *region.facts.state;
  const Schema& schema = state.rules.schema;
  const std::vector<uint64_t> unbuilt = UnbuiltFeeds(schema);
  std::erase_if(report.built,
                [&](uint64_t feed) { return std::ranges::count(unbuilt, feed) == 0; });
  report.percent = 0;
  for (const uint64_t feed : unbuilt) {
    if (std::ranges::count(report.built, feed) > 0) continue;
    const std::shared_ptr<RegionStore> store = region.replica->store();
    if (store == nullptr) return {};
    ASSIGN_OR_RETURN(const std::optional<KeyRange> left, ReadUnfilled(*store, state.range, feed));
    report.percent = left ? PercentDone(*store, state.range, *left) : 100;
    if (!left) {
      LogIndex committed;
      region.replica->Step([&](Protocol& protocol) { committed = protocol.log().committed(); });
      if (!committed) return {};
      const LogIndex filled_by =
          filled_by_.try_emplace({state.region, feed}, committed).first->second;
      if (HasOutbox(schema) && region.replica->backlog().floor.load() <= filled_by) continue;
      report.built.push_back(feed);
      filled_by_.erase({state.region, feed});
      continue;
    }
    const Agenda& agenda = replicas_.context().agenda;
    if (agenda.now_ms() < build_again_ms_) return {};
    ASSIGN_OR_RETURN(const uint64_t bytes, BackfillSome(*region.replica, feed, After(kCommitWait)));
    build_again_ms_ = pacer_.Spend(bytes, agenda.now_ms());
    has_more_ = true;
    return {};
  }
  return {};
}

}  // namespace regiondb
