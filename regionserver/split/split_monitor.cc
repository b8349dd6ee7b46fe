#include "regionserver/split/split_monitor.h"

#include "common/errors.h"
#include "common/schema_rules.h"
#include "common/units.h"
#include "regiondb/bytes.h"
#include "regionserver/split/survey.h"
#include "regionserver/storage/keys.h"

namespace regiondb {
namespace {

// A region that is past its threshold and does not split is surveyed again only after a rest this
// many times as long as the survey took, or once a quarter as much has been written as it holds.
constexpr int kRestPerSurvey = 20;

uint64_t RegionsLed(const std::map<TableId, uint64_t>& counts, TableId table) {
  const auto found = counts.find(table);
  return found == counts.end() ? 1 : found->second;
}

}  // namespace

SplitMonitor::SplitMonitor(ReplicaSet& replicas, const MapCopy& map,
                           std::function<void()> on_proposal)
    : replicas_(replicas), map_(map), on_proposal_(std::move(on_proposal)) {
  worker_.Start("split-monitor", Millis(100), [this] { RunOnce(); });
}

std::map<TableId, uint64_t> SplitMonitor::CountRegionsLed() const {
  std::map<TableId, uint64_t> counts;
  // From the map, so that regions count before they have opened.
  map_.Read([&](const ClusterMap& map) {
    for (const auto& [id, region] : map.regions()) {
      if (region.primary == replicas_.context().self) ++counts[region.table];
    }
  });
  return counts;
}

void SplitMonitor::RunOnce() {
  const std::map<TableId, uint64_t> counts = CountRegionsLed();
  for (const auto& replica : replicas_.All()) {
    const Replica::Facts facts = replica->facts();
    if (facts.report.phase != ReplicaPhase::kServing || worker_.stopping()) continue;
    const Inputs inputs{facts.row_bytes_written, facts.report.schema_version,
                        RegionsLed(counts, facts.state->table)};
    std::unique_lock lock(mutex_);
    const Notes& known = notes_[replica->region()];
    if (known.inputs == inputs && !known.assessment.provisional) continue;
    lock.unlock();
    const Result<Assessment> assessment = Assess(*replica, facts, inputs.regions_led);

    lock.lock();
    Notes& notes = notes_[replica->region()];
    notes.inputs = inputs;
    notes.assessment = assessment.ok() ? *assessment : Assessment();
    const bool proposes = !notes.assessment.verdict.row.empty();
    lock.unlock();
    if (proposes) on_proposal_();
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(notes_, [this](const auto& entry) { return !replicas_.Find(entry.first); });
}

std::string SplitMonitor::Proposal(RegionId region, uint64_t schema_version) const {
  const std::lock_guard lock(mutex_);
  const auto found = notes_.find(region);
  if (found == notes_.end() || found->second.inputs.schema_version != schema_version) return "";
  return found->second.assessment.verdict.row;
}

std::shared_ptr<const SplitMonitor::Measurement> SplitMonitor::LastMeasurement(
    RegionId region) const {
  const std::lock_guard lock(mutex_);
  const auto found = notes_.find(region);
  return found == notes_.end() ? nullptr : found->second.measurement;
}

Result<std::shared_ptr<const SplitMonitor::Measurement>> SplitMonitor::Measure(
    const Replica& replica, const Replica::Facts& facts) {
  const std::shared_ptr<RegionStore> store = replica.store();
  if (store == nullptr) return Busy("it is closing");
  const Clock::time_point began = Clock::now();
  const auto cancelled = [&] { return replica.retiring() || worker_.stopping(); };
  ASSIGN_OR_RETURN(RegionSurvey survey, SurveyRows(*store, facts.state->range, cancelled));
  const Clock::time_point ended = Clock::now();
  const auto measurement = std::make_shared<const Measurement>(Measurement{
      std::move(survey), facts.row_bytes_written, ended + kRestPerSurvey * (ended - began)});
  const std::lock_guard lock(mutex_);
  return notes_[replica.region()].measurement = measurement;
}

Result<SplitMonitor::Assessment> SplitMonitor::Assess(const Replica& replica,
                                                      const Replica::Facts& facts,
                                                      uint64_t regions_led) {
  const std::shared_ptr<RegionStore> store = replica.store();
  if (store == nullptr) return Busy("it is closing");
  const Schema& schema = facts.state->rules.schema;
  ASSIGN_OR_RETURN(const SplitPolicy* policy, FindSplitPolicy(schema.split.policy));
  const SplitThreshold threshold = policy->threshold(schema.split, regions_led);

  // Two upper bounds on the size. A survey is made only when both are past the threshold.
  const bool flushed = store->AwaitQuiet(Clock::now());
  Assessment out{facts.unflushed_row_bytes + (flushed ? 0 : facts.flushing_row_bytes) +
                 store->DiskSize(keys::OfRows(facts.state->range))};
  std::shared_ptr<const Measurement> known = LastMeasurement(replica.region());
  const uint64_t since =
      known ? facts.row_bytes_written - std::min(known->written, facts.row_bytes_written) : 0;
  if (known) out.bytes = std::min(out.bytes, known->survey.bytes + since);
  if (const Status enabled = CheckEnabled(schema); !enabled.ok() || !threshold.bytes) {
    out.verdict.reason = enabled.ok() ? threshold.reason : enabled.message();
    return out;
  }
  if (out.bytes > *threshold.bytes) {
    const bool due =
        !known ||
        (since > 0 && (Clock::now() >= known->repeat_after || since > known->survey.bytes / 4));
    out.provisional = !due && since > 0;
    if (due) {
      ASSIGN_OR_RETURN(known, Measure(replica, facts));
    }
    out.bytes = known->survey.bytes;
  }

  const bool past = out.bytes > *threshold.bytes;
  const std::string comparison =
      fmt::format("{} is {} the threshold of {} ({})", FormatSize(out.bytes),
                  past ? "past" : "within", FormatSize(*threshold.bytes), threshold.reason);
  if (past) out.verdict = ChooseSplitRow(*policy, schema.split, known->survey);
  const std::string_view link = !past ? "" : out.verdict.row.empty() ? ", but " : ": ";
  out.verdict.reason = fmt::format("{}{}{}", comparison, link, out.verdict.reason);
  return out;
}

Result<SplitVerdict> SplitMonitor::FindMiddle(const Replica& replica, const Replica::Facts& facts) {
  const SplitSettings& settings = facts.state->rules.schema.split;
  ASSIGN_OR_RETURN(const SplitPolicy* policy, FindSplitPolicy(settings.policy));
  ASSIGN_OR_RETURN(const auto measurement, Measure(replica, facts));
  return ChooseSplitRow(*policy, settings, measurement->survey);
}

void SplitMonitor::Explain(const Replica& replica, const std::map<TableId, uint64_t>& regions_led,
                           bool find_middle, ReplicaDetail& detail) {
  const Replica::Facts facts = replica.facts();
  if (facts.report.phase == ReplicaPhase::kFailed || !facts.state) {
    detail.verdict = facts.report.failure;
    return;
  }
  const Result<Assessment> assessment =
      Assess(replica, facts, RegionsLed(regions_led, facts.state->table));
  detail.bytes = assessment.ok() ? assessment->bytes : 0;
  detail.verdict = assessment.ok() ? assessment->verdict.reason : assessment.status().message();
  if (facts.state->seal) {
    detail.verdict = fmt::format("splitting at {}", Quote(facts.state->seal->split.row));
  } else if (find_middle) {
    const Result<SplitVerdict> middle = FindMiddle(replica, facts);
    detail.split_row = middle.ok() ? middle->row : "";
    detail.verdict = middle.ok() ? middle->reason : middle.status().message();
  }
}

}  // namespace regiondb
