#include <algorithm>

#include "base/text.h"
#include "query/series/sampler.h"

namespace usage_adapter {
namespace {

using enum Field;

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

std::vector<std::string_view> ValuesOf(const SelectorKey& key, const SeriesRow& row) {
  switch (key.field) {
    case kSource:
      return IfKnown(row.source->name);
    case kGoogleProject:
      return IfKnown(row.source->identity.project);
    case kLocation:
      return IfKnown(row.source->identity.location);
    case kCluster:
      return IfKnown(row.source->identity.cluster);
    case kResourceType:
      return {row.metric->resource_type};
    case kMake:
      return IfKnown(row.series->make);
    case kNamespace:
      return IfKnown(row.series->namespace_name);
    case kDeployment:
    case kStatefulSet:
    case kControllerName:
    case kControllerType:
      return WorkloadValues(row, key.field);
    case kContainer:
      return IfKnown(row.series->container);
    case kPodLabel:
      if (row.pod == nullptr) return {};
      return LabelValue(row.pod->pod->labels, key.label);
    case kPod:
      return IfKnown(row.series->pod);
    case kNode:
      return IfKnown(NodeName(row));
    case kNodeLabel:
    case kInstanceId: {
      const Node* node = row.cluster->FindNode(NodeName(row));
      if (node == nullptr) return {};
      return key.field == kNodeLabel ? LabelValue(node->labels, key.label)
                                     : IfKnown(node->instance_id);
    }
    case kGpu:
      if (row.series->PhysicalGpu() == row.series->gpu) return IfKnown(row.series->gpu);
      return {row.series->gpu, row.series->PhysicalGpu()};
    case kModel:
      return IfKnown(row.series->model);
    case kModelName:
      return IfKnown(FirstLabel(row.series->labels, {key.name}));
    case kResultLabel:
      return IfKnown(FirstLabel(row.series->labels, {key.label}));
    default:
      return {};
  }
}

bool Accepts(const Filter& filter, const SeriesRow& row) {
  return filter.requirement.Accepts(ValuesOf(filter.key, row));
}

bool SelectsPod(const Plan& plan, const NamespaceView::PodEntry& entry) {
  const auto is_of_workload = [](const Filter& filter) {
    return filter.key.group == SelectorKey::Group::kWorkload;
  };
  if (std::ranges::none_of(plan.filters, is_of_workload)) return true;
  Series series{.namespace_name = plan.namespace_name};
  const SeriesRow row{.series = &series, .pod = &entry};
  return std::ranges::any_of(Split(entry.pod->containers, ','), [&](const std::string& container) {
    series.container = container;
    return std::ranges::all_of(plan.filters, [&](const Filter& filter) {
      return !is_of_workload(filter) || Accepts(filter, row);
    });
  });
}

}  // namespace usage_adapter
