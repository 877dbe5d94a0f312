#include "snapshots/cluster_view.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace usage_adapter {
namespace {

using RequestKey = std::tuple<std::string_view, const Selector&, const Subject&>;

RequestKey KeyOfUse(const NamespaceView::MetricUse& use) {
  return {use.lower_name, use.metric->selector, use.subject};
}

const Selector& SelectorOf(const Workload* workload) { return workload->scale->selector; }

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
    workload.counts = before->counts;
  }
  if (!workload.scale.ok()) return;
  workload.ready.Record(std::ranges::count_if(workload.pods, &Pod::IsServing), now, retention);
  PodCounts counts{workload.scale->status_replicas,
                   std::ranges::count_if(workload.pods, &Pod::IsLive)};
  for (const auto* pods : {&workload.pods, &workload.strangers}) {
    for (const Pod* pod : *pods) {
      if (pod->ready) ++counts.ready;
      if (pod->IsLive()) ++counts.listed;
      if (pod->IsLive() && pod->phase == Pod::Phase::kPending) ++counts.pending;
    }
  }
  workload.counts.Record(counts, now);
}

// A ReplicaSet is named after its Deployment and its pods' hash.
bool Controls(const WorkloadRef& workload, const Pod& pod) {
  if (workload.IsStatefulSet()) {
    return pod.controller_kind == workload.kind && pod.controller_name == workload.name;
  }
  return workload.IsDeployment() && pod.controller_kind == "ReplicaSet" &&
         pod.controller_name ==
             fmt::format("{}-{}", workload.name, pod.labels.Find("pod-template-hash").value_or(""));
}

template <typename T>
const T* FindNamed(const std::vector<std::shared_ptr<const T>>& sorted, std::string_view name) {
  const auto found = std::ranges::lower_bound(sorted, name, std::less{}, &T::name);
  return found != sorted.end() && (*found)->name == name ? found->get() : nullptr;
}

// Returns whether anything changed. An equal object keeps its memory, so a relist costs none.
template <typename Map, typename T>
bool Store(Map& objects, const std::string& name, std::optional<T> object) {
  if (!object) return objects.erase(name) > 0;
  std::shared_ptr<const T>& held = objects[name];
  if (held != nullptr && *held == *object) return false;
  held = std::make_shared<const T>(*std::move(object));
  return true;
}

// The API server gives only the latest change of readiness, so the first has to be remembered. The
// earlier time also wins where the wall clock was set back between the two conversions.
void KeepKnownTimes(const Pod& before, Pod& after) {
  if (before.uid_hash != after.uid_hash) return;
  after.created = std::min(before.created, after.created);
  const bool same_run =
      before.restarts == after.restarts && before.containers_started == after.containers_started;
  if (!same_run || !before.first_ready) return;
  after.first_ready =
      std::min(*before.first_ready, after.first_ready.value_or(*before.first_ready));
}

}  // namespace

void RecentCounts::Record(const PodCounts& counts, Instant now) {
  // This is longer than a poll of /scale, and shorter than the HPA's sync period.
  constexpr absl::Duration kMoment = absl::Seconds(5);
  if (!until_.empty()) until_.back().second = now + kMoment;
  std::erase_if(until_,
                [&](const auto& past) { return past.second <= now || past.first == counts; });
  until_.emplace_back(counts, Instant::InfiniteFuture());
}

std::vector<PodCounts> RecentCounts::At(Instant now) const {
  std::vector<PodCounts> recent;
  for (auto past = until_.rbegin(); past != until_.rend() && now < past->second; ++past) {
    recent.push_back(past->first);
  }
  if (recent.empty()) recent.emplace_back();
  return recent;
}

