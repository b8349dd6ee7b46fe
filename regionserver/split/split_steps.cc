#include "regionserver/split/split_steps.h"

#include <glog/logging.h>

#include "common/errors.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

constexpr Millis kMaxFlushAheadWait{1000};

}  // namespace

Status SplitSteps::Advance(const Orders& orders) {
  std::erase_if(flushed_ahead_, [this](RegionId region) { return !replicas_.Find(region); });
  Status first;
  // Regions that are sealed already have requests waiting.
  for (const bool sealed : {true, false}) {
    for (const RegionRecord& region : orders.regions) {
      if (!region.split || Has(region.leaving, replicas_.context().self)) continue;
      const std::shared_ptr<Replica> parent = replicas_.Find(region.id);
      if (parent == nullptr || parent->retiring() != sealed) continue;
      const Status status = Advance(*parent, region);
      if (first.ok()) first = status.WithContext(fmt::format("region {}", region.id));
    }
  }
  return first;
}

Status SplitSteps::Advance(Replica& parent, const RegionRecord& region) {
  const SplitIntent& split = *region.split;
  const Replica::Facts facts = parent.facts();
  if (facts.report.phase == ReplicaPhase::kFailed || facts.state == nullptr) return {};
  if (facts.state->seal) {
    // Only a forced record shows that the swap is still to come, and the daughters hold nothing
    // new.
    if (region.forced && region.primary == replicas_.context().self) {
      for (const RegionId id : {split.lower, split.upper})
        RETURN_IF_ERROR(replicas_.DiscardFailed(id));
    }
    Status made = MakeDaughters(parent, split);
    parent.SetSplitFailed(!made.ok());
    return made;
  }
  // While the region still serves, so that little is left to flush once it does not.
  if (flushed_ahead_.insert(parent.region()).second) {
    RETURN_IF_ERROR(parent.Rotate());
    const auto store = facts.report.phase == ReplicaPhase::kServing ? parent.store() : nullptr;
    if (store != nullptr) store->AwaitQuiet(After(kMaxFlushAheadWait));
    on_step_("split: flushed ahead");
  }
  return facts.report.phase == ReplicaPhase::kServing ? parent.Seal(split) : Status();
}

Status SplitSteps::MakeDaughters(Replica& parent, const SplitIntent& split) {
  // Any order to delete the daughters that is newer than the parent will cover this incarnation.
  const Epoch incarnation = std::max(parent.facts().report.epoch, parent.name().incarnation);
  std::vector<ReplicaName> missing{{split.lower, incarnation}, {split.upper, incarnation}};
  std::erase_if(missing, [this](ReplicaName name) { return !replicas_.IsVacant(name); });
  if (missing.empty()) return {};
  on_step_("split: sealed");

  RETURN_IF_ERROR(parent.Flush());
  on_step_("split: flushed");
  const std::shared_ptr<RegionStore> store = parent.store();
  if (store == nullptr) return {};
  for (const ReplicaName name : missing) {
    RETURN_IF_ERROR(replicas_.context().shelf.DraftFrom(*store, name));
    RETURN_IF_ERROR(replicas_.Install(name, /*may_have_granted=*/false));
    if (const std::shared_ptr<Replica> daughter = replicas_.Find(name.region)) {
      daughter->traffic().Inherit(parent.traffic(), daughter->facts().state->range);
    }
    on_step_(name.region == split.lower ? "split: made the lower half"
                                        : "split: made the upper half");
  }
  LOG(INFO) << fmt::format("region {} is ready to split at {} into {} and {}", parent.region(),
                           Quote(split.row), split.lower, split.upper);
  return {};
}

}  // namespace regiondb
