// What a table is like, and how to ask for one or change it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace regiondb {

// As a TTL: cells never expire.
inline constexpr std::chrono::milliseconds kForever{0};

struct Family {
  std::string name;
  // The schema version that added it. A family that is dropped and added again starts empty.
  uint64_t id = 0;
  int32_t versions = 1;                      // The most versions that a column keeps.
  std::chrono::milliseconds ttl = kForever;  // Counted from each cell's timestamp.

  bool operator==(const Family&) const = default;
};

struct SplitSettings {
  std::string policy;
  uint64_t max_region_size = 0;
  uint64_t flush_size = 0;
  int32_t prefix_length = 0;  // For the key-prefix policy.
  std::string delimiter;      // For the delimited-key-prefix policy.

  bool operator==(const SplitSettings&) const = default;
};

struct Schema {
  std::string name;
  uint64_t version = 0;  // Rises with every change.
  bool enabled = true;
  std::vector<Family> families;  // In name order.
  SplitSettings split;
  int32_t replicas = 3;     // How many each region should have, given enough servers.
  bool truncating = false;  // Requests wait until its empty successor is ready.

  const Family* FindFamily(std::string_view family) const;

  bool operator==(const Schema&) const = default;
};

// In these specs, an unset field keeps its present value, or takes the default in something new.

struct FamilySpec {
  std::string name;
  std::optional<int32_t> versions{};
  std::optional<std::chrono::milliseconds> ttl{};
};

struct SplitSpec {
  std::optional<std::string> policy{};
  std::optional<uint64_t> max_region_size{};
  std::optional<uint64_t> flush_size{};
  std::optional<int32_t> prefix_length{};
  std::optional<std::string> delimiter{};
};

struct TableSpec {
  std::string name;                    // "table" or "namespace:table".
  std::vector<FamilySpec> families{};  // None gives one family, "f".
  std::vector<std::string> split_keys{};
  SplitSpec split{};
  std::optional<int32_t> replicas{};
};

struct TableChange {
  std::vector<FamilySpec> add_families{};
  std::vector<FamilySpec> change_families{};  // An empty name means every family.
  std::vector<std::string> drop_families{};
  SplitSpec split{};
  std::optional<int32_t> replicas{};
  std::optional<bool> enabled{};
};

}  // namespace regiondb
