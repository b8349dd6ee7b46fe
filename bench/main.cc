// Measures a running cluster. bench/run.sh starts one and calls this.
#include <algorithm>
#include <thread>

#include "bench/echo_floor.h"
#include "bench/gateway_reads.h"
#include "bench/workloads.h"
#include "common/clock.h"
#include "common/command_line.h"
#include "common/errors.h"

namespace regiondb::bench {
namespace {

constexpr Seconds kWarmUp{0.5};
constexpr Seconds kNoLimit{86'400};
constexpr int kRounds = 3;
constexpr uint64_t kRegions = 6;
constexpr int kSplits = 10;

struct Run {
  Client client;
  uint64_t rows = 0;
  int threads = 0;
  Seconds duration{};

  Measurement Timed(int thread_count, const Operation& operation) const {
    return RunClosedLoop(thread_count, kWarmUp, duration, [&] { return operation; });
  }
};

// Waits until no region is splitting or being trimmed.
void AwaitRest(const Admin& admin, const std::string& table) {
  const auto busy = [](const RegionInfo& region) {
    return region.state != "serving" || region.untrimmed;
  };
  while (std::ranges::any_of(*admin.ListRegions(table), busy))
    std::this_thread::sleep_for(Millis(50));
}

struct Contender {
  std::string name;
  std::function<Operation()> make;
};

// The two take turns, since the machine's speed drifts.
void CompareRates(const Run& run, const Contender& measured, const Contender& base, int threads,
                  Seconds warm_up = kWarmUp) {
  std::vector<double> ratios;
  for (int round = 0; round < kRounds; ++round) {
    const Seconds share = run.duration / kRounds;
    Measurement below = RunClosedLoop(threads, warm_up, share, base.make);
    Measurement above = RunClosedLoop(threads, warm_up, share, measured.make);
    below.Print(base.name, threads);
    above.Print(measured.name, threads);
    ratios.push_back(above.per_second() / below.per_second());
  }
  std::ranges::sort(ratios);
  fmt::print(R"({{"phase":"{}/{}","threads":{},"median":{:.2f},"min":{:.2f},"max":{:.2f}}})"
             "\n",
             measured.name, base.name, threads, ratios[kRounds / 2], ratios.front(), ratios.back());
}

void CompareReads(const Run& run, const EchoFloor& echo, const Workloads& work,
                  const std::vector<GatewayInfo>& gateways) {
  const Contender reads{
      "C", [&]() -> Operation { return [&](auto& random) { return work.Read(random); }; }};
  for (const int threads : {run.threads, 1}) {
    CompareRates(run, reads, {"echo", [&] { return echo.NewCaller(); }}, threads);
    if (gateways.empty()) continue;
    CompareRates(run, {"thrift1", [&] { return NewThrift1Reader(gateways[0], work); }}, reads,
                 threads);
    CompareRates(run, {"thrift2", [&] { return NewThrift2Reader(gateways[0], work); }}, reads,
                 threads);
  }
}

void MeasureThroughput(const Run& run, const EchoFloor& echo) {
  const Admin admin = run.client.admin();
  std::vector<std::string> sample;
  for (uint64_t row = 0; row < 1000; ++row) sample.push_back(Workloads::KeyOf(row));
  admin.CreateTable({.name = "bench:ycsb", .split_keys = *SampleSplitKeys(kRegions, sample)})
      .OrDie();
  Workloads work(*run.client.OpenTable("bench:ycsb"), run.rows);

  RunClosedLoop(run.threads, {}, kNoLimit, [&]() -> Operation {
    return [&](auto&) { return work.LoadBatch(); };
  }).Print("load", run.threads);
  AwaitRest(admin, "bench:ycsb");
  run.Timed(
         run.threads,
         [&](auto& random) { return random() % 2 == 0 ? work.Read(random) : work.Update(random); })
      .Print("A", run.threads);
  // Unmeasured, while the cache fills and the flushes and compactions that the writes left finish.
  RunClosedLoop(run.threads, 2 * run.duration, {},
                [&]() -> Operation { return [&](auto& random) { return work.Read(random); }; });
  const std::vector<GatewayInfo> gateways = admin.DescribeCluster()->gateways;
  CompareReads(run, echo, work, gateways);
  run.Timed(run.threads, [&](auto& random) { return work.ShortScan(random); })
      .Print("E", run.threads);
  // With no warm-up: a scan that began in it would use up measured time, and not be counted.
  const Contender scan{"scan",
                       [&]() -> Operation { return [&](auto&) { return work.FullScan(); }; }};
  if (gateways.empty()) {
    RunClosedLoop(1, {}, run.duration, scan.make).Print(scan.name, 1);
  } else {
    CompareRates(run, {"thrift1-scan", [&] { return NewThrift1Scanner(gateways[0], work); }}, scan,
                 1, {});
  }
  admin.DropTable("bench:ycsb").OrDie();
}

// The slowest write of one steady writer, from just before each split until its halves are trimmed.
void MeasureSplitPause(const Run& run) {
  const Admin admin = run.client.admin();
  admin.CreateTable({.name = "bench:split", .split = {.policy = "disabled"}}).OrDie();
  Workloads work(*run.client.OpenTable("bench:split"), run.rows);
  while (work.LoadBatch() > 0) {
  }
  std::vector<float> pauses_ms;
  for (int split = 1; split <= kSplits; ++split) {
    std::atomic<bool> finished = false;
    const std::jthread splitter([&] {
      std::this_thread::sleep_for(kWarmUp);
      // Thin slices off the bottom, so that the region that splits stays nearly the whole table.
      admin.SplitAt("bench:split", fmt::format("user0{:x}", split)).OrDie();
      AwaitRest(admin, "bench:split");
      finished = true;
    });
    const Measurement writes = RunClosedLoop(1, {}, kNoLimit, [&]() -> Operation {
      return [&](auto& random) { return finished ? 0 : work.Update(random); };
    });
    pauses_ms.push_back(std::ranges::max(writes.latencies_us) / 1000);
  }
  std::ranges::sort(pauses_ms);
  fmt::print(R"({{"phase":"split","splits":{},"median_pause_ms":{:.0f},"max_pause_ms":{:.0f}}})"
             "\n",
             kSplits, pauses_ms[kSplits / 2], pauses_ms.back());
  admin.DropTable("bench:split").OrDie();
}

Status Main(const std::vector<std::string>& arguments) {
  const std::vector<Option> options{{"connect", "HOST:PORT,...", "the cluster"},
                                    {"rows", "N", "rows of 1 KB (default 200000)"},
                                    {"threads", "N", "client threads (default 16)"},
                                    {"seconds", "N", "per phase (default 8)"}};
  ASSIGN_OR_RETURN(const CommandLine line, CommandLine::Parse(arguments, options));
  if (!line.Has("connect") || !line.words().empty()) {
    return InvalidArgument("its options are:\n{}", DescribeOptions(options));
  }
  ASSIGN_OR_RETURN(const auto rows, line.Integer("rows", 1, 100'000'000));
  ASSIGN_OR_RETURN(const auto threads, line.Integer("threads", 1, 1000));
  ASSIGN_OR_RETURN(const auto seconds, line.Integer("seconds", 1, 3600));
  const EchoFloor echo;
  ASSIGN_OR_RETURN(const Client client, Client::Connect(*line.Get("connect")));
  const Run run{client, static_cast<uint64_t>(rows.value_or(200'000)),
                static_cast<int>(threads.value_or(16)), Seconds(seconds.value_or(8))};
  MeasureThroughput(run, echo);
  MeasureSplitPause(run);
  return {};
}

}  // namespace
}  // namespace regiondb::bench

int main(int argc, char** argv) {
  const regiondb::Status status = regiondb::bench::Main({argv + 1, argv + argc});
  if (!status.ok()) std::fprintf(stderr, "regiondb-bench: %s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
