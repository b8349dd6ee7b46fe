#include "common/split_policy.h"

#include <algorithm>

#include "common/errors.h"
#include "common/text.h"
#include "common/units.h"
#include "regiondb/bytes.h"

namespace regiondb {

namespace split_policies {
#define POLICY(name) SplitPolicy name();
#include "split_policies.inc"
#undef POLICY
}  // namespace split_policies

namespace {

const std::vector<SplitPolicy>& AllPolicies() {
  static const std::vector<SplitPolicy> policies = {
#define POLICY(name) split_policies::name(),
#include "split_policies.inc"
#undef POLICY
  };
  return policies;
}

}  // namespace

std::vector<std::string> SplitPolicyNames() {
  std::vector<std::string> names;
  for (const SplitPolicy& policy : AllPolicies()) names.emplace_back(policy.name);
  return names;
}

Result<const SplitPolicy*> FindSplitPolicy(std::string_view name) {
  const auto found = std::ranges::find(AllPolicies(), name, &SplitPolicy::name);
  if (found != AllPolicies().end()) return &*found;
  return InvalidArgument("there is no split policy {}; use one of: {}", Quote(name),
                         Join(SplitPolicyNames(), ", "));
}

SplitThreshold ConstantThreshold(const SplitSettings& settings, uint64_t /*regions*/) {
  return {settings.max_region_size, "the max region size"};
}

SplitThreshold IncreasingThreshold(const SplitSettings& settings, uint64_t regions) {
  const uint64_t squared = regions * regions;
  if (squared > settings.max_region_size / settings.flush_size) {
    return ConstantThreshold(settings, regions);
  }
  return {squared * settings.flush_size,
          fmt::format("{0}² × flush size {1}, with {2} on this server", regions,
                      FormatSize(settings.flush_size), Plural(regions, "region"))};
}

SplitVerdict ChooseSplitRow(const SplitPolicy& policy, const SplitSettings& settings,
                            const RegionSurvey& survey) {
  if (survey.rows == 0) return {.reason = "it holds no rows"};
  const std::string& first = survey.samples.front().row;
  if (survey.rows == 1) {
    return {.reason = fmt::format("it holds one row, {}, and a row is never cut", Quote(first))};
  }
  const uint64_t half = survey.bytes / 2;
  std::string_view best;
  uint64_t best_distance = UINT64_MAX;
  std::string_view highest = first;
  for (const RegionSurvey::Sample& sample : survey.samples) {
    const std::string_view boundary = policy.boundary(settings, highest, sample.row);
    // Of the samples that share a boundary, the first says best how much lies below it.
    if (boundary <= highest) continue;
    highest = sample.row;
    const uint64_t distance =
        std::max(sample.bytes_before, half) - std::min(sample.bytes_before, half);
    if (distance < best_distance) {
      best = boundary;
      best_distance = distance;
    }
  }
  if (best.empty()) {
    return {.reason =
                fmt::format("its rows share the prefix {}, which the {} policy keeps together",
                            Quote(policy.boundary(settings, "", first)), policy.name)};
  }
  return {std::string(best), fmt::format("splitting at {}", Quote(best))};
}

}  // namespace regiondb
