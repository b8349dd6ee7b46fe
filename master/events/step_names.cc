#include "master/events/step_names.h"

namespace regiondb {

bool IsMergeSwap(const MapChange& step) {
  return step.regions.size() == 3 && !step.regions[0].retired() && step.regions[1].retired() &&
         step.regions[2].retired() && step.regions[0].range.stop == step.regions[2].range.stop &&
         !step.regions[2].in_sync.empty();
}

std::string_view NameOf(const ClusterMap& before, const MapChange& step) {
  if (!step.tables.empty()) return "wrote a table";
  if (step.policy) return "wrote the policy";
  if (step.regions.empty()) return "forgot a region";
  if (IsMergeSwap(step)) return "merge: swapped";
  const RegionRecord& region = step.regions.back();
  const RegionRecord* old = before.FindRegion(region.id);
  if (region.origin) return "fork: began";
  if (old == nullptr) return "wrote regions";
  const RegionRecord* first = before.FindRegion(step.regions.front().id);
  if (first != nullptr && first->origin) return "fork: ended";
  if (region.split && !old->split) return "split: recorded the intent";
  if (old->split && region.retired()) return "split: swapped";
  if (region.attempt() != nullptr && region.merge != old->merge) {
    return region.merge->stage == MergeStage::kBuilding ? "merge: began"
                                                        : "merge: ordered the seals";
  }
  if (region.target.empty()) return old->target.empty() ? "wrote regions" : "move: ended";
  if (region.primary != old->primary) return "move: handed over";
  return region.in_sync != old->in_sync ? "move: added a replica" : "move: began";
}

}  // namespace regiondb
