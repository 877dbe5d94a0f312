// Certificates, on OpenSSL. This header makes and renews them, with no I/O; kube/registration/
// shares them between replicas. The others hold the one that the API port presents, and verify
// those of its clients.

#pragma once

#include <string>

#include <absl/time/time.h>

#include "base/status.h"

namespace usage_adapter {

struct PemIdentity {
  // Followed by any intermediate certificates.
  std::string certificate{};
  std::string key{};

  bool operator==(const PemIdentity&) const = default;
};

struct CertificateSpec {
  enum class Use { kAuthority, kServer, kClient };

  Use use = Use::kServer;
  std::string common_name{};
  // As OpenSSL writes them: "DNS:localhost,IP:127.0.0.1".
  std::string alternative_names{};
  absl::Time not_before{};
  absl::Time not_after{};
};

// Makes a P-256 key and its certificate, which is self-signed if `issuer` is null.
absl::StatusOr<PemIdentity> IssueCertificate(const CertificateSpec& spec,
                                             const PemIdentity* issuer = nullptr);

// A serving certificate that replicas share, and the authorities that clients must trust. Each
// certificate has an authority of its own, whose key is thrown away.
struct SharedCertificate {
  PemIdentity current{};
  // Made ahead of its use, so that clients trust it by then. Usually empty.
  PemIdentity next{};
  std::string bundle{};

  bool operator==(const SharedCertificate&) const = default;
};

struct RenewalPolicy {
  std::string host{};
  absl::Duration lifetime{};
};

// What `held` should be at `now`, which is mostly `held` itself. One that is damaged, expired or
// for another host is replaced at once. `trusted` says that clients have `held.bundle`.
absl::StatusOr<SharedCertificate> Renewed(SharedCertificate held, const RenewalPolicy& policy,
                                          bool trusted, absl::Time now);

}  // namespace usage_adapter
