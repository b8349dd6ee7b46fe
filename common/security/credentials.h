#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/security/access.h"

struct ssl_ctx_st;
struct x509_st;

namespace regiondb {

// What one end of a TLS connection trusts, and what it shows: a certificate or a token. They never
// change, so any thread may use them.
class Credentials {
 public:
  using Shared = std::shared_ptr<const Credentials>;

  // authority.h makes the text.
  static Result<Shared> Parse(std::string_view text);
  static Result<Shared> Load(const std::string& path);

  // A member's, with which its connections have only that user's rights.
  Shared ActingFor(Identity user) const;
  // Whether those who connect to this host would accept them.
  bool CanServe(const std::string& host) const;

  ssl_ctx_st* context() const { return context_.get(); }
  const std::string& trusted() const { return trusted_; }  // As PEM.
  const Identity& identity() const { return identity_; }
  const std::string& token() const { return token_; }  // "NAME:SECRET", or empty.
  const Identity& acts_for() const { return acts_for_; }

 private:
  std::shared_ptr<ssl_ctx_st> context_;
  std::string trusted_;
  Identity identity_;
  std::string token_;
  Identity acts_for_;
};

// The certificate must have been verified.
Identity IdentityOf(x509_st& certificate);
Identity IdentityOfToken(std::string_view name_and_secret);

// What a connection uses unless it is given others. A master, region server or gateway sets this
// once, before it starts a thread.
struct OwnStanding {
  bool is_daemon = false;
  Credentials::Shared credentials;  // Null without security.
  bool internal = false;  // Its calls keep the cluster going, so no limit on clients holds them.
};
OwnStanding& ThisProcess();

}  // namespace regiondb
