#include "kube/watch/decode.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "base/time.h"
#include "model/catalogue.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

constexpr auto kScrapeAnnotations = std::to_array<std::string_view>(
    {"metadata.annotations:prometheus.io/scrape", "metadata.annotations:prometheus.io/scheme",
     "metadata.annotations:prometheus.io/port", "metadata.annotations:prometheus.io/path",
     "metadata.annotations:prometheus.kserve.io/port",
     "metadata.annotations:prometheus.kserve.io/path"});

absl::Time TimeOf(Json time) { return ParseRfc3339(time.String()).value_or(absl::InfinitePast()); }

// What the API server reports has happened. If it is dated far ahead, our clock is behind.
Instant Happened(absl::Time time, const Moment& now) {
  return time > now.wall + kClockSkew ? now.instant : now.InstantOf(time);
}

Labels DecodeLabels(Json object) {
  std::vector<Labels::Pair> labels;
  for (const auto& [key, value] : object["metadata"]["labels"].Members()) {
    labels.emplace_back(key, value.String());
  }
  return Labels(labels);
}

int GpusOf(Json container) {
  const Json limits = container["resources"]["limits"];
  const double count = limits["nvidia.com/gpu"].Number().value_or(0) +
                       limits["nvidia.com/gpu.shared"].Number().value_or(0);
  return static_cast<int>(std::clamp(count, 0.0, 1024.0));
}

std::vector<Requirement> DecodeEqualities(Json labels) {
  std::vector<Requirement> requirements;
  for (const auto& [key, value] : labels.Members())
    requirements.push_back({key, Operator::kIn, {value.String()}});
  return requirements;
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

WorkloadRef DecodeTarget(Json target) {
  const std::string api_version = target["apiVersion"].String();
  const size_t slash = api_version.find('/');
  WorkloadRef ref{.group = slash == std::string::npos ? "" : api_version.substr(0, slash),
                  .kind = target["kind"].String(),
                  .name = target["name"].String()};
  // The controller takes a kind in lower case too.
  for (const DescribedKind& known : DescribedKinds()) {
    if (EqualsIgnoringCase(ref.kind, known.kind)) ref.kind = known.kind;
  }
  return ref;
}

// A manifest's numbers may come as text.
int64_t CountOr(Json count, int64_t otherwise) {
  const double number = count.Number().value_or(-1);
  return number >= 0 && number <= std::numeric_limits<int32_t>::max() ? static_cast<int64_t>(number)
                                                                      : otherwise;
}

ScalingRules DecodeRules(Json rules) {
  ScalingRules decoded;
  if (const int64_t window = CountOr(rules["stabilizationWindowSeconds"], -1); window >= 0) {
    decoded.stabilization = absl::Seconds(window);
  }
  const std::string select = rules["selectPolicy"].String();
  if (select == "Min") decoded.select = ScalingRules::Select::kLeastChange;
  if (select == "Disabled") decoded.select = ScalingRules::Select::kDisabled;
  for (const Json policy : rules["policies"].Items()) {
    decoded.policies.push_back({policy["type"].String() == "Percent", CountOr(policy["value"], 0),
                                absl::Seconds(CountOr(policy["periodSeconds"], 0))});
  }
  decoded.tolerance = ParseQuantity(rules["tolerance"].String()).value_or(decoded.tolerance);
  return decoded;
}

Pod::Phase DecodePhase(const std::string& phase) {
  if (phase == "Pending") return Pod::Phase::kPending;
  if (phase == "Running") return Pod::Phase::kRunning;
  return phase == "Succeeded" || phase == "Failed" ? Pod::Phase::kFinished : Pod::Phase::kUnknown;
}

// Tenants write these, so what could be no port, path or scheme is not kept.
Labels DecodeScrapeAnnotations(Json annotations) {
  std::vector<Labels::Pair> kept;
  for (const std::string_view field : kScrapeAnnotations) {
    const std::string_view key = field.substr(field.find(':') + 1);
    std::string value = annotations[key].String();
    if (value.empty() || value.size() > 200 || value.find('\n') != std::string::npos) continue;
    kept.emplace_back(key, std::move(value));
  }
  return Labels(kept);
}

bool IsSidecar(Json init_container) { return init_container["restartPolicy"].String() == "Always"; }

void DecodeRuns(Json pod, Pod& decoded) {
  std::vector<Json> statuses = pod["status"]["containerStatuses"].Items();
  for (const Json container : pod["spec"]["initContainers"].Items()) {
    for (const Json status : pod["status"]["initContainerStatuses"].Items()) {
      if (IsSidecar(container) && status["name"].String() == container["name"].String())
        statuses.push_back(status);
    }
  }
  for (const Json status : statuses) {
    decoded.restarts += status["restartCount"].Integer().value_or(0);
    decoded.containers_started =
        std::max(decoded.containers_started, TimeOf(status["state"]["running"]["startedAt"]));
  }
}

std::string FailureOf(Json status) {
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json container : status[list].Items()) {
      std::string reason = container["state"]["waiting"]["reason"].String();
      if (!reason.empty() && reason != "ContainerCreating" && reason != "PodInitializing")
        return reason;
    }
  }
  return "";
}

