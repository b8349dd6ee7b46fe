#include "master/term.h"

#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/errors.h"
#include "master/procedures/procedures.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

constexpr Millis kMaxCopyWait{500};      // A server that has just died still counts as live.
constexpr size_t kRecentChanges = 4096;  // A server that is further behind gets the whole map.

Status TermEnded() { return Unavailable("this master is no longer active"); }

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
    constexpr std::array kStates = {"being built", "live", "dropped"};
    LOG(INFO) << fmt::format("table '{}' (id {}, schema {}) is {}", table.schema.name, table.id,
                             table.schema.version, kStates.at(static_cast<size_t>(table.state)));
  }
  for (const RegionRecord& region : step.regions) {
    const RegionRecord* old = before.FindRegion(region.id);
    if (old != nullptr && !region.retired() &&
        (old->primary != region.primary || old->in_sync != region.in_sync)) {
      LOG(INFO) << fmt::format("region {}, epoch {}: server {} leads, with {} in sync", region.id,
                               region.epoch, region.primary, NameServers(region.in_sync));
    }
    if (old == nullptr || old->split.has_value() == region.split.has_value()) continue;
    if (before.FindTable(region.table)->state != TableState::kLive) continue;
    const SplitIntent& split = region.split ? *region.split : *old->split;
    LOG(INFO) << fmt::format("region {} {} at {} into {} and {}", region.id,
                             region.split ? "will split" : "has split", Quote(split.row),
                             split.lower, split.upper);
  }
}

// Names a plan's most notable step, for observers.
std::string_view NameOf(const Plan& plan) {
  const MapChange& step = plan.steps.back();
  if (!step.tables.empty()) return "wrote a table";
  if (step.regions.size() == 1 && step.regions[0].split) return "split: recorded the intent";
  if (step.regions.size() == 3 && !step.regions[0].retired()) return "split: swapped";
  return step.removed_regions.empty() ? "wrote regions" : "forgot a region";
}

}  // namespace

Term::Term(Catalog catalog, ClusterState state, Roster roster, StepObserver on_step,
           std::function<void()> wake)
    : number_(catalog.term()),
      on_step_(std::move(on_step)),
      wake_(std::move(wake)),
      catalog_(std::move(catalog)),
      state_(std::move(state)),
      roster_(std::move(roster)) {
  RefreshMembers();
}

Term::Decision Term::Decide(const Procedure& procedure) {
  const std::lock_guard deciding(decide_mutex_);
  std::unique_lock lock(mutex_);
  if (ended_) return {TermEnded()};
  Plan plan(state_);
  const Status status = procedure(state_, plan);
  if (plan.steps.empty()) return {status, false, changes_};
  lock.unlock();

  if (const Status written = catalog_.Commit(plan); !written.ok()) {
    LOG(WARNING) << "leaving office: " << written.message();
    End();
    return {Unavailable("the master cannot write the map: {}", written.message())};
  }
  on_step_(NameOf(plan));
  lock.lock();
  state_.ids = plan.ids;
  for (const MapChange& step : plan.steps) {
    LogStep(state_.map, step);
    Publish(step);
  }
  return {status, true, changes_};
}

Status Term::Run(const Procedure& procedure, Deadline deadline) {
  while (true) {
    const Decision decision = Decide(procedure);
    if (decision.committed) continue;
    const StatusCode code = decision.status.code();
    if (code == StatusCode::kOk) AwaitCopies(After(kMaxCopyWait));
    if (code != StatusCode::kBusy && code != StatusCode::kOutcomeUnknown) return decision.status;
    std::unique_lock lock(mutex_);
    const auto changed = [&] { return changes_ != decision.changes_seen; };
    if (Clock::now() >= deadline || !changed_.wait_until(lock, deadline, changed)) {
      return decision.status;
    }
  }
}

// So that clients find what an admin call made, even if the master dies as soon as it has answered.
void Term::AwaitCopies(Deadline deadline) {
  std::unique_lock lock(mutex_);
  const auto has_copied = [this, version = map_version_](const ServerRecord& server) {
    return !server.live || copy_versions_[server.id] >= version;
  };
  copied_.wait_until(lock, deadline,
                     [&] { return std::ranges::all_of(state_.map.members().servers, has_copied); });
}

Status Term::RunUpkeep() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(changes_kept_up_, changes_) == changes_) return {};
  }
  for (const auto upkeep : kUpkeep) {
    RETURN_IF_ERROR(Decide([&](const ClusterState& state, Plan& plan) {
                      upkeep(state, plan);
                      return Status();
                    }).status);
  }
  return {};
}

void Term::SetRegistered(Members registered) {
  const std::lock_guard lock(mutex_);
  roster_.SetRegistered(std::move(registered));
  RefreshMembers();
}

void Term::SetRefusing(const std::set<ServerId>& servers) {
  const std::lock_guard lock(mutex_);
  roster_.SetRefusing(servers);
  RefreshMembers();
}

std::vector<ServerRecord> Term::ServersToProbe() const {
  const std::lock_guard lock(mutex_);
  return roster_.HeardLately(UptimeMs());
}

void Term::RefreshMembers() {
  Roster::Verdict verdict = roster_.Judge(UptimeMs(), state_);
  if (verdict.health_changed) NoteChange();
  if (verdict.members == state_.map.members()) return;
  LogMembers(state_.map.members(), verdict.members);
  Publish({.members = std::move(verdict.members)});
}

void Term::Publish(const MapChange& change) {
  state_.map.Apply(change);
  ++map_version_;
  recent_.push_back(change);
  if (recent_.size() > kRecentChanges) recent_.pop_front();
  NoteChange();
}

void Term::NoteChange() {
  ++changes_;
  changed_.notify_all();
  wake_();
}

Status Term::TakeReport(const ServerReport& report) {
  const std::lock_guard lock(mutex_);
  if (ended_) return TermEnded();
  RETURN_IF_ERROR(roster_.TakeReport(report, state_));
  if (report.base == 0 || !report.replicas.empty()) NoteChange();
  return {};
}

Result<Term::Update> Term::Watch(ServerId server, Version known, Deadline deadline) {
  std::unique_lock lock(mutex_);
  roster_.Heard(server, UptimeMs());
  if (!state_.map.members().IsLive(server)) RefreshMembers();
  const bool this_term = known.term == number_;
  copy_versions_[server] = this_term ? known.number : 0;
  copied_.notify_all();
  changed_.wait_until(lock, deadline,
                      [&] { return ended_ || !this_term || known.number != map_version_; });
  if (ended_) return TermEnded();

  const Version now{number_, map_version_};
  const int64_t behind = map_version_ - known.number;
  if (!this_term || behind < 0 || behind > std::ssize(recent_)) {
    return Update{now, true, {state_.map.Snapshot()}};
  }
  return Update{now, false, {recent_.end() - behind, recent_.end()}};
}

void Term::End() {
  const std::lock_guard lock(mutex_);
  ended_ = true;
  NoteChange();
}

bool Term::ended() const {
  const std::lock_guard lock(mutex_);
  return ended_;
}

}  // namespace regiondb
