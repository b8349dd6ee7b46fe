#include "regionserver/load/hot_rows.h"

#include <algorithm>

#include "regionserver/load/traffic_pattern.h"

namespace regiondb {

std::vector<ServerUsage::HotRow> HottestRows(const ReplicaSet& replicas,
                                             std::vector<ServerUsage::Region> regions) {
  constexpr size_t kMost = 5;  // Of regions, and of rows.
  constexpr size_t kMaxKeySize = 256;
  std::erase_if(regions,
                [](const ServerUsage::Region& region) { return region.load.value_or(0) == 0; });
  std::ranges::sort(regions, std::greater(),
                    [](const ServerUsage::Region& region) { return *region.load; });
  regions.resize(std::min(regions.size(), kMost));
  std::vector<ServerUsage::HotRow> rows;
  for (const ServerUsage::Region& region : regions) {
    const std::shared_ptr<Replica> replica = replicas.Find(region.id);
    const std::shared_ptr<const ReplicaState> state =
        replica != nullptr ? replica->facts().state : nullptr;
    if (state == nullptr) continue;
    TrafficDetail traffic = DescribeTraffic(replica->traffic(), state->rules.schema,
                                            replicas.context().agenda.now_ms());
    for (const auto& [row, per_second] : traffic.hot_rows) {
      rows.push_back(
          {region.id, row.substr(0, kMaxKeySize), per_second, std::exchange(traffic.advice, {})});
    }
  }
  std::ranges::stable_sort(rows, std::greater(), &ServerUsage::HotRow::per_second);
  rows.resize(std::min(rows.size(), kMost));
  return rows;
}

}  // namespace regiondb
