#include <nlohmann/json.hpp>

#include "base/text.h"
#include "check/cluster_rules.h"
#include "http/client/http_client.h"
#include "model/catalogue.h"

namespace usage_adapter {

namespace {

constexpr absl::Duration kTimeout = absl::Seconds(30);

std::string ScopeOf(const std::string& namespace_name) {
  return namespace_name.empty() ? "" : "/namespaces/" + UrlEscape(namespace_name);
}

std::string PathOf(const MetricRequest& request) {
  const Subject& subject = request.subject;
  const std::string place =
      fmt::format("/apis/{}/namespaces/{}",
                  (subject.Exists() ? kCustomMetrics : kExternalMetrics).GroupVersion(),
                  request.namespace_name);
  const DescribedKind* kind = DescribedKind::Of(subject.object);
  if (kind == nullptr)
    return fmt::format("{}/{}?labelSelector={}", place, UrlEscape(request.metric),
                       UrlEscape(request.selector));
  const std::string object =
      subject.Is("Namespace")
          ? "metrics"
          : fmt::format("{}/{}", kind->resource,
                        UrlEscape(subject.IsEach() ? "*" : subject.object.name));
  return fmt::format("{}/{}/{}?labelSelector={}&metricLabelSelector={}", place, object,
                     UrlEscape(request.metric), UrlEscape(subject.selector.ToString()),
                     UrlEscape(request.selector));
}

}  // namespace

bool ListsOurMetrics(const JsonDocument& discovery) {
  return std::ranges::any_of(discovery["resources"].Items(), [](Json resource) {
    return resource["kind"].String() == "NodeGpuDutyCycle" ||
           resource["name"].String() == "nodes/node_gpu_duty_cycle";
  });
}

absl::StatusOr<JsonDocument> ClusterReader::Get(const std::string& path) const {
  return api_.Get(path, {}, kTimeout, {});
}

absl::StatusOr<ManifestFile> ClusterReader::List(const std::string& group_version,
                                                 const std::string& plural,
                                                 const std::string& namespace_name) const {
  JsonFields keep;
  // These leave out managedFields and the status, which are most of a list.
  for (const char* field :
       {"apiVersion", "kind", "items.apiVersion", "items.kind", "items.spec", "items.metadata.name",
        "items.metadata.namespace", "items.metadata.labels", "items.metadata.annotations",
        "items.metadata.ownerReferences", "items.metadata.finalizers"})
    keep.Add(field);
  ASSIGN_OR_RETURN(const JsonDocument list, api_.Get(fmt::format("/apis/{}{}/{}", group_version,
                                                                 ScopeOf(namespace_name), plural),
                                                     keep, kTimeout, {}));
  return ReadManifests(list.ToString(), "the API server's list");
}

absl::StatusOr<std::vector<Manifest>> ClusterReader::Hpas(const std::string& namespace_name) const {
  ASSIGN_OR_RETURN(ManifestFile file,
                   List("autoscaling/v2", "horizontalpodautoscalers", namespace_name));
  return std::move(file.hpas);
}

absl::StatusOr<std::vector<Manifest>> ClusterReader::Scaled(
    const std::string& plural, const std::string& namespace_name) const {
  // RBAC answers before the API server says that there is no such resource, but not for discovery.
  ASSIGN_OR_RETURN(const JsonDocument discovery, Get("/apis/keda.sh/v1alpha1"));
  const auto is_it = [&](Json resource) { return resource["name"].String() == plural; };
  if (std::ranges::none_of(discovery["resources"].Items(), is_it))
    return NotFound("there are no {}", plural);
  ASSIGN_OR_RETURN(ManifestFile file, List("keda.sh/v1alpha1", plural, namespace_name));
  return std::move(file.scaled);
}

absl::StatusOr<ApiGroup> ClusterReader::FindAdapter() const {
  absl::Status unreachable;
  for (const ApiGroup& group : {kExternalMetrics, kCustomMetrics}) {
    const absl::StatusOr<JsonDocument> discovery = Get("/apis/" + group.GroupVersion());
    if (discovery.ok() && ListsOurMetrics(*discovery)) return group;
    if (!absl::IsNotFound(discovery.status()))
      unreachable.Update(WithContext(group.name, discovery.status()));
  }
  RETURN_IF_ERROR(unreachable);
  return NotFound(
      "usage-adapter holds neither metrics API group here, so it cannot be asked. Beside KEDA, "
      "install its chart with apiService.custom=true");
}

absl::StatusOr<JsonDocument> ClusterReader::Statuses(const ApiGroup& group,
                                                     const std::string& namespace_name,
                                                     const std::string& selector,
                                                     bool explain) const {
  absl::StatusOr<JsonDocument> reply = Get(
      fmt::format("/apis/{}{}/{}?labelSelector={}{}", group.GroupVersion(), ScopeOf(namespace_name),
                  kHpaStatus.name, UrlEscape(selector), explain ? "&explain=true" : ""));
  if (reply.ok()) return reply;
  return InServersWords(reply.status());
}

absl::StatusOr<JsonDocument> ClusterReader::ReadMetric(const MetricRequest& request,
                                                       bool explain) const {
  absl::StatusOr<JsonDocument> reply = Get(PathOf(request) + (explain ? "&explain=true" : ""));
  if (reply.ok()) return reply;
  return InServersWords(reply.status());
}

absl::StatusOr<bool> ClusterReader::IsAllowed(const std::string& user,
                                              const Permission& permission) const {
  nlohmann::json spec = {{"user", user},
                         {"groups", nlohmann::json::array({"system:authenticated"})}};
  if (const std::vector<std::string> parts = Split(user, ':'); parts.size() == 4) {
    spec["groups"].push_back("system:serviceaccounts");
    spec["groups"].push_back("system:serviceaccounts:" + parts[2]);
  }
  spec["resourceAttributes"] = {
      {"verb", permission.verb},         {"group", permission.group},
      {"resource", permission.resource}, {"subresource", permission.subresource},
      {"name", permission.name},         {"namespace", permission.namespace_name}};
  const nlohmann::json review = {
      {"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SubjectAccessReview"}, {"spec", spec}};
  ASSIGN_OR_RETURN(
      const JsonDocument verdict,
      api_.Post("/apis/authorization.k8s.io/v1/subjectaccessreviews", DumpJson(review), {}, {}));
  return verdict["status"]["allowed"].IsTrue();
}

absl::StatusOr<std::string> ClusterReader::UserOf(const ObjectKey& deployment) const {
  // The adapter's own role may list, but not get.
  ASSIGN_OR_RETURN(
      const JsonDocument list,
      Get(fmt::format("/apis/apps/v1/namespaces/{}/deployments?fieldSelector=metadata.name%3D{}",
                      UrlEscape(deployment.namespace_name), UrlEscape(deployment.name))));
  const std::vector<Json> found = list["items"].Items();
  if (found.empty()) {
    return NotFound("there is no Deployment {}/{}", deployment.namespace_name, deployment.name);
  }
  const std::string account = found[0]["spec"]["template"]["spec"]["serviceAccountName"].String();
  return fmt::format("system:serviceaccount:{}:{}", deployment.namespace_name,
                     account.empty() ? "default" : account);
}

}  // namespace usage_adapter
