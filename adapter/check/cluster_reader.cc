#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/time.h"
#include "check/cluster_rules.h"
#include "http/client/http_client.h"
#include "kube/watch/decode.h"
#include "kube/watch/scale_reader.h"
#include "model/catalogue.h"

namespace usage_adapter {

namespace {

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

absl::StatusOr<JsonDocument> ClusterReader::Get(const std::string& path) const {
  return api_.Get(path, {}, absl::Seconds(30), {});
}

absl::StatusOr<ManifestFile> ClusterReader::List(const std::string& group_version,
                                                 const std::string& plural,
                                                 const std::string& namespace_name) const {
  const std::string scope =
      namespace_name.empty() ? "" : "/namespaces/" + UrlEscape(namespace_name);
  ASSIGN_OR_RETURN(const JsonDocument list,
                   Get(fmt::format("/apis/{}{}/{}", group_version, scope, plural)));
  return ReadManifests(list.ToString(), "the API server's list");
}

absl::StatusOr<std::vector<Manifest>> ClusterReader::Hpas(const std::string& namespace_name) const {
  ASSIGN_OR_RETURN(ManifestFile file,
                   List("autoscaling/v2", "horizontalpodautoscalers", namespace_name));
  return std::move(file.hpas);
}

absl::StatusOr<std::vector<Manifest>> ClusterReader::ScaledObjects(
    const std::string& namespace_name) const {
  // RBAC answers before the API server says that there is no such resource, but not for discovery.
  RETURN_IF_ERROR(Get("/apis/keda.sh/v1alpha1").status());
  ASSIGN_OR_RETURN(ManifestFile file, List("keda.sh/v1alpha1", "scaledobjects", namespace_name));
  return std::move(file.scaled_objects);
}

absl::StatusOr<std::vector<Pod>> ClusterReader::PodsOf(const std::string& namespace_name,
                                                       const WorkloadRef& workload,
                                                       const Moment& now) const {
  ASSIGN_OR_RETURN(const Scale scale, ScaleReader(api_).Read(namespace_name, workload, {}));
  ASSIGN_OR_RETURN(const JsonDocument list,
                   Get(fmt::format("/api/v1/namespaces/{}/pods?labelSelector={}", namespace_name,
                                   UrlEscape(scale.selector.ToString()))));
  std::vector<Pod> pods;
  for (const Json object : list["items"].Items()) pods.push_back(DecodePod(object, now));
  std::erase_if(pods, [&](const Pod& pod) { return !pod.IsLive() || scale.spec_replicas == 0; });
  return pods;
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
