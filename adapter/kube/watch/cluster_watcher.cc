#include "kube/watch/cluster_watcher.h"

#include <algorithm>

#include "hpa/hpa.h"
#include "http/client/http_client.h"
#include "kube/watch/decode.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kScaleInterval = absl::Seconds(2);
constexpr const char* kNodes = "nodes";
constexpr const char* kServices = "services";
constexpr const char* kScaledObjects = "scaledobjects";

// Few requests need these, so the others are answered while they cannot be read.
bool IsOptional(std::string_view plural) {
  return plural == kNodes || plural == kServices || plural == kScaledObjects;
}

template <typename T, typename... Args>
std::optional<T> IfExists(T (*decode)(Json, const Args&...), Json object, const Args&... args) {
  if (!object.Exists()) return std::nullopt;
  return decode(object, args...);
}

}  // namespace

ClusterWatcher::ClusterWatcher(const Clock& clock, KubeApi& api, WatchOptions options)
    : clock_(clock),
      api_(api),
      options_(std::move(options)),
      shared_{{clock.Now(), options_.history}} {
  Follow("/api/v1", "pods", PodFields(), [this](Shared& shared, const ObjectKey& key, Json pod) {
    shared.state.SetPod(key, IfExists(DecodePod, pod, clock_.Read()));
  });
  for (const auto& [plural, ref] : {std::pair("deployments", &WorkloadRef::Deployment),
                                    std::pair("statefulsets", &WorkloadRef::StatefulSet)}) {
    Follow("/apis/apps/v1", plural, WorkloadFields(),
           [make_ref = ref](Shared& shared, const ObjectKey& key, Json workload) {
             shared.state.SetScale(key.namespace_name, make_ref(key.name),
                                   IfExists(DecodeWorkload, workload));
           });
  }
  Follow("/apis/autoscaling/v2", "horizontalpodautoscalers", HpaFields(),
         std::bind_front(&ClusterWatcher::SetHpa, this));
  if (options_.scaled_objects) {
    Follow("/apis/keda.sh/v1alpha1", kScaledObjects, ScaledObjectFields(),
           [](Shared& shared, const ObjectKey& key, Json object) {
             shared.state.SetScaledObject(key, IfExists(DecodeScaledObject, object));
           });
  }
  if (!options_.workloads_only) {
    Follow("/api/v1", kNodes, NodeFields(), [](Shared& shared, const ObjectKey& key, Json node) {
      shared.state.SetNode(key.name, IfExists(DecodeNode, node));
    });
    Follow("/api/v1", kServices, ServiceFields(),
           [](Shared& shared, const ObjectKey& key, Json service) {
             shared.state.SetService(key, IfExists(DecodeService, service));
           });
  }
  view_.Set(MakeView());
}

ClusterWatcher::~ClusterWatcher() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void ClusterWatcher::Follow(const std::string& prefix, const std::string& plural,
                            std::vector<std::string_view> fields,
                            std::function<void(Shared&, const ObjectKey&, Json)> on_change) {
  const bool everywhere = options_.namespace_name.empty() || plural == kNodes;
  const std::string scope = everywhere ? "" : "/namespaces/" + UrlEscape(options_.namespace_name);
  const auto on_object = [this, apply = std::move(on_change)](const ObjectKey& key, Json object) {
    Change([&](Shared& shared) { apply(shared, key, object); });
  };
  const auto on_health = [this, plural](const absl::Status& status) {
    Change([&](Shared& shared) {
      shared.health[plural].Note(WithContext("watching " + plural, status),
                                 clock_.Now() + options_.outage);
    });
  };
  watches_.try_emplace(plural, clock_, api_,
                       WatchedResource{.path = prefix + scope + "/" + plural,
                                       .fields = std::move(fields),
                                       .on_change = on_object,
                                       .on_health = on_health});
  MutexLock lock(mutex_);
  shared_.health[plural].problem = Unavailable("{} are not synced yet; try again shortly", plural);
}

