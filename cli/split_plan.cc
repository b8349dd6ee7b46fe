#include "cli/split_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/files/key_file.h"
#include "cli/output.h"
#include "common/hashing.h"
#include "common/schema_rules.h"

namespace regiondb::cli {
namespace {

Result<SplitKeys> KeysByAlgorithm(const std::string& algorithm, uint64_t regions,
                                  const std::optional<std::string>& start,
                                  const std::optional<std::string>& end) {
  if (algorithm == "hex") {
    return start ? HexSplitKeys(regions, *start, *end) : HexSplitKeys(regions);
  }
  if (algorithm == "decimal") {
    return start ? DecimalSplitKeys(regions, *start, *end) : DecimalSplitKeys(regions);
  }
  if (algorithm == "uniform") {
    return start ? UniformSplitKeys(regions, *start, *end) : UniformSplitKeys(regions);
  }
  return InvalidArgument("--algorithm: {} is not hex, decimal or uniform", Quote(algorithm));
}

Result<SplitKeys> KeysForRegions(const Invocation& invocation, uint64_t regions,
                                 const std::vector<std::string>& sample) {
  ASSIGN_OR_RETURN(const auto start, invocation.Bytes("start"));
  ASSIGN_OR_RETURN(const auto end, invocation.Bytes("end"));
  ASSIGN_OR_RETURN(const auto alphabet, invocation.Bytes("alphabet"));
  const std::optional<std::string> algorithm = invocation.line().Get("algorithm");
  if (start.has_value() != end.has_value()) return InvalidArgument("--start and --end go together");
  if (alphabet && (algorithm || start)) {
    return InvalidArgument("--alphabet cannot be used with --algorithm, --start or --end");
  }
  if (alphabet) return AlphabetSplitKeys(regions, *alphabet);
  if (algorithm) return KeysByAlgorithm(*algorithm, regions, start, end);
  if (start) return SplitKeysBetween(regions, *start, *end);
  if (!sample.empty()) return SampleSplitKeys(regions, sample);
  if (regions == 1) return SplitKeys();
  return InvalidArgument("--regions needs --algorithm, --start and --end, --alphabet or --sample");
}

Result<SplitKeys> ChooseKeys(const Invocation& invocation, const std::vector<std::string>& sample) {
  const CommandLine& line = invocation.line();
  const auto methods = {"splits", "splits-file", "regions"};
  if (std::ranges::count_if(methods, [&](const char* option) { return line.Has(option); }) > 1) {
    return InvalidArgument("give only one of --splits, --splits-file and --regions");
  }
  ASSIGN_OR_RETURN(const auto regions, line.Integer("regions", 1, INT64_MAX));
  if (regions) return KeysForRegions(invocation, *regions, sample);
  for (const char* option : {"algorithm", "start", "end", "alphabet"}) {
    if (line.Has(option)) return InvalidArgument("--{} needs --regions", option);
  }
  if (const auto path = line.Get("splits-file")) {
    return ReadSplitKeyFile(*path, line.Get("encoding").value_or(""));
  }
  if (line.Has("sample") && !line.Has("splits") && !line.Has("dry-run")) {
    return InvalidArgument("--sample needs --regions");
  }
  return invocation.List("splits");
}

Result<Hashing> ParseHashing(const Invocation& invocation) {
  const CommandLine& line = invocation.line();
  ASSIGN_OR_RETURN(const auto buckets, line.Integer("buckets", 2, kMaxBuckets));
  ASSIGN_OR_RETURN(const auto length, line.Integer("hash-prefix-length", 1, INT32_MAX));
  ASSIGN_OR_RETURN(const auto delimiter, invocation.Bytes("hash-delimiter"));
  if (delimiter == "") return InvalidArgument("--hash-delimiter is empty");
  if (!buckets && (length || delimiter)) return InvalidArgument("a hashed prefix needs --buckets");
  const Hashing hashing{static_cast<int32_t>(buckets.value_or(0)),
                        static_cast<int32_t>(length.value_or(0)), delimiter.value_or("")};
  RETURN_IF_ERROR(CheckHashing(hashing));
  return hashing;
}

Result<SplitKeys> KeysForBuckets(const CommandLine& line, const Hashing& hashing) {
  for (const char* option : {"splits", "splits-file", "algorithm", "start", "end", "alphabet"}) {
    if (line.Has(option))
      return InvalidArgument("--{} cannot be used with --buckets, which spreads the keys itself",
                             option);
  }
  ASSIGN_OR_RETURN(const auto regions, line.Integer("regions", 1, INT64_MAX));
  return BucketSplitKeys(hashing, regions.value_or(hashing.buckets));
}

uint64_t Total(const SplitPlan& plan) {
  return std::accumulate(plan.sample_counts.begin(), plan.sample_counts.end(), uint64_t{0});
}

KeyRange RangeOf(const SplitPlan& plan, size_t region) {
  return {region > 0 ? plan.keys[region - 1] : "",
          region < plan.keys.size() ? plan.keys[region] : ""};
}

}  // namespace

std::vector<Option> SplitPlanOptions() {
  return {
      {"splits", "KEY,...", "start regions at these keys", true},
      {"splits-file", "FILE", "the same, with one key a line"},
      {"regions", "N", "make N regions, by one of the next five"},
      {"algorithm", "NAME",
       "hex: keys start with a hash; decimal: with even digits; uniform: random bytes"},
      {"start", "KEY", "with --end: keys lie evenly between these; also bounds an --algorithm"},
      {"end", "KEY", "see --start"},
      {"alphabet", "CHARS", "keys are random strings of these characters"},
      {"sample", "FILE", "any keys: follow a sample, one key a line or a file to import"},
      {"buckets", "N", "hash the keys into N buckets; --regions is then N by default"},
      {"hash-prefix-length", "N",
       "hash only the first N bytes, so that rows that share them stay together"},
      {"hash-delimiter", "TEXT", "hash only what comes before this"},
      {"key", "NAME", "the sample's key column, if it is a file to import"},
      {"encoding", "NAME", "of these files, if not Unicode"},
      {"dry-run", "", "only show the regions, and how --sample would spread over them"},
  };
}

Result<SplitPlan> MakeSplitPlan(const Invocation& invocation) {
  std::vector<std::string> sample;
  if (const auto path = invocation.line().Get("sample")) {
    ASSIGN_OR_RETURN(sample, ReadKeySample(*path, invocation.line()));
  }
  SplitPlan plan;
  ASSIGN_OR_RETURN(plan.hashing, ParseHashing(invocation));
  ASSIGN_OR_RETURN(SplitKeys keys, plan.hashing.hashed()
                                       ? KeysForBuckets(invocation.line(), plan.hashing)
                                       : ChooseKeys(invocation, sample));
  ASSIGN_OR_RETURN(plan.keys, SortSplitKeys(std::move(keys)));
  if (!sample.empty()) plan.sample_counts.resize(plan.keys.size() + 1);
  for (const std::string& key : sample) {
    ++plan.sample_counts[std::ranges::upper_bound(plan.keys, StoredKey(plan.hashing, key)) -
                         plan.keys.begin()];
  }
  return plan;
}

std::string SkewWarning(const SplitPlan& plan) {
  const std::vector<uint64_t>& counts = plan.sample_counts;
  if (counts.empty()) return "";
  const auto fullest = std::ranges::max_element(counts);
  // Half as much again as an even share, and more than a small sample's luck explains.
  const double even = static_cast<double>(Total(plan)) / static_cast<double>(counts.size());
  const bool all_in_one = counts.size() > 1 && *fullest == Total(plan) && *fullest > 2;
  if (static_cast<double>(*fullest) <= std::max(1.5 * even, even + 4 * std::sqrt(even)) &&
      !all_in_one) {
    return "";
  }
  return fmt::format(
      "skew: region {} would get {}% of the sample, and {} of the {} regions none of it; {}",
      ShowStoredRange(plan.hashing, RangeOf(plan, fullest - counts.begin())),
      100 * *fullest / Total(plan), std::ranges::count(counts, 0), counts.size(),
      plan.hashing.hashed()
          ? "too many keys share the part that is hashed"
          : fmt::format("--regions {} with --sample alone follows the keys", counts.size()));
}

void PrintSplitPlan(const SplitPlan& plan, bool as_json) {
  const std::vector<uint64_t>& counts = plan.sample_counts;
  if (as_json) {
    const std::string splits = json::Array(plan.keys, json::Bytes);
    const std::string spread = json::Array(counts, [](uint64_t n) { return std::to_string(n); });
    json::Print(counts.empty() ? json::Object({{"splits", splits}})
                               : json::Object({{"splits", splits}, {"sample", spread}}));
    return;
  }
  std::vector<std::string> header{"REGION", "START", "END"};
  if (!counts.empty()) header.insert(header.end(), {"SAMPLE", "SHARE"});
  TextTable table(header);
  const uint64_t total = Total(plan);
  for (size_t i = 0; i <= plan.keys.size(); ++i) {
    const KeyRange range = RangeOf(plan, i);
    std::vector<std::string> row{std::to_string(i + 1), ShowBound(plan.hashing, range.start),
                                 ShowBound(plan.hashing, range.stop)};
    if (total > 0) {
      row.insert(row.end(),
                 {std::to_string(counts[i]), fmt::format("{}%", 100 * counts[i] / total)});
    }
    table.Add(std::move(row));
  }
  table.Finish();
}

}  // namespace regiondb::cli
