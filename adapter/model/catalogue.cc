#include "model/catalogue.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"

namespace usage_adapter {
namespace {

using enum Field;
using enum Unit;

constexpr FieldSet kGpuKeys = {kSource,       kGoogleProject, kLocation,      kCluster,
                               kResourceType, kMake,          kGoogleReducer, kNode,
                               kInstanceId,   kGpu,           kModel};
constexpr FieldSet kPodKeys = {
    kNamespace, kDeployment, kStatefulSet, kControllerName, kControllerType, kContainer,
    kPodLabel,  kPod,        kNode};

constexpr Wording GpuWording(std::string_view if_none) {
  return {"GPU",
          "GPU",
          "GPUs",
          "the GPUs",
          "the GPU drivers",
          if_none,
          "Check that they have GPUs that the source reports"};
}

constexpr Metric kNodeDutyCycle{
    .name = "node_gpu_duty_cycle",
    .description = "Percent of the time that the cluster's GPUs were busy, idle ones included.",
    .scope = Scope::kNode,
    .keys = kGpuKeys.With({kNodeLabel}),
    .signal = Signal::kPool,
    .resource_type = "k8s_node",
    .wording = GpuWording(
        "no live node in {1} has a valid sample of {0}. New GPUs take a few minutes to report; "
        "otherwise check the cluster that the source reads and any matchLabels. TPUs count only "
        "under Google's names")};

constexpr Metric kDutyCycle{
    .name = "gpu_duty_cycle",
    .description = "Percent of the time that the GPUs of this namespace's pods were busy.",
    .scope = Scope::kPod,
    .keys = kGpuKeys.With(kPodKeys),
    .signal = Signal::kOwn,
    .device_feed = kNodeDutyCycle.name,
    .resource_type = "k8s_container",
    .wording = GpuWording(
        "no live pod in {1} has a valid sample of {0}. New GPUs take a few minutes to report; "
        "otherwise check the namespace, the cluster that the source reads and any matchLabels. A "
        "dcgm-exporter needs --kubernetes, on GKE --kubernetes-gpu-id-type=device-name, and for "
        "DRA --kubernetes-enable-dra. TPUs count only under Google's names")};

constexpr Metric kMemoryUsage{
    .name = "gpu_memory_usage",
    .description = "Percent of GPU memory that this namespace's pods use.",
    .scope = Scope::kPod,
    .keys = kDutyCycle.keys,
    .signal = Signal::kOwn,
    .resource_type = kDutyCycle.resource_type,
    .wording = kDutyCycle.wording,
    .follows_load = false};

constexpr Metric GooglesNameFor(Metric metric, std::string_view name) {
  metric.name = name;
  metric.description = "";
  metric.lists_pods = metric.scope == Scope::kPod;
  metric.has_tpus = true;
  return metric;
}

constexpr Metric OfServers(std::string_view name, Unit unit, std::string_view description) {
  return {
      .name = name,
      .description = description,
      .unit = unit,
      .scope = Scope::kPod,
      .keys = kPodKeys.With({kSource, kModelName}),
      .reducer = unit == kCount ? kSum : kMean,
      .signal = Signal::kOwn,
      .wording =
          {name, "server", "models", "the servers", "the server's page",
           "no model server in {1} is being scraped. A workload's Ready pods are, once its HPA or "
           "ScaledObject names {0}; or give the inference source a selector that matches them"},
      .adds_series = unit == kCount,
      .asks_pods = true};
}

constexpr Metric OfQueues(std::string_view name, Unit unit, std::string_view description) {
  const FieldSet keys = {kSource, kQueue, kCohort, kPartition};
  if (unit == kCount || unit == kTotal) return {name, description, unit, Scope::kQueue, keys, kSum};
  return {name, description, unit, Scope::kQueue, keys.With({kResource}), kMax, Signal::kPool};
}

constexpr Metric OfShares(std::string_view name, Unit unit, std::string_view description) {
  return {name, description, unit, Scope::kShare, {kSource, kUser, kProject}, kMax};
}

constexpr auto kMetrics = std::to_array<Metric>({
    kDutyCycle,
    kMemoryUsage,
    kNodeDutyCycle,
    GooglesNameFor(kDutyCycle, "kubernetes.io|container|accelerator|duty_cycle"),
    GooglesNameFor(kNodeDutyCycle, "kubernetes.io|node|accelerator|duty_cycle"),

    OfServers("inference_requests", kCount,
              "Requests in flight at model servers: running and waiting."),
    OfServers("inference_requests_waiting", kCount, "Requests that wait at model servers."),
    OfServers("inference_kv_cache_usage", kPercent,
              "Percent of model servers' KV cache that is in use."),

    OfQueues("queue_usage", kPercent, "Percent of the most that the queue may use."),
    OfQueues("queue_usage_of_partition", kPercent, "Percent of the partition that the queue uses."),
    OfQueues("queue_usage_of_guarantee", kPercentOfShare,
             "Percent of its guarantee; above 100 it borrows."),

    OfQueues("queue_preempted_containers", kTotal, "Containers preempted, AMs included."),
    OfQueues("queue_preempted_am_containers", kTotal, "Application masters preempted."),
    OfQueues("queue_preempted_mb", kTotal, "Memory of the containers preempted."),
    OfQueues("queue_preempted_vcores", kTotal, "vCores of the containers preempted."),
    OfQueues("queue_preempted_workloads", kTotal, "Kueue Workloads preempted."),

    OfQueues("queue_allocated_mb", kCount, "Memory that containers or admitted Workloads hold."),
    OfQueues("queue_allocated_vcores", kCount,
             "vCores that containers or admitted Workloads hold."),
    OfQueues("queue_allocated_containers", kCount, "Containers held."),
    OfQueues("queue_pending_mb", kCount, "Memory asked for and not yet given."),
    OfQueues("queue_pending_vcores", kCount, "vCores asked for and not yet given."),
    OfQueues("queue_pending_containers", kCount, "Containers asked for and not yet given."),
    OfQueues("queue_reserved_mb", kCount, "Memory set aside for work that cannot start yet."),
    OfQueues("queue_reserved_vcores", kCount, "vCores set aside for work that cannot start yet."),
    OfQueues("queue_reserved_containers", kCount, "Containers that wait on a reservation."),
    OfQueues("queue_available_mb", kCount, "Memory left within the queue's share."),
    OfQueues("queue_available_vcores", kCount, "vCores left within the queue's share."),
    OfQueues("queue_aggregate_containers_allocated", kCount,
             "Containers given since the scheduler started."),
    OfQueues("queue_aggregate_containers_released", kCount,
             "Containers returned since the scheduler started."),
    OfQueues("queue_active_applications", kCount, "Applications that are asking for resources."),
    OfQueues("queue_active_users", kCount, "Users who are asking for resources."),
    OfQueues("queue_apps_pending", kCount, "Applications that wait to start."),
    OfQueues("queue_apps_running", kCount, "Applications that are running."),
    OfQueues("queue_apps_submitted", kCount, "Applications submitted since the scheduler started."),
    OfQueues("queue_apps_completed", kCount, "Applications completed since the scheduler started."),
    OfQueues("queue_apps_failed", kCount, "Applications failed since the scheduler started."),
    OfQueues("queue_apps_killed", kCount, "Applications killed since the scheduler started."),
    OfQueues("queue_running_0", kCount, "Applications running for under an hour."),
    OfQueues("queue_running_60", kCount, "Applications running for 1 to 5 hours."),
    OfQueues("queue_running_300", kCount, "Applications running for 5 to 24 hours."),
    OfQueues("queue_running_1440", kCount, "Applications running for over a day."),
    OfQueues("queue_allocated_gpus", kCount, "GPUs of quota that admitted Workloads hold."),
    OfQueues("queue_reserved_gpus", kCount,
             "GPUs of quota held by Workloads that await admission checks."),
    OfQueues("queue_borrowed_gpus", kCount, "GPUs that ClusterQueues hold beyond their own quota."),
    OfQueues("queue_pending_gpus", kCount, "GPUs that pending Workloads ask for."),
    OfQueues("queue_pending_workloads", kCount, "Workloads that wait for quota."),
    OfQueues("queue_reserving_workloads", kCount, "Workloads that hold quota, admitted or not."),
    OfQueues("queue_admitted_workloads", kCount, "Workloads that are admitted and not finished."),
    OfQueues("queue_pending_slots", kCount, "Grid Engine slots that wait and could run."),

    OfShares("share_usage", kPercent, "A user's or project's percent of all decayed usage."),
    OfShares("share_entitlement", kPercent,
             "Percent that the share tree grants a user or project."),
    OfShares("share_usage_of_entitlement", kPercentOfShare,
             "Percent of its entitlement that a user or project has used; it may pass 100."),
});

constexpr Metric ManagedDcgm(std::string_view name) {
  Metric metric = GooglesNameFor(kDutyCycle, name);
  metric.resource_type = "prometheus_target";
  metric.on_demand = true;
  return metric;
}

// What Google's GPU tutorial and managed DCGM call the duty cycle.
constexpr auto kDcgmMetrics = std::to_array<Metric>({
    ManagedDcgm("prometheus.googleapis.com|dcgm_fi_dev_gpu_util|gauge"),
    ManagedDcgm("prometheus.googleapis.com|dcgm_fi_dev_gpu_util|unknown"),
    ManagedDcgm("prometheus.googleapis.com|dcgm_fi_prof_gr_engine_active|gauge"),
    ManagedDcgm("prometheus.googleapis.com|dcgm_fi_prof_gr_engine_active|unknown"),
});

// Guides to prometheus-adapter have HPAs ask for the duty cycle by the exporter's name.
constexpr Metric kExportersDutyCycle = [] {
  Metric metric = kDutyCycle;
  metric.name = "DCGM_FI_DEV_GPU_UTIL";
  return metric;
}();

constexpr auto kDescribedKinds = std::to_array<DescribedKind>({
    {"", "Pod", "pods"},
    {"apps", "Deployment", "deployments.apps"},
    {"apps", "StatefulSet", "statefulsets.apps"},
    {"", "Service", "services"},
    {"", "Namespace", "namespaces"},
    {"", "Node", "nodes"},
});

constexpr Metric kPassThrough{.name = "a Cloud Monitoring metric",
                              .unit = kCount,
                              .scope = Scope::kGoogle,
                              .on_demand = true};

// The row points into `user`.
Metric RowOf(const UserMetric& user) {
  const bool counts = user.unit == UserMetric::Unit::kCount;
  const bool has_capacity = user.capacity > 0;
  const Unit unit = counts && !has_capacity ? kCount : kPercent;
  const Signal unless_per_pod = unit == kPercent ? Signal::kPool : Signal::kNone;
  const FieldSet keys = {kSource, kNamespace, kResultLabel};
  return {.name = user.name,
          .description = user.description,
          .unit = unit,
          .scope = user.per_pod ? Scope::kPod : Scope::kNamespace,
          .keys = user.per_pod ? keys.With(kPodKeys) : keys,
          // Each pod has a capacity of its own, while a queue's series share one.
          .reducer = counts && !(user.per_pod && has_capacity) ? kSum : kMean,
          .signal = user.per_pod ? Signal::kOwn : unless_per_pod,
          .wording = {user.name, "series", "series", "its series", "the metric's unit",
                      "{0} has no series for {1}. A series with a namespace label is served only "
                      "there, and a pod's only while it lives; check the metric's query and "
                      "trustedNamespaces, and the source's matchLabels"},
          .adds_series = counts};
}

const Metric* Named(std::span<const Metric> metrics, std::string_view name) {
  const auto metric = std::ranges::find_if(
      metrics, [&](const Metric& candidate) { return EqualsIgnoringCase(candidate.name, name); });
  return metric == metrics.end() ? nullptr : &*metric;
}

size_t EditsTo(std::string_view name, const Metric* metric) {
  return EditDistance(Lowercase(name.substr(0, 200)), metric->name);
}

bool IsGooglesName(std::string_view name) { return name.find('|') != std::string_view::npos; }

absl::Status UnknownName(std::string_view name, std::span<const Metric* const> choices,
                         const ApiGroup& group) {
  std::vector<std::string> names;
  for (const Metric* metric : choices) names.emplace_back(metric->name);
  const std::string nearest = Nearest(name, names);
  if (IsGooglesName(name) && EditDistance(Lowercase(name.substr(0, 200)), nearest) > 3) {
    return Forbidden.Because(Reason::kNotPassedThrough)(
        "{} is not built in, and pass-through does not allow it. Add {} to passthrough.prefixes in "
        "the adapter's config",
        Excerpt(name, 200), Excerpt(GooglePrefixOf(name), 100));
  }
  return NotFound.Because(Reason::kUnknownMetric)(
      "there is no metric \"{}\"; the nearest is {}. /apis/{} lists them all", Excerpt(name, 100),
      nearest, group.GroupVersion());
}

absl::Status CheckDescribes(const Metric& metric, std::string_view name, const Subject& subject) {
  if (const std::string_view version = DescribedKind::VersionLackedBy(subject.object);
      !version.empty()) {
    return NotFound("describedObject needs apiVersion: {} for a {}", version, subject.object.kind);
  }
  if (DescribedKind::Of(subject.object) == nullptr) {
    return NotFound(
        "no metric describes a {}. Use type: Pods, or describe a Deployment, a StatefulSet, a "
        "Service, a Pod or the Namespace",
        Excerpt(subject.object.kind, 100));
  }
  if (metric.IsPerPod()) {
    if (!subject.Is("Node")) return absl::OkStatus();
    return NotFound("{} is a metric of pods; nodes have {}", metric.name, kNodeDutyCycle.name);
  }
  if (metric.scope == Scope::kNode && subject.Is("Node")) return absl::OkStatus();
  if (metric.scope == Scope::kGoogle) {
    if (subject.Is("Pod")) return absl::OkStatus();
    return NotFound("pass-through serves {} for pods alone; use type: Pods or type: External",
                    Excerpt(name, 200));
  }
  return NotFound("{} is not a metric of {}; ask for it with type: External", metric.name,
                  subject.Is("Node") ? "nodes" : "pods");
}

}  // namespace

std::vector<ApiGroup> VersionsOf(const ApiGroup& group) {
  if (group.name == kCustomMetrics.name) return {kCustomMetrics, {group.name, "v1beta1"}};
  return {group};
}

std::span<const DescribedKind> DescribedKinds() { return kDescribedKinds; }

const DescribedKind* DescribedKind::Of(const WorkloadRef& object) {
  const auto* found = std::ranges::find_if(kDescribedKinds, [&](const DescribedKind& known) {
    return known.group == object.group && known.kind == object.kind;
  });
  return found == kDescribedKinds.end() ? nullptr : found;
}

std::string_view DescribedKind::VersionLackedBy(const WorkloadRef& object) {
  // Other groups may have kinds of the same name, but these two are Kubernetes' own.
  const bool is_own = object.group.empty() || object.group == "extensions";
  return is_own && Of({"apps", object.kind}) != nullptr ? "apps/v1" : "";
}

std::span<const Metric> AllMetrics() { return kMetrics; }

absl::StatusOr<const Metric*> FindMetric(std::string_view name) { return Catalogue().Find(name); }

void Catalogue::Add(UserMetric definition) {
  const auto entry = std::make_shared<Entry>(Entry{std::move(definition), {}});
  entry->metric = RowOf(entry->definition);
  user_metrics_.push_back(entry);
}

void Catalogue::Declare(std::string_view source_type, std::span<const std::string_view> metrics) {
  for (const std::string_view metric : metrics) {
    INVARIANT(Named(kMetrics, metric) != nullptr);
    types_[std::string(metric)].emplace_back(source_type);
  }
}

std::string Catalogue::TypesServing(const Metric& metric) const {
  const auto declared = types_.find(metric.feed);
  if (declared == types_.end()) return "";
  const std::span types = declared->second;
  return Join(types.first(types.size() - 1)) + (types.size() > 1 ? " or " : "") + types.back();
}

std::vector<const Metric*> Catalogue::Known() const {
  std::vector<const Metric*> known = Listed();
  for (const Metric& metric : kDcgmMetrics) known.push_back(&metric);
  known.push_back(&kExportersDutyCycle);
  return known;
}

std::vector<const Metric*> Catalogue::Listed() const {
  std::vector<const Metric*> listed;
  listed.reserve(kMetrics.size() + 1 + user_metrics_.size());
  for (const Metric& metric : kMetrics) listed.push_back(&metric);
  listed.push_back(&kHpaStatus);
  for (const auto& entry : user_metrics_) listed.push_back(&entry->metric);
  return listed;
}

std::vector<const Metric*> Catalogue::ListedForObjects() const {
  std::vector<const Metric*> listed = Listed();
  std::erase_if(listed, [](const Metric* metric) {
    return !metric->IsPerPod() && metric->scope != Scope::kNode;
  });
  listed.push_back(&kExportersDutyCycle);
  return listed;
}

const Metric* Catalogue::Lookup(std::string_view name) const {
  if (const Metric* built_in = Named(kMetrics, name)) return built_in;
  if (EqualsIgnoringCase(name, kHpaStatus.name)) return &kHpaStatus;
  for (const auto& entry : user_metrics_) {
    if (EqualsIgnoringCase(entry->metric.name, name)) return &entry->metric;
  }
  const std::string type = Lowercase(GoogleTypeOf(name));
  const auto covers = [&](const std::string& prefix) {
    return type.starts_with(Lowercase(GoogleTypeOf(prefix)));
  };
  if (!IsGooglesName(name) || std::ranges::none_of(prefixes_, covers)) return nullptr;
  const Metric* dcgm = Named(kDcgmMetrics, name);
  return dcgm == nullptr ? &kPassThrough : dcgm;
}

absl::StatusOr<const Metric*> Catalogue::Find(std::string_view name) const {
  if (const Metric* metric = Lookup(name)) return metric;
  return UnknownName(name, Listed(), kExternalMetrics);
}

absl::StatusOr<const Metric*> Catalogue::Find(std::string_view name, const Subject& subject) const {
  if (!subject.Exists()) return Find(name);
  const Metric* metric =
      EqualsIgnoringCase(name, kExportersDutyCycle.name) ? &kExportersDutyCycle : Lookup(name);
  if (metric == nullptr && subject.Is("Pod")) metric = Lookup(GoogleNameOfPodMetric(name));
  if (metric == nullptr) return UnknownName(name, ListedForObjects(), kCustomMetrics);
  RETURN_IF_ERROR(CheckDescribes(*metric, name, subject));
  return metric;
}

const Metric& Catalogue::Nearest(std::string_view name) const {
  return *std::ranges::min(Listed(), {}, std::bind_front(EditsTo, name));
}

bool IsUserMetricName(std::string_view name) {
  constexpr std::string_view kPrefix = "custom_";
  return name.starts_with(kPrefix) && name.size() > kPrefix.size() && name.size() <= 63 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

bool IsConfigurable(std::string_view name) {
  return name.starts_with("custom_") || IsGooglesName(name);
}

bool IsMisspellingOf(std::string_view name, const Metric& metric) {
  const std::string lower = Lowercase(name);
  // Its target would be in the wrong unit.
  const bool other_unit =
      lower.ends_with("_gb") || lower.ends_with("_gib") || lower.ends_with("_kb");
  return !other_unit && EditsTo(name, &metric) <= 3;
}

std::string GoogleTypeOf(std::string_view name) {
  std::string type(name);
  std::ranges::replace(type, '|', '/');
  return type;
}

std::string GoogleNameOfPodMetric(std::string_view name) {
  return fmt::format("{}{}", IsGooglesName(name) ? "" : "custom.googleapis.com|", name);
}

std::string GooglePrefixOf(std::string_view name) {
  return Lowercase(name.substr(0, name.find('|'))) + "/";
}

}  // namespace usage_adapter