void ClusterWatcher::Start() {
  for (auto& entry : watches_) {
    threads_.emplace_back(
        [&watch = entry.second](const std::stop_token& stop) { watch.Run(stop); });
  }
  threads_.emplace_back([this](const std::stop_token& stop) { PublishChanges(stop); });
  threads_.emplace_back([this](const std::stop_token& stop) {
    ScalePoller poller(clock_, api_, std::bind_front(&ClusterWatcher::SetScale, this));
    while (SleepFor(kScaleInterval, stop)) poller.Tick(TargetsToPoll());
  });
}

absl::Status ClusterWatcher::ListOnce() {
  for (auto& [plural, watch] : watches_) {
    const absl::Status outcome = watch.Step({});
    if (!IsOptional(plural)) RETURN_IF_ERROR(outcome);
  }
  ScaleReader reader(api_);
  for (const auto& [name, targets] : TargetsToPoll()) {
    for (const WorkloadRef& ref : targets) SetScale(name, ref, reader.Read(name, ref, {}));
  }
  MutexLock lock(mutex_);
  view_.Set(MakeView());
  return absl::OkStatus();
}

void ClusterWatcher::Change(const std::function<void(Shared&)>& change) {
  MutexLock lock(mutex_);
  change(shared_);
  shared_.has_changes = true;
  changed_.notify_one();
}

void ClusterWatcher::SetHpa(Shared& shared, const ObjectKey& key, Json object) const {
  std::optional<Hpa> hpa = IfExists(DecodeHpa, object, clock_.Read());
  shared.targets_to_poll.erase(key);
  if (hpa && !hpa->target.IsWatched() && NeedsScale(*hpa, options_.catalogue)) {
    shared.targets_to_poll[key] = hpa->target;
  }
  shared.state.SetHpa(key, std::move(hpa));
}

ScalePoller::Targets ClusterWatcher::TargetsToPoll() {
  ScalePoller::Targets targets;
  MutexLock lock(mutex_);
  for (const auto& [hpa, target] : shared_.targets_to_poll)
    targets[hpa.namespace_name].insert(target);
  return targets;
}

void ClusterWatcher::SetScale(const std::string& namespace_name, const WorkloadRef& ref,
                              const std::optional<absl::StatusOr<Scale>>& scale) {
  Change([&](Shared& shared) { shared.state.SetScale(namespace_name, ref, scale); });
}

// The first change after a lull is published at once, because the HPA may be about to ask. The rest
// of a burst is batched, so that indexing takes a small share of one core.
void ClusterWatcher::PublishChanges(const std::stop_token& stop) {
  absl::Duration took;
  while (SleepFor(std::max(absl::Milliseconds(5), 10 * took), stop)) {
    MutexLock lock(mutex_);
    const auto has_changes = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return shared_.has_changes;
    };
    if (!changed_.wait(lock, stop, has_changes)) return;
    shared_.has_changes = false;
    const Instant began = clock_.Now();
    ClusterView view = MakeView();
    lock.unlock();
    view_.Set(std::move(view));
    took = std::min(clock_.Now() - began, absl::Milliseconds(100));
  }
}

ClusterView ClusterWatcher::MakeView() {
  WatchHealth workloads{.usable_until = Instant::InfiniteFuture()};
  for (const auto& [plural, health] : shared_.health) {
    if (!IsOptional(plural) && health.usable_until < workloads.usable_until) workloads = health;
  }
  // Counts from half of the first lists would be remembered as if they had been true.
  const bool listed = workloads.usable_until != Instant::InfinitePast();
  ClusterView view = listed ? shared_.state.View(clock_.Now()) : shared_.state.ViewOfNodes();
  view.workloads_health = std::move(workloads);
  view.nodes_health = shared_.health[kNodes];
  view.services_health = shared_.health[kServices];
  view.scaled_objects_health = shared_.health[kScaledObjects];
  return view;
}

}  // namespace usage_adapter
