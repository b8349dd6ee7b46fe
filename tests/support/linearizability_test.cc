#include "tests/support/linearizability.h"

#include <numeric>
#include <random>

#include "tests/support/testing.h"

namespace regiondb {
namespace {

using History = std::vector<HistoryOp>;
constexpr int64_t kUnknown = HistoryOp::kUnknown;

HistoryOp Read(int64_t began, int64_t ended, int64_t result) {
  return {HistoryOp::kRead, began, ended, 0, 0, result};
}
HistoryOp Write(int64_t began, int64_t ended, int64_t value) {
  return {HistoryOp::kWrite, began, ended, value};
}
HistoryOp Add(int64_t began, int64_t ended, int64_t result) {
  return {HistoryOp::kIncrement, began, ended, 1, 0, result};
}
HistoryOp Swap(int64_t began, int64_t ended, int64_t from, int64_t to, bool held) {
  return {HistoryOp::kCompareAndSet, began, ended, to, from, held ? 1 : 0};
}

TEST(Linearizability, RefusesHistoriesKnownToBeBad) {
  const std::map<std::string, History> bad{
      {"a stale read", {Write(1, 2, 5), Write(3, 4, 6), Read(5, 6, 5)}},
      {"a lost write", {Write(1, 2, 5), Read(3, 4, 0)}},
      {"a read from the future", {Read(1, 2, 5), Write(3, 4, 5)}},
      {"a read that goes back", {Write(1, 9, 5), Read(2, 3, 5), Read(4, 5, 0)}},
      {"a doubled increment", {Add(1, 2, 1), Read(3, 4, 2)}},
      {"a lost increment", {Add(1, 4, 1), Add(2, 3, 1)}},
      {"two winners", {Swap(1, 4, 0, 5, true), Swap(2, 3, 0, 6, true)}},
      {"a conflict with its own write", {Swap(1, 2, 0, 5, false), Read(3, 4, 5)}},
      {"an unknown increment twice", {Add(1, kUnknown, 0), Read(2, 3, 2)}},
      {"an unknown write twice",
       {Write(1, kUnknown, 5), Read(2, 3, 5), Write(4, 5, 6), Read(6, 7, 5)}},
      {"an unknown write undone", {Write(1, kUnknown, 5), Read(2, 3, 5), Read(4, 5, 0)}},
  };
  for (const auto& [name, history] : bad) {
    EXPECT_ERROR(CheckLinearizable(history), kCorruption, "not linearizable") << name;
  }
}

TEST(Linearizability, LetsAnUnknownOperationTakeEffectLateOrNever) {
  EXPECT_OK(CheckLinearizable({Write(1, kUnknown, 5), Write(2, 3, 6), Read(4, 5, 6)}));
  EXPECT_OK(
      CheckLinearizable({Write(1, kUnknown, 5), Write(2, 3, 6), Read(4, 5, 6), Read(6, 7, 5)}));
}

// By trying every order. An unknown operation that never took effect is one that comes last.
bool SomeOrderExplains(const History& history) {
  std::vector<size_t> order(history.size());
  std::iota(order.begin(), order.end(), 0);
  do {
    int64_t value = 0;
    int64_t latest_start = 0;
    const auto fits = [&](size_t i) {
      const HistoryOp& op = history[i];
      latest_start = std::max(latest_start, op.began);
      const bool held = value == op.expected;
      const bool stores =
          op.kind == HistoryOp::kWrite || (op.kind == HistoryOp::kCompareAndSet && held);
      value = stores ? op.value : value + (op.kind == HistoryOp::kIncrement ? 1 : 0);
      if (op.ended == kUnknown) return true;
      const int64_t result = op.kind == HistoryOp::kCompareAndSet ? held : value;
      return op.ended >= latest_start && (op.kind == HistoryOp::kWrite || op.result == result);
    };
    if (std::ranges::all_of(order, fits)) return true;
  } while (std::next_permutation(order.begin(), order.end()));
  return false;
}

TEST(Linearizability, AgreesWithTryingEveryOrder) {
  std::map<bool, int> verdicts;
  for (const uint64_t seed : Seeds(3000)) {
    std::mt19937_64 random(seed);
    const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
    History history;
    for (int i = 0; i < 6; ++i) {
      const int64_t began = below(10);
      const int64_t ended = below(3) == 0 ? kUnknown : began + below(8);
      const std::array ops{Read(began, ended, below(3)), Write(began, ended, below(3)),
                           Add(began, ended, 1 + below(2)),
                           Swap(began, ended, below(2), below(3), below(2) == 0)};
      history.push_back(ops.at(below(4)));
    }
    const bool expected = SomeOrderExplains(history);
    ASSERT_EQ(CheckLinearizable(history).ok(), expected) << "seed " << seed;
    ++verdicts[expected];
  }
  EXPECT_GT(verdicts[true], 0);
  EXPECT_GT(verdicts[false], 0);
}

}  // namespace
}  // namespace regiondb