NamespaceView::NamespaceView(const NamespaceObjects& objects, const NamespaceView& previous,
                             Instant now, absl::Duration retention) {
  pods_.reserve(objects.pods.size());
  for (const auto& [name, pod] : objects.pods) pods_.push_back({pod});
  for (const auto& [ref, scale] : objects.scales) workloads_.push_back({ref, scale});
  MatchPodsToWorkloads();

  for (Workload& workload : workloads_) {
    if (workload.ref.kind == "LeaderWorkerSet") FindWorkers(workload);
    RecordCounts(workload, previous.FindWorkload(workload.ref), now, retention);
    if (workload.scale.ok()) by_selector_.push_back(&workload);
  }
  std::ranges::sort(by_selector_, {}, SelectorOf);
  for (const auto& [name, service] : objects.services) services_.push_back(service);
  for (const auto& [name, object] : objects.scaled_objects) scaled_objects_.push_back(object);

  for (const auto& [name, hpa] : objects.hpas) {
    hpas_.push_back(hpa);
    for (const HpaMetric& metric : hpa->metrics) {
      if (std::optional<Subject> subject = SubjectOf(*hpa, metric)) {
        uses_.push_back({hpa.get(), &metric, Lowercase(metric.name), *std::move(subject)});
      }
    }
  }
  std::ranges::stable_sort(uses_, {}, KeyOfUse);
}

void NamespaceView::MatchPodsToWorkloads() {
  const WorkloadIndex index(workloads_);
  for (PodEntry& entry : pods_) {
    const std::vector<Workload*> matching = index.Matching(entry.pod->labels);
    const auto controls = [&](const Workload* workload) {
      return Controls(workload->ref, *entry.pod);
    };
    const bool claimed = matching.size() > 1 && std::ranges::any_of(matching, controls);
    for (Workload* workload : matching) {
      // A custom resource may well own the Deployment that controls its pods.
      const bool stranger = claimed && workload->ref.IsWatched() && !controls(workload);
      (stranger ? workload->strangers : workload->pods).push_back(entry.pod.get());
      entry.workloads.push_back(workload);
    }
    std::ranges::stable_sort(entry.workloads, std::greater{}, [](const Workload* workload) {
      return workload->scale->selector.requirements().size();
    });
  }
}

