#include "regionserver/split/trimmer.h"

#include <glog/logging.h>

#include "common/errors.h"
#include "regionserver/split/rebuild.h"

namespace regiondb {
namespace {

constexpr Millis kRestAfterFailure{30'000};

Status Trim(Replica& replica, const DaemonOptions& options, const Worker& worker) {
  ASSIGN_OR_RETURN(const bool needed, HasForeignRows(replica));
  if (!needed) return {};
  const auto cancelled = [&] { return worker.stopping(); };
  RETURN_IF_ERROR(RebuildReplica(replica, options.settings.storage, cancelled, options.on_step));
  LOG(INFO) << fmt::format("region {} is trimmed", replica.region());
  return {};
}

}  // namespace

Trimmer::Trimmer(ReplicaSet& replicas, const DaemonOptions& options)
    : replicas_(replicas), options_(options) {
  worker_.Start("trimmer", Millis(1000), [this] { RunOnce(); });
}

void Trimmer::RunOnce() {
  std::erase_if(next_try_, [this](const auto& entry) { return !replicas_.Find(entry.first); });
  for (const auto& replica : replicas_.All()) {
    Deadline& next_try = next_try_[replica->region()];
    if (worker_.stopping() || Clock::now() < next_try) continue;
    if (replica->facts().report.phase != ReplicaPhase::kServing) continue;
    const Status trimmed = Trim(*replica, options_, worker_);
    next_try = trimmed.ok() ? Deadline::max() : After(kRestAfterFailure);
    LOG_IF(WARNING, !trimmed.ok() && !replica->retiring() && !worker_.stopping())
        << fmt::format("cannot trim region {}: {}", replica->region(), trimmed.message());
  }
}

}  // namespace regiondb
