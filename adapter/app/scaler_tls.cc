#include "app/server.h"
#include "kube/registration/secrets.h"
#include "sources/common/http_options.h"
#include "tls/openssl.h"
#include "tls/serving_certificate.h"

namespace usage_adapter {
namespace {

// A new install's RBAC may be a moment behind its pods, and another replica may be writing.
constexpr int kSecretAttempts = 10;

absl::StatusOr<ScalerTls> FromSecret(const KedaOptions& options, KubeApi& api, const Clock& clock) {
  absl::StatusOr<ScalerCertificates> held;
  for (int attempt = 1; attempt <= kSecretAttempts; ++attempt) {
    held = OpenScalerSecret(api, options.secret, options.service, clock.Wall());
    if (held.ok() || absl::IsInvalidArgument(held.status())) break;
    SleepFor(absl::Milliseconds(100) * attempt, {});
  }
  RETURN_IF_ERROR(held.status());
  RETURN_IF_ERROR(ServingCertificate().Set(held->server));
  RETURN_IF_ERROR(ReadCertificates(held->authority).status());
  return ScalerTls{.identity = held->server, .client_ca = held->authority};
}

}  // namespace

// gRPC would take bad certificates, and then only fail each handshake.
absl::StatusOr<ScalerTls> LoadScalerTls(const KedaOptions& options, KubeApi* api,
                                        const Clock& clock) {
  if (!options.secret.empty() && api != nullptr) {
    return WithContext(fmt::format("Secret {}/{}", options.service.namespace_name, options.secret),
                       FromSecret(options, *api, clock));
  }
  if (!options.certificate_file.empty()) {
    RETURN_IF_ERROR(ServingCertificate().SetFromFiles(options.certificate_file, options.key_file));
    RETURN_IF_ERROR(TlsFiles{.ca_file = options.client_ca_file}.Load().status());
  }
  return ScalerTls{options.certificate_file, options.key_file, options.client_ca_file};
}

}  // namespace usage_adapter
