#include "snapshots/cluster_view.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace usage_adapter {
namespace {

using RequestKey = std::tuple<MetricType, std::string_view, const Selector&>;

RequestKey RequestOf(const NamespaceView::MetricUse& use) {
  return {use.metric->source, use.lower_name, use.metric->selector};
}

// Finds a pod's workloads without trying every selector in the namespace.
class WorkloadIndex {
 public:
  explicit WorkloadIndex(std::vector<Workload>& workloads) {
    for (Workload& workload : workloads) {
      if (workload.scale.ok()) Add(workload);
    }
  }

  std::vector<Workload*> Matching(const Labels& labels) const {
    std::vector<Workload*> found = unindexed_;
    labels.ForEachPair([&](std::string_view pair) {
      const auto indexed = by_label_.find(pair);
      if (indexed != by_label_.end()) std::ranges::copy(indexed->second, std::back_inserter(found));
    });
    std::erase_if(found, [&](Workload* one) { return !one->scale->selector.Matches(labels); });
    return found;
  }

 private:
  // Files it under the least crowded of the labels that it requires.
  void Add(Workload& workload) {
    std::vector<Workload*>* best = &unindexed_;
    for (const Requirement& requirement : workload.scale->selector.requirements()) {
      if (!requirement.IsEquality()) continue;
      std::vector<Workload*>& filed = by_label_[requirement.ToString()];
      if (best == &unindexed_ || filed.size() < best->size()) best = &filed;
    }
    best->push_back(&workload);
  }

  std::map<std::string, std::vector<Workload*>, std::less<>> by_label_;
  std::vector<Workload*> unindexed_;
};

void RecordCounts(Workload& workload, const Workload* before, Instant now,
                  absl::Duration retention) {
  if (before != nullptr) {
    workload.ready = before->ready;
    workload.status_replicas = before->status_replicas;
  }
  if (!workload.scale.ok()) return;
  const auto serving = [](const Pod* pod) { return pod->ready && pod->IsLive(); };
  workload.ready.Record(std::ranges::count_if(workload.pods, serving), now, retention);
  workload.status_replicas.Record(workload.scale->status_replicas,
                                  std::ranges::count_if(workload.pods, &Pod::IsLive), now);
}

}  // namespace

NamespaceView::NamespaceView(const NamespaceObjects& objects, const NamespaceView& previous,
                             Instant now, absl::Duration retention) {
  pods_.reserve(objects.pods.size());
  for (const auto& [name, pod] : objects.pods) pods_.push_back({pod});
  for (const auto& [ref, scale] : objects.scales) workloads_.push_back({ref, scale});
  MatchPodsToWorkloads();

  for (Workload& workload : workloads_) {
    RecordCounts(workload, previous.FindWorkload(workload.ref), now, retention);
  }

  for (const auto& [name, hpa] : objects.hpas) {
    hpas_.push_back(hpa);
    for (const HpaMetric& metric : hpa->metrics) {
      uses_.push_back({hpa.get(), &metric, Lowercase(metric.name)});
    }
  }
  std::ranges::stable_sort(uses_, {}, RequestOf);
}

void NamespaceView::MatchPodsToWorkloads() {
  const WorkloadIndex index(workloads_);
  for (PodEntry& entry : pods_) {
    for (Workload* workload : index.Matching(entry.pod->labels)) {
      workload->pods.push_back(entry.pod.get());
      entry.workloads.push_back(workload);
    }
    std::ranges::stable_sort(entry.workloads, std::greater{}, [](const Workload* workload) {
      return workload->scale->selector.requirements().size();
    });
  }
}

const NamespaceView::PodEntry* NamespaceView::FindPod(std::string_view name) const {
  const auto name_of = [](const PodEntry& entry) -> std::string_view { return entry.pod->name; };
  const auto found = std::ranges::lower_bound(pods_, name, {}, name_of);
  return found != pods_.end() && name_of(*found) == name ? &*found : nullptr;
}

const Workload* NamespaceView::FindWorkload(const WorkloadRef& ref) const {
  const auto found = std::ranges::lower_bound(workloads_, ref, {}, &Workload::ref);
  return found != workloads_.end() && found->ref == ref ? &*found : nullptr;
}

std::span<const NamespaceView::MetricUse> NamespaceView::UsesOf(MetricType source,
                                                                std::string_view metric,
                                                                const Selector& selector) const {
  return std::ranges::equal_range(uses_, RequestKey(source, metric, selector), {}, RequestOf);
}

const NamespaceView& ClusterView::Namespace(std::string_view name) const {
  static const NamespaceView empty;
  const auto found = namespaces.find(name);
  return found == namespaces.end() ? empty : *found->second;
}

const Node* ClusterView::FindNode(std::string_view name) const {
  const auto found = nodes->find(name);
  return found == nodes->end() ? nullptr : found->second.get();
}

}  // namespace usage_adapter
