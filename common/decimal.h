#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "common/coding.h"

namespace regiondb {

// An exact number with 18 places, below 10^36. Its sums do not depend on their order.
class Decimal {
 public:
  Decimal() = default;
  explicit Decimal(int64_t whole) : whole_(whole) {}

  // "12", "-0.50", "1.5e3". Further places are rounded.
  static std::optional<Decimal> Parse(std::string_view text);
  // With no more places than it needs.
  std::string ToString() const;

  // False if the sum is too large.
  [[nodiscard]] bool Add(const Decimal& other);

  // 24 bytes, whose order is that of the numbers.
  std::string AsOrderedBytes() const;
  void Encode(std::string& out) const;
  static Decimal Decode(Decoder& in);

  auto operator<=>(const Decimal&) const = default;

 private:
  __extension__ using Whole = __int128;

  Decimal Negated() const;
  bool IsInRange() const;

  Whole whole_ = 0;       // Rounded down.
  int64_t fraction_ = 0;  // In units of the last place.
};

}  // namespace regiondb
