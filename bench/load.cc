#include "bench/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "common/clock.h"
#include "common/ids.h"

namespace regiondb::bench {

void Measurement::Print(std::string_view phase, int threads) {
  std::ranges::sort(latencies_us);
  const auto percentile = [&](size_t percent) {
    return latencies_us.empty() ? 0 : latencies_us[latencies_us.size() * percent / 100];
  };
  fmt::print(R"({{"phase":"{}","threads":{},"per_second":{:.0f},"p50_us":{:.0f},"p99_us":{:.0f}}})"
             "\n",
             phase, threads, per_second(), percentile(50), percentile(99));
  std::fflush(stdout);
}

Measurement RunClosedLoop(int threads, Seconds warm_up, Seconds duration,
                          const std::function<Operation()>& make_operation) {
  const auto begin = Clock::now() + warm_up;
  std::vector<Measurement> parts(threads);
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (Measurement& part : parts) {
    running.emplace_back([&] {
      const Operation operation = make_operation();
      std::mt19937_64 random(RandomId());
      for (auto started = Clock::now(); started < begin + duration;) {
        const uint64_t count = operation(random);
        const auto ended = Clock::now();
        if (count == 0) return;
        if (started >= begin) {
          part.count += count;
          part.latencies_us.push_back(
              std::chrono::duration<float, std::micro>(ended - started).count());
        }
        started = ended;
      }
    });
  }
  running.clear();

  Measurement total{.elapsed = Clock::now() - begin};
  for (const Measurement& part : parts) {
    total.count += part.count;
    total.latencies_us.insert(total.latencies_us.end(), part.latencies_us.begin(),
                              part.latencies_us.end());
  }
  return total;
}

}  // namespace regiondb::bench
