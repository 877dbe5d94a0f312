#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "base/time.h"
#include "tls/openssl.h"

namespace usage_adapter {

using TrustedAuthorities = std::shared_ptr<X509_STORE>;

absl::StatusOr<TrustedAuthorities> ReadAuthorities(std::string_view pem);

// The certificate whose key a connection's client holds. For that connection's thread alone.
class ClientCertificate {
 public:
  // Null if the client sent none.
  static std::shared_ptr<ClientCertificate> Of(const SSL* connection);
  // The leaf first.
  explicit ClientCertificate(std::vector<Owned<X509>> chain) : chain_(std::move(chain)) {}

  // Its common name, if it is a client certificate that `authorities` signed and is valid `now`.
  // Checking a signature costs more than a whole request, so the outcome is reused for a moment.
  const absl::StatusOr<std::string>& VerifiedName(const TrustedAuthorities& authorities,
                                                  Moment now);

 private:
  absl::StatusOr<std::string> Verify(X509_STORE* authorities, absl::Time now) const;

  std::vector<Owned<X509>> chain_;
  TrustedAuthorities checked_against_;
  Instant checked_at_;
  absl::StatusOr<std::string> name_;
};

}  // namespace usage_adapter