bool IsModelServersImage(const std::string& image) {
  return std::ranges::any_of(
      std::array{"vllm", "sglang", "text-generation-inference", "tritonserver", "/nim/",
                 "llama.cpp", "llm-d/"},
      [&](const char* part) { return image.find(part) != std::string::npos; });
}

void DecodeContainers(Json spec, Pod& pod) {
  std::vector<std::string> names;
  std::vector<Labels::Pair> ports;
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json container : spec[list].Items()) {
      names.push_back(container["name"].String());
      pod.serves_models = pod.serves_models || IsModelServersImage(container["image"].String());
      const bool runs_on = list == std::string_view("containers") || IsSidecar(container);
      if (runs_on) pod.gpus = static_cast<uint16_t>(pod.gpus + GpusOf(container));
      if (pod.gpu_container.empty() && pod.gpus > 0) pod.gpu_container = names.back();
      for (const Json port : container["ports"].Items()) {
        if (port["protocol"].Exists() && port["protocol"].String() != "TCP") continue;
        ports.emplace_back(std::to_string(CountOr(port["containerPort"], 0)),
                           port["name"].String());
      }
    }
  }
  for (const char* label : {"ai.gke.io/inference-server", "model.aibrix.ai/name", "llm-d.ai/model"})
    pod.serves_models = pod.serves_models || pod.labels.Find(label);
  pod.containers = Join(names, ",");
  pod.ports = Labels(ports);
}

void DecodeConditions(Json conditions, const Moment& now, Pod& pod) {
  for (const Json condition : conditions.Items()) {
    const std::string type = condition["type"].String();
    const bool holds = condition["status"].String() == "True";
    const auto since = [&] {
      const std::optional<absl::Time> time = ParseRfc3339(condition["lastTransitionTime"].String());
      return time ? Happened(*time, now) : pod.created;
    };
    if (type == "PodScheduled" && !holds) {
      pod.unscheduled = {since(), condition["reason"].String(), condition["message"].String()};
    } else if (type == "Ready" && holds) {
      const Instant ready = since();
      pod.ready = pod.phase == Pod::Phase::kRunning;
      // A container can restart so quickly that Ready is never seen to change.
      pod.first_ready = std::max(ready, Happened(pod.containers_started, now));
      // The node's clock stamps readiness, and may be behind the API server's.
      pod.created = std::min(pod.created, ready);
    } else if (type == "Ready" && pod.failure.empty() &&
               pod.containers_started != absl::InfinitePast() &&
               TimeOf(condition["lastTransitionTime"]) > pod.containers_started) {
      // It stopped being Ready after its containers started, so it had been by then.
      pod.first_ready = since();
    }
  }
}

Scale ScaleOf(Json object, Selector selector) {
  return {.selector = std::move(selector),
          .spec_replicas = object["spec"]["replicas"].Integer().value_or(0),
          .status_replicas = object["status"]["replicas"].Integer().value_or(0)};
}

}  // namespace

Selector DecodeSelector(Json selector) {
  std::vector<Requirement> requirements = DecodeEqualities(selector["matchLabels"]);
  for (const Json expression : selector["matchExpressions"].Items()) {
    requirements.push_back(DecodeExpression(expression));
  }
  return Selector(std::move(requirements));
}

std::vector<std::string_view> PodFields() {
  std::vector<std::string_view> fields = {"metadata.uid",
                                          "metadata.labels",
                                          "metadata.creationTimestamp",
                                          "metadata.deletionTimestamp",
                                          "metadata.ownerReferences.kind",
                                          "metadata.ownerReferences.name",
                                          "metadata.ownerReferences.controller",
                                          "spec.nodeName",
                                          "spec.hostNetwork",
                                          "spec.containers.name",
                                          "spec.containers.image",
                                          "spec.containers.ports",
                                          "spec.containers.resources.limits",
                                          "spec.initContainers.name",
                                          "spec.initContainers.ports",
                                          "spec.initContainers.restartPolicy",
                                          "spec.initContainers.resources.limits",
                                          "status.initContainerStatuses.name",
                                          "status.initContainerStatuses.restartCount",
                                          "status.initContainerStatuses.state.running",
                                          "status.initContainerStatuses.state.waiting.reason",
                                          "status.containerStatuses.state.waiting.reason",
                                          "status.phase",
                                          "status.podIP",
                                          "status.conditions",
                                          "status.containerStatuses.restartCount",
                                          "status.containerStatuses.state.running"};
  fields.insert(fields.end(), kScrapeAnnotations.begin(), kScrapeAnnotations.end());
  return fields;
}

