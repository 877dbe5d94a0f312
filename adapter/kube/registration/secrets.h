#pragma once

#include <string>

#include "kube/client/kube_api.h"
#include "kube/registration/api_service.h"
#include "kube/registration/objects.h"
#include "tls/issue.h"

namespace usage_adapter {

// The Secret in which replicas keep their certificate. Each write names the version that it
// replaces, so of two replicas that write at once, one wins and the other gets a Conflict.
class CertificateSecret {
 public:
  // Makes an empty one if there is none. One that someone else filled is an error.
  static absl::StatusOr<CertificateSecret> Open(KubeApi& api, const std::string& namespace_name,
                                                const std::string& name,
                                                const std::stop_token& stop);

  const SharedCertificate& certificate() const { return certificate_; }
  // Once. It writes only if something differs.
  absl::Status Save(const SharedCertificate& certificate, const OwnerRole& owner,
                    const std::stop_token& stop);

 private:
  CertificateSecret(KubeApi& api, std::string path, JsonDocument object);

  KubeApi* api_;
  std::string path_;
  JsonDocument object_;
  SharedCertificate certificate_;
};

// What the KEDA port serves with, and the only authority whose clients it admits.
struct ScalerCertificates {
  PemIdentity server{};
  std::string authority{};
};

// Reads them from a Secret of the Service's namespace, which also holds KEDA's client certificate.
// If it is absent or empty, makes all three first and throws the authority's key away. Of replicas
// that do so at once, one wins and the others get a Conflict.
absl::StatusOr<ScalerCertificates> OpenScalerSecret(KubeApi& api, const std::string& secret,
                                                    const ServiceRef& service, absl::Time now);

}  // namespace usage_adapter
