#include "kube/registration/secrets.h"

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

namespace usage_adapter {
namespace {

// In a merge patch, null removes the key.
nlohmann::json DataValue(const std::string& bytes) {
  return bytes.empty() ? nlohmann::json() : nlohmann::json(absl::Base64Escape(bytes));
}

// KEDA's copy of the client certificate cannot be renewed from here, so they are made to last.
absl::StatusOr<nlohmann::json> IssueScalerData(const ServiceRef& service, absl::Time now) {
  CertificateSpec spec{.use = CertificateSpec::Use::kAuthority,
                       .common_name = "usage-adapter-keda-ca",
                       .not_before = now - absl::Hours(1),
                       .not_after = now + absl::Hours(10 * 365 * 24)};
  ASSIGN_OR_RETURN(const PemIdentity authority, IssueCertificate(spec));
  spec.use = CertificateSpec::Use::kClient;
  spec.common_name = "keda";
  ASSIGN_OR_RETURN(const PemIdentity client, IssueCertificate(spec, &authority));
  spec.use = CertificateSpec::Use::kServer;
  spec.common_name = "usage-adapter";
  spec.alternative_names = fmt::format("DNS:{0},DNS:{0}.{1},DNS:{2},DNS:{2}.cluster.local",
                                       service.name, service.namespace_name, service.Host());
  ASSIGN_OR_RETURN(const PemIdentity server, IssueCertificate(spec, &authority));
  return nlohmann::json{{"ca.crt", absl::Base64Escape(authority.certificate)},
                        {"tls.crt", absl::Base64Escape(server.certificate)},
                        {"tls.key", absl::Base64Escape(server.key)},
                        {"client.crt", absl::Base64Escape(client.certificate)},
                        {"client.key", absl::Base64Escape(client.key)}};
}

}  // namespace

CertificateSecret::CertificateSecret(KubeApi& api, std::string path, JsonDocument object)
    : api_(&api), path_(std::move(path)), object_(std::move(object)) {
  const Json data = object_["data"];
  certificate_ = {.current = {BytesOf(data["tls.crt"]), BytesOf(data["tls.key"])},
                  .next = {BytesOf(data["next.crt"]), BytesOf(data["next.key"])},
                  .bundle = BytesOf(data["ca.crt"])};
}

absl::StatusOr<CertificateSecret> CertificateSecret::Open(KubeApi& api,
                                                          const std::string& namespace_name,
                                                          const std::string& name,
                                                          const std::stop_token& stop) {
  const std::string path = SecretPath(namespace_name, name);
  ASSIGN_OR_RETURN(JsonDocument object, GetOrMakeSecret(api, path, name, stop));
  if (!IsMadeByUs(object.root()) && !object["data"].Members().empty()) {
    return Forbidden("it holds someone else's data; give --tls-secret another name");
  }
  return CertificateSecret(api, path, std::move(object));
}

absl::Status CertificateSecret::Save(const SharedCertificate& certificate, const OwnerRole& owner,
                                     const std::stop_token& stop) {
  const bool owned = owner.uid.empty() || OwnerUidOf(object_.root()) == owner.uid;
  if (certificate == certificate_ && owned) return absl::OkStatus();
  nlohmann::json patch;
  patch["metadata"] = OurMetadata(object_["metadata"]["name"].String(), owner);
  patch["metadata"]["resourceVersion"] = object_["metadata"]["resourceVersion"].String();
  patch["data"] = {{"tls.crt", DataValue(certificate.current.certificate)},
                   {"tls.key", DataValue(certificate.current.key)},
                   {"next.crt", DataValue(certificate.next.certificate)},
                   {"next.key", DataValue(certificate.next.key)},
                   {"ca.crt", DataValue(certificate.bundle)}};
  return api_->Patch(path_, KubeApi::PatchType::kMerge, DumpJson(patch), stop).status();
}

absl::StatusOr<ScalerCertificates> OpenScalerSecret(KubeApi& api, const std::string& secret,
                                                    const ServiceRef& service, absl::Time now) {
  const std::string path = SecretPath(service.namespace_name, secret);
  ASSIGN_OR_RETURN(JsonDocument object, GetOrMakeSecret(api, path, secret, {}));
  if (object["data"].Members().empty()) {
    nlohmann::json patch;
    patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].String();
    ASSIGN_OR_RETURN(patch["data"], IssueScalerData(service, now));
    ASSIGN_OR_RETURN(object, api.Patch(path, KubeApi::PatchType::kMerge, DumpJson(patch), {}));
  }
  const Json data = object["data"];
  const ScalerCertificates held{{BytesOf(data["tls.crt"]), BytesOf(data["tls.key"])},
                                BytesOf(data["ca.crt"])};
  if (held.server.certificate.empty() || held.server.key.empty() || held.authority.empty()) {
    return BadRequest(
        "it holds data, but not ca.crt, tls.crt and tls.key; delete it, or name another");
  }
  return held;
}

}  // namespace usage_adapter
