#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include "kube/registration/secrets.h"

namespace usage_adapter {
namespace {

// In a merge patch, null removes the key.
nlohmann::json DataValue(const std::string& bytes) {
  return bytes.empty() ? nlohmann::json() : nlohmann::json(absl::Base64Escape(bytes));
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

}  // namespace usage_adapter
