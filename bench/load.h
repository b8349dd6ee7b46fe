#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <random>
#include <string_view>
#include <vector>

namespace regiondb::bench {

using Seconds = std::chrono::duration<double>;

struct Measurement {
  uint64_t count = 0;
  Seconds elapsed{};
  std::vector<float> latencies_us;

  double per_second() const { return static_cast<double>(count) / elapsed.count(); }

  // One line of JSON.
  void Print(std::string_view phase, int threads);
};

// Does one operation, and returns how much it counts for; 0 ends the thread's work.
using Operation = std::function<uint64_t(std::mt19937_64& random)>;

// Each thread starts its next operation when the last has finished. Operations that start within
// `warm_up` are not measured.
Measurement RunClosedLoop(int threads, Seconds warm_up, Seconds duration,
                          const std::function<Operation()>& make_operation);

}  // namespace regiondb::bench
