#include "regionserver/load/traffic_pattern.h"

#include <algorithm>
#include <map>

#include "common/hashing.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

using Kind = TrafficWindow::Kind;

constexpr size_t kLeastSamples = 24;  // To draw any conclusion.
constexpr double kLeastSide = 0.25;   // Of the traffic, on each side of a split.
constexpr double kHotRowShare = 0.5;
constexpr double kMovedShare = 0.9;
constexpr size_t kLeastHits = 3;  // In the sample, for a row to be listed.
constexpr size_t kMaxHotRows = 10;

// A sample, and how many operations it stands for.
struct Point {
  std::string_view row;
  uint64_t call = 0;
  Kind kind = Kind::kRead;
  double weight = 0;
};
using Points = std::span<const Point>;

struct Tally {
  std::string_view row;
  double weight = 0;
  double writes = 0;
  size_t hits = 0;
};

// Oldest first.
std::vector<Point> PointsOf(std::span<const TrafficWindow> windows) {
  std::vector<Point> points;
  for (const TrafficWindow& window : windows) {
    const double weight = static_cast<double>(window.reads + window.writes) /
                          static_cast<double>(window.samples.size());
    for (const auto& [row, call, kind] : window.samples)
      points.push_back({row, call, kind, weight});
  }
  std::ranges::stable_sort(points, {}, &Point::call);
  return points;
}

// In row order.
std::vector<Tally> TallyRows(Points points) {
  std::map<std::string_view, Tally> by_row;
  for (const Point& point : points) {
    Tally& tally = by_row[point.row];
    tally = {point.row, tally.weight + point.weight,
             tally.writes + (point.kind == Kind::kWrite ? point.weight : 0), tally.hits + 1};
  }
  std::vector<Tally> tallies;
  tallies.reserve(by_row.size());
  for (const auto& [row, tally] : by_row) tallies.push_back(tally);
  return tallies;
}

// The hottest first. Scans are left out.
std::vector<Tally> RankRows(std::vector<Point> points) {
  std::erase_if(points, [](const Point& point) { return point.kind == Kind::kScan; });
  std::vector<Tally> tallies = TallyRows(points);
  std::erase_if(tallies, [](const Tally& tally) { return tally.hits < kLeastHits; });
  std::ranges::stable_sort(tallies, std::greater(), &Tally::weight);
  return tallies;
}

double WeightOf(Points points) {
  double all = 0;
  for (const Point& point : points) all += point.weight;
  return all;
}

template <typename Test>
double ShareWhere(Points points, Test test) {
  double all = 0;
  double part = 0;
  for (const Point& point : points) {
    all += point.weight;
    part += test(point.row) ? point.weight : 0;
  }
  return all > 0 ? part / all : 0;
}

// Whether nearly all of the last third lies beyond the middle of the first, and the other way
// round.
template <typename Compare>
bool Moves(Points points, Compare beyond) {
  const Points early = points.first(points.size() / 3);
  const Points late = points.last(points.size() / 3);
  if (points.size() < kLeastSamples || early.back().call == late.front().call) return false;
  const auto middle_of = [](Points part) {
    std::vector<std::string_view> rows;
    for (const Point& point : part) rows.push_back(point.row);
    std::ranges::sort(rows);
    return rows[rows.size() / 2];
  };
  const std::string_view first = middle_of(early);
  const std::string_view last = middle_of(late);
  return ShareWhere(late, [&](std::string_view row) { return beyond(row, first); }) >=
             kMovedShare &&
         ShareWhere(early, [&](std::string_view row) { return beyond(last, row); }) >= kMovedShare;
}

std::string AdviseOnHotRow(const std::vector<Point>& points, const Hashing& hashing) {
  const std::vector<Tally> rows = RankRows(points);
  if (rows.empty()) return "";
  const Tally& hottest = rows.front();
  const double share = hottest.weight / WeightOf(points);
  if (share < kHotRowShare) return "";
  return fmt::format(
      "one row, {}, takes {:.0f}% of its traffic, and no split can divide a row; {}",
      Quote(UserKey(hashing, hottest.row)), 100 * share,
      hottest.writes * 2 > hottest.weight
          ? "spread its writes over several rows, as a sharded counter does (incr --shards N)"
          : "read it through the client's RowCache, or from any replica (get --stale)");
}

