#include "common/decimal.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace regiondb {
namespace {

constexpr int kPlaces = 18;
constexpr int64_t kOne = 1'000'000'000'000'000'000;

// True for a minus.
bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<Decimal> Decimal::Parse(std::string_view text) {
  const bool negative = TakeSign(text);
  std::string digits(TakeDigits(text));
  int64_t point = std::ssize(digits);
  if (text.starts_with('.')) digits += TakeDigits(text = text.substr(1));
  if (text.starts_with('e') || text.starts_with('E')) {
    const bool down = TakeSign(text = text.substr(1));
    const std::string_view power = TakeDigits(text);
    int32_t shift = 0;
    if (std::from_chars(power.begin(), power.end(), shift).ec != std::errc()) return std::nullopt;
    point += down ? -shift : shift;
  }
  if (digits.empty() || !text.empty()) return std::nullopt;

  const size_t zeros = digits.find_first_not_of('0');
  if (zeros == std::string::npos) return Decimal();
  digits.erase(0, zeros);
  point -= static_cast<int64_t>(zeros);
  if (point > int64_t{2} * kPlaces) return std::nullopt;
  const auto digit = [&](int64_t i) {
    return i >= 0 && i < std::ssize(digits) ? digits[i] - '0' : 0;
  };
  Decimal number;
  for (int64_t i = 0; i < point; ++i) number.whole_ = number.whole_ * 10 + digit(i);
  for (int i = 0; i < kPlaces; ++i) number.fraction_ = number.fraction_ * 10 + digit(point + i);
  Decimal rounding;
  rounding.fraction_ = digit(point + kPlaces) >= 5 ? 1 : 0;
  if (!number.Add(rounding)) return std::nullopt;
  return negative ? number.Negated() : number;
}

Decimal Decimal::Negated() const {
  Decimal negated;
  negated.whole_ = fraction_ == 0 ? -whole_ : -whole_ - 1;
  negated.fraction_ = fraction_ == 0 ? 0 : kOne - fraction_;
  return negated;
}

std::string Decimal::ToString() const {
  if (whole_ < 0) return "-" + Negated().ToString();
  if (fraction_ == 0) return fmt::format("{}", whole_);
  const std::string text = fmt::format("{}.{:018}", whole_, fraction_);
  return text.substr(0, text.find_last_not_of('0') + 1);
}

bool Decimal::Add(const Decimal& other) {
  fraction_ += other.fraction_;
  whole_ += other.whole_ + fraction_ / kOne;
  fraction_ %= kOne;
  return IsInRange();
}

bool Decimal::IsInRange() const {
  constexpr Whole kLimit = Whole{kOne} * kOne;
  return whole_ < kLimit && whole_ >= -kLimit && fraction_ >= 0 && fraction_ < kOne;
}

std::string Decimal::AsOrderedBytes() const {
  std::string bytes;
  PutFixed64(bytes, static_cast<uint64_t>(whole_ >> 64) ^ uint64_t{1} << 63);
  PutFixed64(bytes, static_cast<uint64_t>(whole_));
  PutFixed64(bytes, fraction_);
  return bytes;
}

void Decimal::Encode(std::string& out) const {
  PutFixed64(out, static_cast<uint64_t>(whole_ >> 64));
  PutFixed64(out, static_cast<uint64_t>(whole_));
  PutVarint(out, fraction_);
}

Decimal Decimal::Decode(Decoder& in) {
  Decimal number(static_cast<int64_t>(in.Fixed64()));
  number.whole_ = number.whole_ << 64 | in.Fixed64();
  number.fraction_ = in.Int64();
  if (!number.IsInRange()) in.Fail();
  return number;
}

}  // namespace regiondb