Pod DecodePod(Json pod, const Moment& now) {
  const Json metadata = pod["metadata"];
  const Json status = pod["status"];
  Pod decoded{.name = metadata["name"].String(),
              .uid_hash = std::hash<std::string>()(metadata["uid"].String()),
              .labels = DecodeLabels(pod),
              .node = pod["spec"]["nodeName"].String(),
              .ip = status["podIP"].String(),
              .scrape_annotations = DecodeScrapeAnnotations(metadata["annotations"]),
              .failure = FailureOf(status),
              .created = Happened(TimeOf(metadata["creationTimestamp"]), now),
              .phase = DecodePhase(status["phase"].String()),
              .terminating = metadata["deletionTimestamp"].Exists(),
              .host_network = pod["spec"]["hostNetwork"].IsTrue()};
  for (const Json owner : metadata["ownerReferences"].Items()) {
    if (!owner["controller"].IsTrue()) continue;
    decoded.controller_kind = owner["kind"].String();
    decoded.controller_name = owner["name"].String();
  }
  DecodeContainers(pod["spec"], decoded);
  DecodeRuns(pod, decoded);
  DecodeConditions(status["conditions"], now, decoded);
  return decoded;
}

std::vector<std::string_view> NodeFields() {
  return {"metadata.labels", "metadata.annotations:container.googleapis.com/instance_id"};
}

Node DecodeNode(Json node) {
  return {.instance_id =
              node["metadata"]["annotations"]["container.googleapis.com/instance_id"].String(),
          .labels = DecodeLabels(node)};
}

std::vector<std::string_view> ServiceFields() { return {"spec.selector"}; }

Service DecodeService(Json service) {
  return {service["metadata"]["name"].String(),
          Selector(DecodeEqualities(service["spec"]["selector"]))};
}

std::vector<std::string_view> ScaledObjectFields() {
  return {"spec.triggers.type", "spec.triggers.metadata"};
}

ScaledObject DecodeScaledObject(Json object) {
  ScaledObject decoded{object["metadata"]["name"].String()};
  const std::vector<Json> triggers = object["spec"]["triggers"].Items();
  for (size_t i = 0; i < triggers.size(); ++i) {
    if (!triggers[i]["type"].String().starts_with("external")) continue;
    for (const auto& [key, value] : triggers[i]["metadata"].Members())
      decoded.triggers[i][key] = value.String();
  }
  return decoded;
}

std::vector<std::string_view> HpaFields() {
  return {"metadata.uid",     "status.currentReplicas", "spec.scaleTargetRef",
          "spec.metrics",     "spec.minReplicas",       "spec.maxReplicas",
          "spec.behavior",    "status.lastScaleTime",   "metadata.ownerReferences",
          "status.conditions"};
}

HpaMetric DecodeHpaMetric(Json metric, MetricType source) {
  // The controller goes by which field is set, whatever `type` says. Only an Object may set both.
  const Json target = metric["target"];
  const bool chooses_value = source == MetricType::kObject && target["type"].String() == "Value" &&
                             target["value"].Exists();
  const bool average = target["averageValue"].Exists() && !chooses_value;
  return {.name = metric["metric"]["name"].String(),
          .selector = DecodeSelector(metric["metric"]["selector"]),
          .type = average ? TargetType::kAverageValue : TargetType::kValue,
          .target = target[average ? "averageValue" : "value"].String(),
          .source = source,
          .object = DecodeTarget(metric["describedObject"])};
}

Hpa DecodeHpa(Json hpa, const Moment& now) {
  const Json spec = hpa["spec"];
  Hpa decoded{.name = hpa["metadata"]["name"].String(),
              .target = DecodeTarget(spec["scaleTargetRef"]),
              .has_behavior = spec["behavior"].Exists(),
              .scale_up = DecodeRules(spec["behavior"]["scaleUp"]),
              .scale_down = DecodeRules(spec["behavior"]["scaleDown"]),
              .last_scale_time = Happened(TimeOf(hpa["status"]["lastScaleTime"]), now),
              .uid = hpa["metadata"]["uid"].String(),
              .current_replicas = CountOr(hpa["status"]["currentReplicas"], 0)};
  decoded.min_replicas = CountOr(spec["minReplicas"], decoded.min_replicas);
  decoded.max_replicas = CountOr(spec["maxReplicas"], decoded.max_replicas);
  for (const Json owner : hpa["metadata"]["ownerReferences"].Items()) {
    if (owner["kind"].String() == "ScaledObject") decoded.scaled_object = owner["name"].String();
  }
  for (const Json condition : hpa["status"]["conditions"].Items()) {
    const std::string type = condition["type"].String();
    const std::string reason = condition["reason"].String();
    const bool fails = (type == "AbleToScale" || type == "ScalingActive") &&
                       condition["status"].String() == "False" && reason != "ScalingDisabled";
    if (!fails || !decoded.controller_failure.empty()) continue;
    decoded.controller_failure =
        fmt::format("{}: {}", reason, Excerpt(condition["message"].String(), 400));
    decoded.failing_since = Happened(TimeOf(condition["lastTransitionTime"]), now);
  }
  for (const Json entry : spec["metrics"].Items()) {
    if (entry["type"].String().ends_with("Resource")) decoded.has_resource_metric = true;
    for (const auto& [key, source] : kMetricSources) {
      if (entry[key].Exists()) decoded.metrics.push_back(DecodeHpaMetric(entry[key], source));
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
