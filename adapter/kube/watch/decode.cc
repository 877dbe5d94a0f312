#include "kube/watch/decode.h"

#include <algorithm>

#include "base/text.h"
#include "base/time.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

absl::Time TimeOr(Json time, absl::Time otherwise) {
  return ParseRfc3339(time.String()).value_or(otherwise);
}

Labels DecodeLabels(Json object) {
  std::vector<Labels::Pair> labels;
  for (const auto& [key, value] : object["metadata"]["labels"].Members()) {
    labels.emplace_back(key, value.String());
  }
  return Labels(labels);
}

bool RequestsGpu(Json container) {
  const Json limits = container["resources"]["limits"];
  return limits["nvidia.com/gpu"].Number() > 0 || limits["nvidia.com/gpu.shared"].Number() > 0;
}

// An operator that Kubernetes lacks matches nothing; the HPA controller refuses to send it anyway.
Requirement DecodeExpression(Json expression) {
  const std::string key = expression["key"].String();
  const std::string op = expression["operator"].String();
  if (op == "In") return {key, Operator::kIn, expression["values"].Strings()};
  if (op == "NotIn") return {key, Operator::kNotIn, expression["values"].Strings()};
  if (op == "Exists") return {key, Operator::kExists};
  if (op == "DoesNotExist") return {key, Operator::kDoesNotExist};
  return {"", Operator::kIn};
}

HpaMetric DecodeExternalMetric(Json external) {
  // The controller goes by which field is set, whatever `type` says.
  const bool average = external["target"]["averageValue"].Exists();
  return {.name = external["metric"]["name"].String(),
          .selector = DecodeSelector(external["metric"]["selector"]),
          .type = average ? TargetType::kAverageValue : TargetType::kValue,
          .target = external["target"][average ? "averageValue" : "value"].String()};
}

WorkloadRef DecodeTarget(Json target) {
  const std::string api_version = target["apiVersion"].String();
  const size_t slash = api_version.find('/');
  WorkloadRef ref{.group = slash == std::string::npos ? "" : api_version.substr(0, slash),
                  .kind = target["kind"].String(),
                  .name = target["name"].String()};
  // The controller takes a kind in lower case too.
  for (const char* watched : {"Deployment", "StatefulSet"}) {
    if (EqualsIgnoringCase(ref.kind, watched)) ref.kind = watched;
  }
  return ref;
}

Scale ScaleOf(Json object, Selector selector) {
  return {.selector = std::move(selector),
          .spec_replicas = object["spec"]["replicas"].Integer().value_or(0),
          .status_replicas = object["status"]["replicas"].Integer().value_or(0)};
}

}  // namespace

Selector DecodeSelector(Json selector) {
  std::vector<Requirement> requirements;
  for (const auto& [key, value] : selector["matchLabels"].Members()) {
    requirements.push_back({key, Operator::kIn, {value.String()}});
  }
  for (const Json expression : selector["matchExpressions"].Items()) {
    requirements.push_back(DecodeExpression(expression));
  }
  return Selector(std::move(requirements));
}

std::vector<std::string_view> PodFields() {
  return {"metadata.uid",
          "metadata.labels",
          "metadata.creationTimestamp",
          "metadata.deletionTimestamp",
          "spec.nodeName",
          "spec.containers.name",
          "spec.containers.resources.limits",
          "spec.initContainers.name",
          "status.phase",
          "status.conditions.type",
          "status.conditions.status",
          "status.conditions.lastTransitionTime",
          "status.containerStatuses.restartCount",
          "status.containerStatuses.state.running"};
}

