#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <vector>

namespace regiondb::bench {

// Latencies, to within 1%, in a fixed amount of memory.
class Histogram {
 public:
  using Nanos = std::chrono::nanoseconds;

  void Add(Nanos latency) {
    const auto ns = static_cast<uint64_t>(std::max<int64_t>(latency.count(), 0));
    const uint64_t shift = std::max<uint64_t>(std::bit_width(ns), kBits + 1) - (kBits + 1);
    ++buckets_[(shift << kBits) + (ns >> shift)];
    ++count_;
    max_ = std::max(max_, latency);
  }

  void Merge(const Histogram& other) {
    std::ranges::transform(buckets_, other.buckets_, buckets_.begin(), std::plus());
    count_ += other.count_;
    max_ = std::max(max_, other.max_);
  }

  uint64_t count() const { return count_; }
  Nanos max() const { return max_; }

  // The latency that this share of the samples, from 0 to 1, stayed within.
  Nanos Quantile(double share) const {
    uint64_t seen = 0;
    for (uint64_t i = 0; i < buckets_.size(); ++i) {
      seen += buckets_[i];
      if (seen == 0 || static_cast<double>(seen) < share * static_cast<double>(count_)) continue;
      const uint64_t shift = std::max<uint64_t>(i >> kBits, 1) - 1;
      return std::min(max_, Nanos(((i - (shift << kBits) + 1) << shift) - 1));
    }
    return max_;
  }

 private:
  static constexpr uint64_t kBits = 7;  // Each doubling is cut into 128 buckets.

  std::vector<uint64_t> buckets_ = std::vector<uint64_t>(64 << kBits);
  uint64_t count_ = 0;
  Nanos max_{0};
};

}  // namespace regiondb::bench
