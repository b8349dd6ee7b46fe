// The users of a secure cluster, and what they may do. docs/security.md explains them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace regiondb {

// Joined with |. The numbers are stored, and never change.
using Rights = uint32_t;
inline constexpr Rights kMayRead = 1;
inline constexpr Rights kMayWrite = 2;
inline constexpr Rights kMayAdminister = 4;  // It includes the other two.

// By scope: a table's name, "NAMESPACE:*", or "*" for the whole cluster.
using Grants = std::map<std::string, Rights, std::less<>>;

struct User {
  std::string name;
  Grants grants{};
};

struct UserSpec {
  std::string name;
  std::string credentials;  // The file to write for the user. It must not exist.
  // The file with the cluster's signing key. With it, the user gets a certificate and no token.
  std::string authority{};
  // An existing user keeps their rights, and their earlier credentials stop working.
  bool replace = false;
};

}  // namespace regiondb
