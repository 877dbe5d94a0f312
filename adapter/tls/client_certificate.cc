#include "tls/client_certificate.h"

#include <absl/cleanup/cleanup.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace usage_adapter {
namespace {

absl::StatusOr<std::string> CommonName(const X509* certificate) {
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return "";
  if (X509_NAME_get_index_by_NID(subject, NID_commonName, index) >= 0) {
    return Unauthorized("it has several common names");
  }
  const ASN1_STRING* name = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index));
  return std::string(reinterpret_cast<const char*>(ASN1_STRING_get0_data(name)),
                     static_cast<size_t>(ASN1_STRING_length(name)));
}

}  // namespace

absl::StatusOr<TrustedAuthorities> ReadAuthorities(std::string_view pem) {
  ASSIGN_OR_RETURN(const auto certificates, ReadCertificates(pem));
  TrustedAuthorities store(X509_STORE_new(), X509_STORE_free);
  for (const Owned<X509>& certificate : certificates) {
    X509_STORE_add_cert(store.get(), certificate.get());
  }
  // As in Kubernetes, an authority need not be a root.
  X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  return store;
}

std::shared_ptr<ClientCertificate> ClientCertificate::Of(const SSL* connection) {
  std::vector<Owned<X509>> chain;
  if (!chain.emplace_back(SSL_get1_peer_certificate(connection))) return nullptr;
  const STACK_OF(X509)* intermediates = SSL_get_peer_cert_chain(connection);
  for (int i = 0; i < sk_X509_num(intermediates); ++i) {
    X509_up_ref(chain.emplace_back(sk_X509_value(intermediates, i)).get());
  }
  return std::make_shared<ClientCertificate>(std::move(chain));
}

const absl::StatusOr<std::string>& ClientCertificate::VerifiedName(
    const TrustedAuthorities& authorities, Moment now) {
  if (authorities != checked_against_ || now.instant - checked_at_ > absl::Seconds(1)) {
    name_ = Verify(authorities.get(), now.wall);
    checked_against_ = authorities;
    checked_at_ = now.instant;
  }
  return name_;
}

absl::StatusOr<std::string> ClientCertificate::Verify(X509_STORE* authorities,
                                                      absl::Time now) const {
  STACK_OF(X509)* untrusted = sk_X509_new_null();
  const absl::Cleanup clean_up = [&] {
    sk_X509_free(untrusted);
    ERR_clear_error();
  };
  for (const Owned<X509>& certificate : chain_) sk_X509_push(untrusted, certificate.get());
  const Owned<X509_STORE_CTX> check(X509_STORE_CTX_new());
  if (X509_STORE_CTX_init(check.get(), authorities, chain_[0].get(), untrusted) != 1 ||
      X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT) != 1) {
    return Unauthorized("{}", TakeOpenSslError());
  }
  X509_STORE_CTX_set_time(check.get(), 0, absl::ToTimeT(now));
  if (X509_verify_cert(check.get()) != 1) {
    return Unauthorized("{}", X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get())));
  }
  return CommonName(chain_[0].get());
}

}  // namespace usage_adapter
