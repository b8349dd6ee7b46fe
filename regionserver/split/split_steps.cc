#include "regionserver/split/split_steps.h"

#include <glog/logging.h>

#include "common/errors.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

constexpr Millis kMaxFlushAheadWait{1000};
constexpr Millis kSealWait{10'000};

// While the region still serves, so that little is left to flush once it does not.
Status FlushAhead(Replica& parent) {
  RETURN_IF_ERROR(parent.Rotate());
  if (const auto store = parent.store()) store->AwaitQuiet(After(kMaxFlushAheadWait));
  return {};
}

}  // namespace

Status CarryOutSplit(Replica& parent, const SplitIntent& split, ReplicaSet& replicas,
                     const StepObserver& on_step) {
  if (!parent.retiring()) {
    RETURN_IF_ERROR(FlushAhead(parent));
    on_step("split: flushed ahead");
    RETURN_IF_ERROR(parent.Seal(split));
  }
  RETURN_IF_ERROR(parent.Settle(After(kSealWait)));
  const Replica::Facts facts = parent.facts();
  if (facts.report.phase != ReplicaPhase::kSealed) return Busy("the seal is not applied yet");
  on_step("split: sealed");

  RETURN_IF_ERROR(parent.Flush());
  on_step("split: flushed");
  const std::shared_ptr<RegionStore> store = parent.store();
  if (store == nullptr) return Busy("the region is closing");
  for (const RegionId daughter : {split.lower, split.upper}) {
    if (replicas.Find(daughter) != nullptr) continue;
    RETURN_IF_ERROR(replicas.CreateFrom(*store, daughter, facts.state->seal->position.epoch));
    on_step(daughter == split.lower ? "split: made the lower half" : "split: made the upper half");
  }
  if (!HasDaughters(split, replicas)) return Corruption("a daughter is damaged");
  LOG(INFO) << fmt::format("region {} is ready to split at {} into {} and {}", parent.region(),
                           Quote(split.row), split.lower, split.upper);
  return {};
}

bool HasDaughters(const SplitIntent& split, const ReplicaSet& replicas) {
  const auto sound = [&](RegionId daughter) {
    const std::shared_ptr<Replica> replica = replicas.Find(daughter);
    return replica != nullptr && replica->facts().report.phase != ReplicaPhase::kFailed;
  };
  return sound(split.lower) && sound(split.upper);
}

}  // namespace regiondb
