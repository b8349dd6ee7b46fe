#include "master/procedures/procedures.h"

namespace regiondb {

// A restarted primary never leads under an epoch that it has used before.
void ReopenRegions(const ClusterState& state, Plan& plan) {
  for (const auto& [id, region] : state.map.regions()) {
    const ReplicaReport* report = state.CurrentReport(region, region.primary);
    if (report == nullptr || report->phase != ReplicaPhase::kIdle) continue;
    RegionRecord reopened = region;
    reopened.epoch = region.epoch.Next();
    plan.Put(std::move(reopened));
  }
}

// An order to delete stays in the map until the server confirms it.
void ForgetDeletedReplicas(const ClusterState& state, Plan& plan) {
  for (const auto& [id, region] : state.map.regions()) {
    if (region.leaving.empty()) continue;
    RegionRecord rest = region;
    const size_t confirmed = std::erase_if(rest.leaving, [&, &region = region](ServerId server) {
      const ReplicaReport* report = state.CurrentReport(region, server);
      return report != nullptr && report->phase == ReplicaPhase::kDeleted;
    });
    if (rest.retired() && rest.leaving.empty()) {
      plan.steps.push_back({.removed_regions = {id}});
    } else if (confirmed > 0) {
      plan.Put(std::move(rest));
    }
  }
}

}  // namespace regiondb
