// Makes a cluster's certificate authority, and credentials. All of them are text for a secret file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "regiondb/status.h"

namespace regiondb {

// The files in a cluster's security folder.
inline constexpr std::string_view kAuthorityFile = "/authority.pem";
inline constexpr std::string_view kPublicAuthorityFile = "/ca.pem";
inline constexpr std::string_view kMemberFile = "/member.pem";
inline constexpr std::string_view kFirstAdminFile = "/admin.pem";
inline constexpr std::string_view kZooKeeperSecretFile = "/zookeeper.secret";

// 256 random bits, in hex.
Result<std::string> NewSecret();
// Its certificate and its key.
Result<std::string> NewAuthority();
// The authorities' certificates in such a text, and nothing secret.
std::string PublicPartOf(std::string_view text);

// Only a member's certificate can serve. The first of its hosts is also its name.
Result<std::string> IssueForMember(std::string_view authority,
                                   const std::vector<std::string>& hosts);
Result<std::string> IssueForFirstAdmin(std::string_view authority);
Result<std::string> IssueForUser(std::string_view authority, const std::string& name);
// `trusted` holds the authority's certificate.
Result<std::string> IssueToken(std::string_view trusted, const std::string& name);

}  // namespace regiondb