Pod DecodePod(Json pod) {
  const Json metadata = pod["metadata"];
  const Json status = pod["status"];
  const std::string phase = status["phase"].String();
  Pod decoded{.name = metadata["name"].String(),
              .uid = metadata["uid"].String(),
              .labels = DecodeLabels(pod),
              .node = pod["spec"]["nodeName"].String(),
              .created = TimeOr(metadata["creationTimestamp"], absl::InfinitePast()),
              .terminating = metadata["deletionTimestamp"].Exists(),
              .finished = phase == "Succeeded" || phase == "Failed"};
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json container : pod["spec"][list].Items()) {
      if (!decoded.gpu_container && RequestsGpu(container)) {
        decoded.gpu_container = static_cast<uint16_t>(decoded.containers.size());
      }
      decoded.containers.emplace_back(container["name"].String());
    }
  }
  for (const Json container : status["containerStatuses"].Items()) {
    decoded.restarts += container["restartCount"].Integer().value_or(0);
    decoded.containers_started =
        std::max(decoded.containers_started,
                 TimeOr(container["state"]["running"]["startedAt"], absl::InfinitePast()));
  }
  for (const Json condition : status["conditions"].Items()) {
    if (condition["type"].String() != "Ready" || condition["status"].String() != "True") continue;
    const absl::Time since = TimeOr(condition["lastTransitionTime"], decoded.created);
    decoded.ready = phase == "Running";
    // A container can restart so quickly that Ready is never seen to change.
    decoded.first_ready = std::max(since, decoded.containers_started);
    // The node's clock stamps readiness, and may be behind the API server's.
    decoded.created = std::min(decoded.created, since);
  }
  return decoded;
}

std::vector<std::string_view> NodeFields() { return {"metadata.labels", "metadata.annotations"}; }

Node DecodeNode(Json node) {
  return {.instance_id =
              node["metadata"]["annotations"]["container.googleapis.com/instance_id"].String(),
          .labels = DecodeLabels(node)};
}

std::vector<std::string_view> HpaFields() {
  return {"spec.scaleTargetRef",     "spec.metrics.external", "spec.minReplicas",
          "spec.maxReplicas",        "spec.behavior",         "status.lastScaleTime",
          "metadata.ownerReferences"};
}

Hpa DecodeHpa(Json hpa) {
  const auto tolerance = [&](std::string_view direction) {
    return ParseQuantity(hpa["spec"]["behavior"][direction]["tolerance"].String())
        .value_or(Hpa::kDefaultTolerance);
  };
  Hpa decoded{.name = hpa["metadata"]["name"].String(),
              .target = DecodeTarget(hpa["spec"]["scaleTargetRef"]),
              .has_behavior = hpa["spec"]["behavior"].Exists(),
              .last_scale_time = TimeOr(hpa["status"]["lastScaleTime"], absl::InfinitePast()),
              .scale_up_tolerance = tolerance("scaleUp"),
              .scale_down_tolerance = tolerance("scaleDown")};
  decoded.min_replicas = hpa["spec"]["minReplicas"].Integer().value_or(decoded.min_replicas);
  decoded.max_replicas = hpa["spec"]["maxReplicas"].Integer().value_or(decoded.max_replicas);
  for (const Json owner : hpa["metadata"]["ownerReferences"].Items()) {
    if (owner["kind"].String() == "ScaledObject") decoded.scaled_object = owner["name"].String();
  }
  for (const Json metric : hpa["spec"]["metrics"].Items()) {
    if (metric["external"].Exists()) {
      decoded.metrics.push_back(DecodeExternalMetric(metric["external"]));
    }
  }
  return decoded;
}

std::vector<std::string_view> WorkloadFields() {
  return {"spec.selector", "spec.replicas", "status.replicas"};
}

Scale DecodeWorkload(Json workload) {
  return ScaleOf(workload, DecodeSelector(workload["spec"]["selector"]));
}

absl::StatusOr<Scale> DecodeScale(Json scale) {
  ASSIGN_OR_RETURN(Selector selector, Selector::Parse(scale["status"]["selector"].String()));
  Scale decoded = ScaleOf(scale, std::move(selector));
  if (decoded.spec_replicas > 0 && decoded.selector.requirements().empty()) {
    return Unavailable(
        "it has no status.selector, so its pods are unknown. Set labelSelectorPath "
        "in its CustomResourceDefinition");
  }
  return decoded;
}

}  // namespace usage_adapter