// Its /scale selects only the leaders.
void NamespaceView::FindWorkers(Workload& workload) const {
  constexpr std::string_view kGroupKey = "leaderworkerset.sigs.k8s.io/group-key";
  std::map<std::string_view, size_t> leaders;
  for (size_t i = 0; i < workload.pods.size(); ++i) {
    if (const auto key = workload.pods[i]->labels.Find(kGroupKey)) leaders.emplace(*key, i);
  }
  workload.workers.resize(workload.pods.size());
  for (const PodEntry& entry : pods_) {
    const auto leader = leaders.find(entry.pod->labels.Find(kGroupKey).value_or(""));
    if (leader == leaders.end() || workload.pods[leader->second] == entry.pod.get()) continue;
    workload.workers[leader->second].push_back(entry.pod.get());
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

// The selector is nearly always a workload's, whose pods are already known.
std::vector<const Pod*> NamespaceView::PodsMatching(const Selector& selector) const {
  std::vector<const Pod*> matching;
  if (const auto same = std::ranges::equal_range(by_selector_, selector, {}, SelectorOf);
      !same.empty()) {
    std::ranges::merge(same.front()->pods, same.front()->strangers, std::back_inserter(matching),
                       {}, &Pod::name, &Pod::name);
    return matching;
  }
  for (const PodEntry& entry : pods_) {
    if (selector.Matches(entry.pod->labels)) matching.push_back(entry.pod.get());
  }
  return matching;
}

const Service* NamespaceView::FindService(std::string_view name) const {
  return FindNamed(services_, name);
}

const ScaledObject* NamespaceView::FindScaledObject(std::string_view name) const {
  return FindNamed(scaled_objects_, name);
}

std::optional<Subject> NamespaceView::SubjectOf(const Hpa& hpa, const HpaMetric& metric) const {
  if (metric.source != MetricType::kPods) return metric.subject();
  const Workload* workload = FindWorkload(hpa.target);
  if (workload == nullptr || !workload->scale.ok()) return std::nullopt;
  return Subject::EachPod(workload->scale->selector);
}

std::span<const NamespaceView::MetricUse> NamespaceView::UsesOf(std::string_view metric,
                                                                const Selector& selector,
                                                                const Subject& subject) const {
  return std::ranges::equal_range(uses_, RequestKey(Lowercase(metric), selector, subject), {},
                                  KeyOfUse);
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

ClusterState::ClusterState(Instant started, absl::Duration retention)
    : retention_(retention), view_{.started = started} {}

void ClusterState::SetPod(const ObjectKey& key, std::optional<Pod> pod) {
  auto& pods = namespaces_[key.namespace_name].pods;
  const auto before = pods.find(key.name);
  if (pod && before != pods.end()) KeepKnownTimes(*before->second, *pod);
  if (Store(pods, key.name, std::move(pod))) changed_namespaces_.insert(key.namespace_name);
}

void ClusterState::SetHpa(const ObjectKey& key, std::optional<Hpa> hpa) {
  if (Store(namespaces_[key.namespace_name].hpas, key.name, std::move(hpa))) {
    changed_namespaces_.insert(key.namespace_name);
  }
}

void ClusterState::SetService(const ObjectKey& key, std::optional<Service> service) {
  if (Store(namespaces_[key.namespace_name].services, key.name, std::move(service))) {
    changed_namespaces_.insert(key.namespace_name);
  }
}

void ClusterState::SetScaledObject(const ObjectKey& key, std::optional<ScaledObject> object) {
  if (Store(namespaces_[key.namespace_name].scaled_objects, key.name, std::move(object))) {
    changed_namespaces_.insert(key.namespace_name);
  }
}

void ClusterState::SetScale(const std::string& namespace_name, const WorkloadRef& ref,
                            std::optional<absl::StatusOr<Scale>> scale) {
  auto& scales = namespaces_[namespace_name].scales;
  if (!scale) {
    scales.erase(ref);
  } else if (scales[ref] != *scale) {
    scales[ref] = *std::move(scale);
  } else {
    return;
  }
  changed_namespaces_.insert(namespace_name);
}

void ClusterState::SetNode(const std::string& name, std::optional<Node> node) {
  if (Store(nodes_, name, std::move(node))) nodes_changed_ = true;
}

ClusterView ClusterState::View(Instant now) {
  for (const std::string& name : std::exchange(changed_namespaces_, {})) {
    const NamespaceObjects& objects = namespaces_[name];
    if (objects.empty()) {
      namespaces_.erase(name);
      view_.namespaces.erase(name);
    } else {
      auto next = std::make_shared<NamespaceView>(objects, view_.Namespace(name), now, retention_);
      view_.namespaces[name] = std::move(next);
    }
  }
  return ViewOfNodes();
}

ClusterView ClusterState::ViewOfNodes() {
  if (std::exchange(nodes_changed_, false)) {
    view_.nodes = std::make_shared<ClusterView::Nodes>(nodes_);
  }
  return view_;
}

std::string NamespaceView::PodEntry::WorkloadName() const {
  const std::string& owner = pod->controller_name.str();
  const bool is_job = pod->controller_kind == "Job";
  if (!workloads.empty() && !is_job) return workloads.front()->ref.ToString();
  if (owner.empty()) return "Pod/" + pod->name.str();
  // A CronJob ends each Job's name with its scheduled time, in minutes since the epoch. That spares
  // a watch of Jobs, and the right to it.
  constexpr size_t kSuffix = 9;
  const std::string_view end =
      std::string_view(owner).substr(owner.size() - std::min(owner.size(), kSuffix));
  // Dates such as 20270103 are below these, which run from 2019 to 2046.
  const bool is_scheduled = is_job && owner.size() > kSuffix &&
                            end.find_first_not_of("0123456789", 1) == std::string::npos &&
                            end > "-26000000" && end < "-40000000";
  if (is_scheduled) return "CronJob/" + owner.substr(0, owner.size() - kSuffix);
  return fmt::format("{}/{}", pod->controller_kind, owner);
}

}  // namespace usage_adapter
