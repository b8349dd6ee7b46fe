#include "master/journal.h"

#include <glog/logging.h>

#include <array>

#include "common/hashing.h"

namespace regiondb {
namespace {

bool IsMergeSwap(const MapChange& step) {
  return step.regions.size() == 3 && !step.regions[0].retired() && step.regions[1].retired() &&
         step.regions[2].retired() && step.regions[0].range.stop == step.regions[2].range.stop &&
         !step.regions[2].in_sync.empty();
}

void LogRegion(const Schema& schema, const RegionRecord& old, const RegionRecord& region) {
  if (!region.retired() && (old.primary != region.primary || old.in_sync != region.in_sync)) {
    LOG(INFO) << fmt::format("region {}, epoch {}: server {} leads, with {} in sync", region.id,
                             region.epoch, region.primary, NameServers(region.in_sync));
  }
  if (old.split.has_value() != region.split.has_value()) {
    const SplitIntent& split = region.split ? *region.split : *old.split;
    LOG(INFO) << fmt::format("region {} {} at {} into {} and {}{}", region.id,
                             region.split ? "will split" : "has split",
                             ShowStoredKey(schema.hashing, split.row), split.lower, split.upper,
                             split.for_load ? ", for its load" : "");
  }
  const MergeIntent* was = old.attempt();
  const MergeIntent* is = region.attempt();
  if (region.retired() || (was == nullptr) == (is == nullptr)) return;
  const MergeIntent& merge = is != nullptr ? *is : *was;
  LOG_IF(INFO, region.id == merge.lower)
      << fmt::format("regions {} and {} will {}merge into {}", merge.lower, merge.upper,
                     is != nullptr ? "" : "not ", merge.merged);
}

void LogPolicy(const Policy& old, const Policy& policy) {
  LOG_IF(INFO, old.balancing != policy.balancing)
      << (policy.balancing ? "balancing begins" : "balancing ends");
  constexpr std::array kDuties = {"in service", "draining", "being decommissioned",
                                  "decommissioned"};
  for (const auto& [server, role] : policy.roles) {
    LOG_IF(INFO, role != old.RoleOf(server))
        << fmt::format("server {} is {}, with the label '{}'", server,
                       kDuties.at(static_cast<size_t>(role.duty)), role.label);
  }
}

}  // namespace

void LogMembers(const Members& before, const Members& after) {
  for (const ServerRecord& server : after.servers) {
    if (before.IsLive(server.id) == server.live && before.TroubleOf(server.id) == server.trouble)
      continue;
    LOG(INFO) << fmt::format("server {} is {}{}{}", server.id, server.live ? "live" : "down",
                             server.trouble.empty() ? "" : ", but ", server.trouble);
  }
}

void LogStep(const ClusterMap& before, const MapChange& step) {
  for (const TableRecord& table : step.tables) {
    const TableRecord* old = before.FindTable(table.id);
    if (old != nullptr && old->state == table.state && old->schema == table.schema) continue;
    constexpr std::array kStates = {"being built", "live", "dropped"};
    LOG(INFO) << fmt::format("table '{}' (id {}, schema {}) is {}", table.schema.name, table.id,
                             table.schema.version, kStates.at(static_cast<size_t>(table.state)));
  }
  for (const RegionRecord& region : step.regions) {
    const RegionRecord* old = before.FindRegion(region.id);
    const TableRecord* table = before.FindTable(region.table);
    if (old == nullptr || table == nullptr || table->state == TableState::kDropped) continue;
    LogRegion(table->schema, *old, region);
  }
  LOG_IF(INFO, IsMergeSwap(step)) << fmt::format("regions {} and {} have merged into {}",
                                                 step.regions[1].id, step.regions[2].id,
                                                 step.regions[0].id);
  if (step.policy) LogPolicy(before.policy(), *step.policy);
}

std::string_view NameOf(const ClusterMap& before, const MapChange& step) {
  if (!step.tables.empty()) return "wrote a table";
  if (step.policy) return "wrote the policy";
  if (step.regions.empty()) return "forgot a region";
  if (IsMergeSwap(step)) return "merge: swapped";
  const RegionRecord& region = step.regions.back();
  const RegionRecord* old = before.FindRegion(region.id);
  if (old == nullptr) return "wrote regions";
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
