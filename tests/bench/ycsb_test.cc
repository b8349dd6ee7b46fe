#include <thread>

#include "bench/ycsb/row_chooser.h"
#include "bench/ycsb/rows.h"
#include "tests/support/testing.h"

namespace regiondb::bench {
namespace {

using namespace std::chrono_literals;

TEST(Histogram, QuantilesAreWithinOnePercentAndNeverTooLow) {
  for (const uint64_t seed : Seeds(20)) {
    Random random(seed);
    std::vector<int64_t> samples(2000);
    Histogram all;
    Histogram other;
    for (int64_t& sample : samples) {
      sample = static_cast<int64_t>(random() >> (20 + random() % 44));
      (random() % 2 == 0 ? all : other).Add(Histogram::Nanos(sample));
    }
    all.Merge(other);
    std::ranges::sort(samples);
    for (const size_t rank : {125, 1000, 1875, 2000}) {
      const int64_t found = all.Quantile(static_cast<double>(rank) / 2000).count();
      EXPECT_GE(found, samples[rank - 1]);
      EXPECT_LE(found, samples[rank - 1] + samples[rank - 1] / 100);
    }
  }
}

TEST(RowChooser, EachDistributionHasItsShape) {
  const auto draw = [](Distribution distribution) {
    Random random(1);
    const RowChooser chooser(distribution, 1000);
    std::vector<int> counts(1200);
    for (int i = 0; i < 100'000; ++i) ++counts.at(chooser.Next(random, counts.size()));
    return counts;
  };
  const std::vector<int> uniform = draw(Distribution::kUniform);
  EXPECT_LT(std::ranges::max(uniform), 150);
  EXPECT_EQ(std::ranges::count(uniform, 0), 200);
  EXPECT_NEAR(std::ranges::max(draw(Distribution::kZipfian)), 3850, 300);
  const std::vector<int> latest = draw(Distribution::kLatest);
  EXPECT_NEAR(latest[1199], 12'900, 600);
  EXPECT_NEAR(latest[1198], 6500, 400);
}

TEST(BenchRows, AnyWrongByteOrMisplacedValueIsFound) {
  const RowShape shape{3, 20};
  Record record = WholeRecord(7, shape, 1);
  const auto verify = [&](const std::string& key) {
    std::vector<Cell> cells;
    cells.reserve(record.fields.size());
    for (const auto& [name, value] : record.fields) cells.push_back({"f", name, 0, value});
    return Verify(key, cells, shape);
  };
  record.fields[1] = OneField(7, 1, shape, 2).fields.front();
  EXPECT_OK(verify(KeyOf(7)));
  EXPECT_ERROR(verify(KeyOf(8)), kCorruption, "wrong value");
  for (char& byte : record.fields[2].value) {
    byte ^= 1;
    EXPECT_ERROR(verify(KeyOf(7)), kCorruption, "wrong value in 'field2'");
    byte ^= 1;
  }
  std::swap(record.fields[0].value, record.fields[1].value);
  EXPECT_ERROR(verify(KeyOf(7)), kCorruption, "wrong value in 'field0'");
  record.fields.pop_back();
  EXPECT_ERROR(verify(KeyOf(7)), kCorruption, "has 2 fields");
}

// Only lower bounds, which hold on any machine.
TEST(Driver, AtAFixedRateAStallIsChargedToEveryOperationThatItDelays) {
  Operation stalls_once = [first = true](Random&) mutable -> Result<Done> {
    if (std::exchange(first, false)) std::this_thread::sleep_for(200ms);
    return Done();
  };
  const Measurement measured =
      *Drive({.duration = 0.1s, .rate = 1000}, [&] { return stalls_once; });
  EXPECT_NEAR(measured.count, 100, 1);
  EXPECT_GE(measured.reads.Quantile(0), 100ms);
  EXPECT_GE(measured.longest_silence, 200ms);
}

}  // namespace
}  // namespace regiondb::bench
