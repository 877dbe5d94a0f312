#include <algorithm>
#include <optional>

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "tls/issue.h"
#include "tls/openssl.h"

namespace usage_adapter {
namespace {

// The API server's clock may be behind ours.
constexpr absl::Duration kBackdating = absl::Hours(1);

struct Life {
  absl::Time issued;
  absl::Time expires;

  absl::Time After(double fraction) const { return issued + (expires - issued) * fraction; }
};

// Nothing unless a client that trusts `bundle` would accept the identity now.
std::optional<Life> LifeOf(const PemIdentity& identity, const std::string& bundle,
                           const std::string& host, absl::Time now) {
  const auto chain = ReadCertificates(identity.certificate);
  const auto key = ReadPrivateKey(identity.key);
  const auto authorities = ReadCertificates(bundle);
  if (!chain.ok() || !key.ok() || !authorities.ok()) return std::nullopt;
  X509* leaf = chain->front().get();
  const auto signed_leaf = [leaf](const Owned<X509>& authority) {
    return X509_verify(leaf, X509_get0_pubkey(authority.get())) == 1;
  };
  const bool whole = X509_check_private_key(leaf, key->get()) == 1 &&
                     X509_check_host(leaf, host.data(), host.size(), 0, nullptr) == 1 &&
                     std::ranges::any_of(*authorities, signed_leaf);
  ERR_clear_error();
  const Life life{TimeOf(*X509_get0_notBefore(leaf)) + kBackdating,
                  TimeOf(*X509_get0_notAfter(leaf))};
  if (!whole || now >= life.expires) return std::nullopt;
  return life;
}

// Adds the new certificate's authority to `bundle`.
absl::StatusOr<PemIdentity> IssueInto(std::string& bundle, const RenewalPolicy& policy,
                                      absl::Time now) {
  CertificateSpec spec{.use = CertificateSpec::Use::kAuthority,
                       .common_name = fmt::format("usage-adapter-ca@{}", absl::ToUnixMillis(now)),
                       .not_before = now - kBackdating,
                       .not_after = now + policy.lifetime};
  ASSIGN_OR_RETURN(const PemIdentity authority, IssueCertificate(spec));
  bundle += authority.certificate;
  spec.use = CertificateSpec::Use::kServer;
  spec.common_name = "usage-adapter";
  spec.alternative_names = "DNS:" + policy.host;
  return IssueCertificate(spec, &authority);
}

std::string WithoutExpired(const std::string& bundle, absl::Time now) {
  const auto authorities = ReadCertificates(bundle);
  std::string kept;
  if (!authorities.ok()) return kept;
  for (const Owned<X509>& authority : *authorities) {
    if (now < TimeOf(*X509_get0_notAfter(authority.get()))) kept += PemOf(*authority);
  }
  return kept;
}

}  // namespace

absl::StatusOr<SharedCertificate> Renewed(SharedCertificate held, const RenewalPolicy& policy,
                                          bool trusted, absl::Time now) {
  held.bundle = WithoutExpired(held.bundle, now);
  const std::optional<Life> current = LifeOf(held.current, held.bundle, policy.host, now);
  const std::optional<Life> next = LifeOf(held.next, held.bundle, policy.host, now);
  if (next) {
    // Every API server needs a moment to load a new bundle.
    const bool settled = current && now >= next->issued + (current->expires - current->issued) / 12;
    const bool urgent = !current || now >= current->After(11.0 / 12);
    if (urgent || (trusted && settled)) held.current = std::exchange(held.next, {});
  } else if (!current) {
    held.next = {};
    ASSIGN_OR_RETURN(held.current, IssueInto(held.bundle, policy, now));
  } else if (now >= current->After(2.0 / 3)) {
    ASSIGN_OR_RETURN(held.next, IssueInto(held.bundle, policy, now));
  }
  return held;
}

}  // namespace usage_adapter
