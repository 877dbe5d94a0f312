#include "kube/registration/objects.h"

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include "http/client/http_client.h"

namespace usage_adapter {
namespace {

constexpr const char* kManagedBy = "app.kubernetes.io/managed-by";

}  // namespace

absl::StatusOr<std::optional<JsonDocument>> GetIfExists(KubeApi& api, const std::string& path,
                                                        const std::stop_token& stop) {
  absl::StatusOr<JsonDocument> object = api.Get(path, {}, absl::Seconds(10), stop);
  if (absl::IsNotFound(object.status())) return std::nullopt;
  return object;
}

std::string SecretPath(const std::string& namespace_name, const std::string& name) {
  return fmt::format("/api/v1/namespaces/{}/secrets/{}", namespace_name, UrlEscape(name));
}

absl::StatusOr<JsonDocument> GetOrMakeSecret(KubeApi& api, const std::string& path,
                                             const std::string& name, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(std::optional<JsonDocument> object, GetIfExists(api, path, stop));
  if (object) return *std::move(object);
  // Only an apply lets RBAC limit creation to one name. It leaves alone any data that another
  // replica has written meanwhile.
  const nlohmann::json empty = {
      {"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", {{"name", name}}}};
  return api.Patch(path + "?fieldManager=usage-adapter", KubeApi::PatchType::kServerSideApply,
                   DumpJson(empty), stop);
}

nlohmann::json OurMetadata(const std::string& name, const OwnerRole& owner) {
  nlohmann::json metadata = {{"name", name}, {"labels", {{kManagedBy, "usage-adapter"}}}};
  if (owner.uid.empty()) return metadata;
  metadata["ownerReferences"].push_back({{"apiVersion", "rbac.authorization.k8s.io/v1"},
                                         {"kind", "ClusterRole"},
                                         {"name", owner.name},
                                         {"uid", owner.uid}});
  return metadata;
}

nlohmann::json DisowningMetadata() {
  return {{"ownerReferences", nullptr}, {"labels", {{kManagedBy, nullptr}}}};
}

bool IsMadeByUs(Json object) {
  return object["metadata"]["labels"][kManagedBy].String() == "usage-adapter";
}

std::string OwnerUidOf(Json object) {
  for (const Json owner : object["metadata"]["ownerReferences"].Items()) {
    if (owner["kind"].String() == "ClusterRole") return owner["uid"].String();
  }
  return "";
}

std::string BytesOf(Json field) {
  std::string bytes;
  return absl::Base64Unescape(field.String(), &bytes) ? bytes : "";
}

}  // namespace usage_adapter
