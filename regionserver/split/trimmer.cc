#include "regionserver/split/trimmer.h"

#include <glog/logging.h>

#include "common/errors.h"
#include "regionserver/split/rebuild.h"

namespace regiondb {
namespace {

constexpr Millis kRestAfterFailure{30'000};

}  // namespace

Trimmer::Trimmer(ReplicaSet& replicas, DiskShelf& shelf, StepObserver on_step)
    : replicas_(replicas), shelf_(shelf), on_step_(std::move(on_step)) {
  worker_.Start("trimmer", Millis(1000), [this] { RunOnce(); });
}

Status Trimmer::Trim(const std::shared_ptr<Replica>& replica) {
  ASSIGN_OR_RETURN(const bool needed, HasForeignRows(*replica));
  if (!needed) return {};
  at_work_on_ = replica->region();
  RETURN_IF_ERROR(RebuildReplica(
      replica, shelf_, [this] { return worker_.stopping(); }, on_step_));
  LOG(INFO) << fmt::format("region {} is trimmed", replica->region());
  return {};
}

void Trimmer::RunOnce() {
  std::erase_if(next_try_, [this](const auto& entry) { return !replicas_.Find(entry.first); });
  for (const auto& replica : replicas_.All()) {
    Deadline& next_try = next_try_[replica->region()];
    if (worker_.stopping() || Clock::now() < next_try || replica->retiring()) continue;
    const ReplicaPhase phase = replica->facts().report.phase;
    if (phase != ReplicaPhase::kServing && phase != ReplicaPhase::kFollowing) continue;
    const Status trimmed = Trim(replica);
    at_work_on_ = RegionId();
    if (trimmed.code() == StatusCode::kBusy) continue;
    next_try = trimmed.ok() ? Deadline::max() : After(kRestAfterFailure);
    LOG_IF(WARNING, !trimmed.ok() && !replica->retiring())
        << fmt::format("cannot trim region {}: {}", replica->region(), trimmed.message());
  }
}

}  // namespace regiondb
