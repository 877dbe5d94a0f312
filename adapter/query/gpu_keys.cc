#include "query/gpu_keys.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "query/parsed_request.h"

namespace usage_adapter {
namespace {

using enum Field;
using enum SelectorKey::Group;

enum class Metrics { kAll, kPerPod, kPerNode };
enum class Needs { kNothing, kCluster };

struct KeyRow {
  Field field;
  SelectorKey::Group group;
  Metrics metrics;
  Needs needs;
  // The shortest first. One that ends in a dot is followed by a label's key.
  std::array<std::string_view, 5> spellings;
};

// clang-format off
constexpr auto kKeys = std::to_array<KeyRow>({
    {kSource,         kOrigin,   Metrics::kAll,     Needs::kNothing, {"source"}},
    {kNamespace,      kWorkload, Metrics::kPerPod,  Needs::kNothing, {"namespace", "resource.labels.namespace_name", "resource.labels.namespace", "metric.labels.namespace", "metric.labels.exported_namespace"}},
    {kDeployment,     kWorkload, Metrics::kPerPod,  Needs::kCluster, {"deployment"}},
    {kStatefulSet,    kWorkload, Metrics::kPerPod,  Needs::kCluster, {"statefulset"}},
    {kContainer,      kWorkload, Metrics::kPerPod,  Needs::kNothing, {"container", "resource.labels.container_name", "metric.labels.container", "metric.labels.exported_container"}},
    {kPodLabel,       kWorkload, Metrics::kPerPod,  Needs::kCluster, {"label.", "metadata.user_labels."}},
    {kPod,            kHardware, Metrics::kPerPod,  Needs::kNothing, {"pod", "resource.labels.pod_name", "metric.labels.pod", "metric.labels.exported_pod"}},
    {kNode,           kHardware, Metrics::kAll,     Needs::kNothing, {"node", "resource.labels.node_name", "metadata.system_labels.node_name", "metric.labels.Hostname"}},
    {kInstanceId,     kHardware, Metrics::kAll,     Needs::kCluster, {"instance_id", "resource.labels.instance_id"}},
    {kGpu,            kHardware, Metrics::kAll,     Needs::kNothing, {"gpu", "metric.labels.accelerator_id", "metric.labels.UUID"}},
    {kModel,          kHardware, Metrics::kAll,     Needs::kNothing, {"model", "metric.labels.model", "metric.labels.modelName"}},
    {kMake,           kOrigin,   Metrics::kAll,     Needs::kNothing, {"metric.labels.make"}},
    {kProject,        kOrigin,   Metrics::kAll,     Needs::kNothing, {"resource.labels.project_id"}},
    {kLocation,       kOrigin,   Metrics::kAll,     Needs::kNothing, {"resource.labels.location"}},
    {kCluster,        kOrigin,   Metrics::kAll,     Needs::kNothing, {"resource.labels.cluster_name", "resource.labels.cluster"}},
    {kResourceType,   kOrigin,   Metrics::kAll,     Needs::kNothing, {"resource.type"}},
    {kControllerName, kWorkload, Metrics::kPerPod,  Needs::kCluster, {"metadata.system_labels.top_level_controller_name"}},
    {kControllerType, kWorkload, Metrics::kPerPod,  Needs::kCluster, {"metadata.system_labels.top_level_controller_type"}},
    {kNodeLabel,      kHardware, Metrics::kPerNode, Needs::kCluster, {"metadata.user_labels."}},
});
// clang-format on

bool Applies(const KeyRow& key, const Metric& metric) {
  if (metric.user != nullptr) {
    if (key.field == kSource || key.field == kNamespace) return true;
    return metric.IsPerPod() && (key.group == kWorkload || key.field == kPod || key.field == kNode);
  }
  return key.metrics != (metric.IsPerPod() ? Metrics::kPerNode : Metrics::kPerPod);
}

absl::Status UnknownKey(std::string_view spelling, const Metric& metric) {
  std::vector<std::string> ours;
  std::vector<std::string> googles = {"reducer"};
  for (const KeyRow& key : kKeys) {
    for (const std::string_view known : key.spellings) {
      if (known.empty() || !Applies(key, metric)) continue;
      const bool is_ours = known.find('.') >= known.size() - 1;
      (is_ours ? ours : googles)
          .push_back(std::string(known) + (known.ends_with('.') ? "KEY" : ""));
    }
  }
  if (spelling.starts_with("resource.") || spelling.starts_with("met")) {
    ours.insert(ours.end(), googles.begin(), googles.end());
  }
  absl::Status unknown = UnknownKeyError(spelling, metric, std::move(ours));
  if (!metric.IsPerPod()) return unknown;
  return BadRequest("{}. For a pod label, write label.{}", MessageOf(unknown),
                    Excerpt(spelling, 100));
}

std::vector<std::string_view> IfKnown(std::string_view value) {
  if (value.empty()) return {};
  return {value};
}

std::vector<std::string_view> LabelValue(const Labels& labels, std::string_view key) {
  const std::optional<std::string_view> value = labels.Find(key);
  if (!value) return {};
  return {*value};
}

std::vector<std::string_view> WorkloadValues(const SeriesRow& row, Field field) {
  std::vector<std::string_view> values;
  if (row.pod == nullptr) return values;
  for (const Workload* workload : row.pod->workloads) {
    const WorkloadRef& ref = workload->ref;
    if (field == kDeployment && !ref.IsDeployment()) continue;
    if (field == kStatefulSet && !ref.IsStatefulSet()) continue;
    values.emplace_back(field == kControllerType ? ref.kind : ref.name);
  }
  return values;
}

std::string_view NodeName(const SeriesRow& row) {
  const bool scheduled = row.pod != nullptr && !row.pod->pod->node.empty();
  return scheduled ? row.pod->pod->node : row.series->node;
}

}  // namespace

absl::StatusOr<SelectorKey> SelectorKey::Find(std::string_view spelling, const Metric& metric) {
  for (const KeyRow& key : kKeys) {
    const auto* known = std::ranges::find_if(key.spellings, [&](std::string_view candidate) {
      if (!candidate.ends_with('.')) return !candidate.empty() && candidate == spelling;
      return spelling.starts_with(candidate) && spelling != candidate;
    });
    if (known == key.spellings.end() || !Applies(key, metric)) continue;
    const std::string label(spelling.substr(known->size()));
    return SelectorKey{.field = key.field,
                       .group = key.group,
                       .needs_cluster = key.needs == Needs::kCluster,
                       .name = std::string(key.spellings[0]) + label,
                       .label = label};
  }
  if (metric.user == nullptr) return UnknownKey(spelling, metric);
  return SelectorKey{
      .field = kResultLabel, .name = std::string(spelling), .label = std::string(spelling)};
}

std::vector<std::string_view> SelectorKey::ValuesOf(const SeriesRow& row) const {
  switch (field) {
    case kSource:
      return IfKnown(row.source->name);
    case kProject:
      return IfKnown(row.source->identity.project);
    case kLocation:
      return IfKnown(row.source->identity.location);
    case kCluster:
      return IfKnown(row.source->identity.cluster);
    case kResourceType:
      if (row.source->on_demand) return {"prometheus_target"};
      return {row.series->pod.empty() ? "k8s_node" : "k8s_container"};
    case kMake:
      return IfKnown(row.series->make);
    case kNamespace:
      return IfKnown(row.series->namespace_name);
    case kDeployment:
    case kStatefulSet:
    case kControllerName:
    case kControllerType:
      return WorkloadValues(row, field);
    case kContainer:
      return IfKnown(row.series->container);
    case kPodLabel:
      if (row.pod == nullptr) return {};
      return LabelValue(row.pod->pod->labels, label);
    case kPod:
      return IfKnown(row.series->pod);
    case kNode:
      return IfKnown(NodeName(row));
    case kNodeLabel:
    case kInstanceId: {
      const Node* node = row.cluster->FindNode(NodeName(row));
      if (node == nullptr) return {};
      return field == kNodeLabel ? LabelValue(node->labels, label) : IfKnown(node->instance_id);
    }
    case kGpu:
      if (row.series->PhysicalGpu() == row.series->gpu) return IfKnown(row.series->gpu);
      return {row.series->gpu, row.series->PhysicalGpu()};
    case kModel:
      return IfKnown(row.series->model);
    case kResultLabel:
      return IfKnown(FirstLabel(row.series->labels, {label}));
  }
  return {};
}

bool Filter::Accepts(const SeriesRow& row) const {
  return AcceptsValues(requirement, key.ValuesOf(row));
}

}  // namespace usage_adapter
