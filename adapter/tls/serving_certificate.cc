#include "tls/serving_certificate.h"

#include <openssl/ssl.h>

#include "os/system.h"
#include "telemetry/log.h"
#include "tls/openssl.h"

namespace usage_adapter {
namespace {

absl::StatusOr<std::shared_ptr<SSL_CTX>> MakeContext(const PemIdentity& identity) {
  ASSIGN_OR_RETURN(const auto chain, ReadCertificates(identity.certificate));
  ASSIGN_OR_RETURN(const auto key, ReadPrivateKey(identity.key));
  if (X509_check_private_key(chain[0].get(), key.get()) != 1) {
    return BadRequest("the key is not the certificate's ({})", TakeOpenSslError());
  }

  std::shared_ptr<SSL_CTX> owner(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = owner.get();
  bool usable = context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
                SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") &&
                SSL_CTX_use_certificate(context, chain[0].get()) &&
                SSL_CTX_use_PrivateKey(context, key.get());
  for (size_t i = 1; usable && i < chain.size(); ++i) {
    usable = SSL_CTX_add1_chain_cert(context, chain[i].get());
  }
  if (!usable) return BadRequest("the certificate cannot be used ({})", TakeOpenSslError());

  // The handshake proves that a client holds its certificate's key. Who signed that is checked for
  // each request, so that open connections follow a change of CA.
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(context, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
  // A resumed session would lack the client's intermediate certificates.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  return owner;
}

}  // namespace

absl::Status ServingCertificate::Set(const PemIdentity& identity) {
  const bool replacing = Context() != nullptr;
  if (replacing && identity == identity_) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::shared_ptr<SSL_CTX> context, MakeContext(identity));
  context_.Set(std::move(context));
  identity_ = identity;
  if (replacing) LogInfo("serving a new certificate");
  return absl::OkStatus();
}

absl::Time ServingCertificate::Expiry() const {
  return TimeOf(*X509_get0_notAfter(SSL_CTX_get0_certificate(Context().get())));
}

absl::Status ServingCertificate::SetFromFiles(const std::string& certificate_file,
                                              const std::string& key_file) {
  PemIdentity identity;
  ASSIGN_OR_RETURN(identity.certificate, ReadFile(certificate_file));
  ASSIGN_OR_RETURN(identity.key, ReadFile(key_file));
  return WithContext(certificate_file + " and " + key_file, Set(identity));
}

}  // namespace usage_adapter
