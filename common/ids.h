// Numbers that must not be mixed up. In each, 0 means "none".
#pragma once

#include <fmt/core.h>

#include <compare>
#include <cstdint>
#include <string>

namespace regiondb {

template <typename Tag>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(uint64_t value) : value_(value) {}

  constexpr uint64_t value() const { return value_; }
  constexpr Id Next() const { return Id(value_ + 1); }
  constexpr explicit operator bool() const { return value_ != 0; }
  constexpr auto operator<=>(const Id&) const = default;

 private:
  uint64_t value_ = 0;
};

using TableId = Id<struct TableTag>;
using RegionId = Id<struct RegionTag>;
using ServerId = Id<struct ServerTag>;
using Epoch = Id<struct EpochTag>;
using LogIndex = Id<struct LogIndexTag>;

// From the system's entropy. Never 0.
uint64_t RandomId();

// 128 random bits as 32 hex digits.
std::string NewUuid();

}  // namespace regiondb

template <typename Tag>
struct fmt::formatter<regiondb::Id<Tag>> {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(regiondb::Id<Tag> id, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", id.value());
  }
};
