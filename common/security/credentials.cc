#include "common/security/credentials.h"

#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <array>

#include "common/errors.h"
#include "common/security/authority.h"
#include "common/security/openssl.h"
#include "common/security/secret_file.h"
#include "common/text.h"

namespace regiondb {
namespace {

using openssl::Owned;

std::string Sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), hash.data());
  return {hash.begin(), hash.end()};
}

std::string NameIn(X509& certificate, int field) {
  std::array<char, 128> text{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(&certificate), field, text.data(), text.size());
  return text.data();
}

// Of the line "name: value".
std::string Field(std::string_view text, std::string_view name) {
  for (std::string& line : Split(text, '\n')) {
    std::erase(line, '\r');
    if (line.starts_with(name)) return std::string(Trim(line.substr(name.size())));
  }
  return "";
}

// A server asks for a certificate, and goes on without one.
std::shared_ptr<SSL_CTX> NewContext() {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  if (context == nullptr) return nullptr;
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(),
                      SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(context.get(), 1);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  return context;
}

}  // namespace

Result<Credentials::Shared> Credentials::Parse(std::string_view text) {
  const auto made = std::make_shared<Credentials>();
  made->trusted_ = PublicPartOf(text);
  if (made->trusted_.empty()) {
    return InvalidArgument(
        "it lacks the cluster's certificate; 'user create' and 'security init' make credentials");
  }
  made->context_ = NewContext();
  SSL_CTX* const context = made->context();
  if (context == nullptr) return IoError("cannot set up TLS: {}", openssl::TakeError());
  for (const Owned<X509>& certificate : openssl::CertificatesIn(text)) {
    if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0)
      return InvalidArgument("its certificate has expired");
    if (X509_check_ca(certificate.get()) != 0) {
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get());
      SSL_CTX_add_client_CA(context, certificate.get());
      continue;
    }
    const Owned<EVP_PKEY> key = openssl::KeyIn(text);
    if (key == nullptr || SSL_CTX_use_certificate(context, certificate.get()) != 1 ||
        SSL_CTX_use_PrivateKey(context, key.get()) != 1) {
      ERR_clear_error();
      return InvalidArgument("it lacks the key of its certificate");
    }
    made->identity_ = IdentityOf(*certificate);
  }
  if (made->identity_.kind == Identity::Kind::kNobody) {
    if (Field(text, "token:").empty())
      return InvalidArgument("it has neither a token nor a certificate of its own");
    made->token_ = Field(text, "user:") + ":" + Field(text, "token:");
    made->identity_ = IdentityOfToken(made->token_);
  }
  return Shared(made);
}

Result<Credentials::Shared> Credentials::Load(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadSecretFile(path));
  Result<Shared> credentials = Parse(text);
  RETURN_IF_ERROR(credentials.status().WithContext(path));
  return credentials;
}

Credentials::Shared Credentials::ActingFor(Identity user) const {
  const auto acting = std::make_shared<Credentials>(*this);
  acting->acts_for_ = std::move(user);
  return acting;
}

bool Credentials::CanServe(const std::string& host) const {
  X509* const own = SSL_CTX_get0_certificate(context());
  return identity_.is_member() &&
         (X509_check_ip_asc(own, host.c_str(), 0) == 1 ||
          X509_check_host(own, host.data(), host.size(), X509_CHECK_FLAG_NEVER_CHECK_SUBJECT,
                          nullptr) == 1);
}

Identity IdentityOf(X509& certificate) {
  const std::string unit = NameIn(certificate, NID_organizationalUnitName);
  std::string name = NameIn(certificate, NID_commonName);
  if (unit == openssl::kMemberUnit) return {Identity::Kind::kMember, "member:" + name};
  return {Identity::Kind::kProven, std::move(name),
          unit == openssl::kFirstAdminUnit
              ? std::string(kFirstAdminsProof)
              : Sha256(openssl::AsPem(PEM_write_bio_X509, &certificate))};
}

// A certificate is public, so the prefix keeps one from passing for a token.
Identity IdentityOfToken(std::string_view name_and_secret) {
  const size_t colon = name_and_secret.find(':');
  const std::string_view name = name_and_secret.substr(0, colon);
  // What is not a name may be a secret in the wrong place, and names are logged.
  const bool named = colon != std::string_view::npos && CheckUserName(name).ok();
  return {Identity::Kind::kProven, named ? std::string(name) : "?",
          Sha256(std::string("token ").append(name_and_secret))};
}

OwnStanding& ThisProcess() {
  static OwnStanding standing;
  return standing;
}

}  // namespace regiondb
