#pragma once

#include "common/process/settings.h"
#include "common/schema_rules.h"
#include "master/procedures/procedures.h"
#include "tests/support/testing.h"

namespace regiondb {

// A master with three servers, which report only when a test says so.
class Procedures : public ::testing::Test {
 protected:
  using Procedure = std::function<Status(const ClusterState&, Plan&)>;

  Procedures() { SetLive({true, true, true}); }

  void SetLive(const std::vector<bool>& live) {
    Members members;
    for (size_t i = 0; i < live.size(); ++i) {
      const ServerId id(i + 1);
      members.servers.push_back(
          {id, "", fmt::format("host:{}", i), live[i], i < racks_.size() ? racks_[i] : ""});
      state_.reports.try_emplace(id);
      if (!live[i]) state_.reports.erase(id);
    }
    state_.map.Apply({.members = members});
  }

  // Commits only the first `steps` of a plan, as when the master dies.
  Status Run(const Procedure& procedure, size_t steps = SIZE_MAX) {
    while (true) {
      Plan plan(state_);
      Status status = procedure(state_, plan);
      if (plan.steps.empty()) return status;
      state_.ids = plan.ids;
      for (const MapChange& step : plan.steps) {
        if (steps-- == 0) return Unavailable("the master died");
        state_.map.Apply(step);
      }
    }
  }

  void Upkeep() {
    for (const auto upkeep : kUpkeep) {
      ASSERT_OK(Run([&](const ClusterState& state, Plan& plan) {
        upkeep(state, plan);
        return Status();
      }));
    }
  }

  // Every live server does what the map says and reports it, until nothing is left to do.
  void Settle() {
    for (int round = 0; round < 8; ++round) {
      for (const auto& [id, region] : state_.map.regions()) {
        const TableRecord* table = state_.map.FindTable(region.table);
        if (table == nullptr) continue;
        ReplicaReport report{id, region.epoch, ReplicaPhase::kFollowing, table->schema.version};
        report.split_ready = region.split.has_value();
        for (const ServerId server : region.in_sync) Report(server, report);
        report.phase = region.split ? ReplicaPhase::kSealed : ReplicaPhase::kServing;
        for (const ServerId server : region.joining) {
          if (state_.map.members().IsUsable(server)) report.caught_up.push_back(server);
        }
        Report(region.primary, report);
        for (const ServerId server : region.leaving) {
          Report(server, {id, region.epoch, ReplicaPhase::kDeleted});
        }
      }
      Upkeep();
    }
  }

  void Report(ServerId server, const ReplicaReport& report) {
    if (state_.map.members().IsLive(server)) state_.reports[server][report.region] = report;
  }

  Status Create(uint64_t request, const std::string& name,
                const std::vector<std::string>& keys = {}, size_t steps = SIZE_MAX) {
    const Schema schema = *ApplyChange(
        {.name = name, .split = Settings().table, .replicas = replicas_}, AsChange({}));
    return Run(
        [&](const auto& state, Plan& plan) {
          return CreateTable(state, {request, name}, schema, keys, plan);
        },
        steps);
  }

  void CreateAndSettle(const std::string& name, const std::vector<std::string>& keys = {}) {
    const uint64_t request = RandomId();
    EXPECT_ERROR(Create(request, name, keys), kOutcomeUnknown, "waits for region");
    Settle();
    ASSERT_OK(Create(request, name, keys));
  }

  std::vector<const RegionRecord*> Regions(const std::string& name) const {
    return state_.map.RegionsOf(state_.map.FindLiveTable(name)->id);
  }

  ClusterState state_;
  int32_t replicas_ = 1;            // Of the next table.
  std::vector<std::string> racks_;  // For the next SetLive.
};

}  // namespace regiondb