std::string AdviseOnSequence(std::vector<Point> points, const Hashing& hashing) {
  std::erase_if(points, [](const Point& point) { return point.kind != Kind::kWrite; });
  const bool rise = Moves(points, std::greater());
  if (!rise && !Moves(points, std::less())) return "";
  return fmt::format(
      "its writes have sequential keys, so all land at its {}, and a split would only pass them "
      "on; {}",
      rise ? "tail" : "head",
      !hashing.hashed() ? "a hashed table (create --buckets 16) would spread them"
      : hashing.prefix_length > 0 || !hashing.delimiter.empty()
          ? "hashing more of the key would spread them further"
          : "more buckets would spread them further");
}

}  // namespace

std::string Advise(std::span<const TrafficWindow> windows, const Schema& schema) {
  const std::vector<Point> points = PointsOf(windows);
  if (points.size() < kLeastSamples) return "";
  const std::string advice = AdviseOnHotRow(points, schema.hashing);
  return advice.empty() ? AdviseOnSequence(points, schema.hashing) : advice;
}

SplitVerdict ChooseLoadSplit(std::span<const TrafficWindow> windows, const SplitPolicy& policy,
                             const Schema& schema) {
  const std::vector<Point> points = PointsOf(windows);
  if (points.size() < 2 * kLeastSamples) return {.reason = "too little of its traffic is known"};
  const Points all(points);
  // Each half is weighed as a survey weighs bytes, so the policy's boundaries hold here too.
  const auto middle_of = [&](Points part) {
    RegionSurvey survey;
    for (const Tally& tally : TallyRows(part)) {
      survey.samples.push_back({std::string(tally.row), survey.bytes});
      survey.bytes += static_cast<uint64_t>(100 * tally.weight);
    }
    survey.rows = survey.samples.size();
    return ChooseSplitRow(policy, schema.split, survey, schema.hashing);
  };
  const auto parts = [&](const std::string& boundary) {
    const double below =
        ShareWhere(all.last(all.size() / 3), [&](std::string_view row) { return row < boundary; });
    return !boundary.empty() && below >= kLeastSide && below <= 1 - kLeastSide;
  };
  const SplitVerdict early = middle_of(all.first(all.size() / 2));
  if (parts(early.row)) {
    SplitVerdict best = middle_of(all);  // The whole sample knows the middle better.
    if (!parts(best.row)) best = early;
    best.for_load = true;
    return best;
  }
  if (std::string advice = Advise(windows, schema); !advice.empty())
    return {.reason = std::move(advice)};
  return {.reason = early.row.empty() ? early.reason : "no key parts its traffic for long"};
}

TrafficDetail DescribeTraffic(const TrafficMeter& meter, const Schema& schema, int64_t now_ms) {
  std::vector<TrafficWindow> windows = meter.Windows();
  if (windows.empty()) return {};
  const TrafficMeter::Rates rates = meter.RatesAt(now_ms);
  TrafficDetail detail{.reads = rates.reads,
                       .writes = rates.writes,
                       .age_ms = std::max<int64_t>(0, now_ms - 1000 * (windows.back().second + 1)),
                       .advice = Advise(windows, schema)};
  for (const TrafficWindow& window : windows) detail.latest_writes += window.writes;

  std::erase_if(windows, [&](const TrafficWindow& window) {
    return window.second <= now_ms / 1000 - TrafficMeter::kWindows;
  });
  const std::vector<Point> points = PointsOf(windows);
  std::vector<Tally> tallies = RankRows(points);
  const double all = WeightOf(points);
  tallies.resize(std::min(tallies.size(), kMaxHotRows));
  for (const Tally& tally : tallies) {
    detail.hot_rows.push_back({std::string(UserKey(schema.hashing, tally.row)),
                               (rates.reads + rates.writes) * tally.weight / all});
  }
  return detail;
}

}  // namespace regiondb
