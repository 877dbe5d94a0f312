#include "kube/watch/cluster_watcher.h"

#include <algorithm>

#include <absl/time/clock.h>

#include "http/client/http_client.h"
#include "kube/watch/decode.h"
#include "model/catalogue.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kScaleInterval = absl::Seconds(2);
constexpr const char* kNodes = "nodes";

template <typename T>
std::optional<T> IfExists(Json object, T (*decode)(Json)) {
  if (!object.Exists()) return std::nullopt;
  return decode(object);
}

bool NeedsPolling(const Hpa& hpa, const Catalogue& catalogue) {
  if (hpa.target.IsDeployment() || hpa.target.IsStatefulSet()) return false;
  const auto binds = [&](const HpaMetric& used) {
    if (hpa.scaled_object.empty()) {
      const absl::StatusOr<const Metric*> metric = catalogue.Find(used.name);
      return metric.ok() && (*metric)->IsPerPod();
    }
    return used.name.find("-dcgm-fi-") != std::string::npos ||
           std::ranges::any_of(catalogue.Listed(), [&](const Metric* metric) {
             return metric->IsPerPod() && IsScalerNameOf(used.name, metric->name);
           });
  };
  return std::ranges::any_of(hpa.metrics, binds);
}

}  // namespace

ClusterWatcher::ClusterWatcher(const Clock& clock, KubeApi& api, WatchOptions options)
    : clock_(clock),
      api_(api),
      options_(std::move(options)),
      scale_reader_(api),
      state_(clock.Now(), options_.history) {
  Follow("/api/v1", "pods", PodFields(),
         [this](const ObjectKey& key, Json pod) { state_.SetPod(key, IfExists(pod, DecodePod)); });
  Follow("/apis/apps/v1", "deployments", WorkloadFields(), [this](const ObjectKey& key, Json one) {
    state_.SetScale(key.namespace_name, WorkloadRef::Deployment(key.name),
                    IfExists(one, DecodeWorkload));
  });
  Follow("/apis/apps/v1", "statefulsets", WorkloadFields(), [this](const ObjectKey& key, Json one) {
    state_.SetScale(key.namespace_name, WorkloadRef::StatefulSet(key.name),
                    IfExists(one, DecodeWorkload));
  });
  Follow("/apis/autoscaling/v2", "horizontalpodautoscalers", HpaFields(),
         [this](const ObjectKey& key, Json hpa) { SetHpa(key, IfExists(hpa, DecodeHpa)); });
  Follow("/api/v1", kNodes, NodeFields(), [this](const ObjectKey& key, Json node) {
    state_.SetNode(key.name, IfExists(node, DecodeNode));
  });
  view_.Set(MakeView());
}

ClusterWatcher::~ClusterWatcher() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void ClusterWatcher::Follow(const std::string& prefix, const std::string& plural,
                            std::vector<std::string_view> fields,
                            std::function<void(const ObjectKey&, Json)> on_change) {
  const bool everywhere = options_.namespace_name.empty() || plural == kNodes;
  const std::string scope = everywhere ? "" : "/namespaces/" + UrlEscape(options_.namespace_name);
  health_[plural].problem = Unavailable("{} are not synced yet; try again shortly", plural);
  watches_.emplace_back(
      clock_, api_,
      WatchedResource{.path = prefix + scope + "/" + plural,
                      .fields = std::move(fields),
                      .on_change = [this, apply = std::move(on_change)](
                                       const ObjectKey& key,
                                       Json object) { Change([&] { apply(key, object); }); },
                      .on_health =
                          [this, plural](const absl::Status& status) {
                            Change([&] { SetHealth(plural, status); });
                          }});
}

void ClusterWatcher::Start() {
  for (ListWatch& watch : watches_) {
    threads_.emplace_back([&watch](const std::stop_token& stop) { watch.Run(stop); });
  }
  threads_.emplace_back([this](const std::stop_token& stop) { PublishChanges(stop); });
  threads_.emplace_back([this](const std::stop_token& stop) {
    while (SleepFor(kScaleInterval, stop)) PollScales(stop);
  });
}

absl::Status ClusterWatcher::ListOnce() {
  for (ListWatch& watch : watches_) {
    const absl::Status outcome = watch.Step({});
    const bool is_nodes = &watch == &watches_.back();
    if (!is_nodes) RETURN_IF_ERROR(outcome);
  }
  PollScales({});
  view_.Set(MakeView());
  return absl::OkStatus();
}

void ClusterWatcher::Change(const std::function<void()>& change) {
  const std::scoped_lock lock(mutex_);
  change();
  has_changes_ = true;
  changed_.notify_one();
}

void ClusterWatcher::SetHpa(const ObjectKey& key, std::optional<Hpa> hpa) {
  targets_to_poll_.erase(key);
  if (hpa && NeedsPolling(*hpa, options_.catalogue)) targets_to_poll_[key] = hpa->target;
  state_.SetHpa(key, std::move(hpa));
}

void ClusterWatcher::SetHealth(const std::string& plural, const absl::Status& status) {
  WatchHealth& health = health_[plural];
  health.problem = WithContext("watching " + plural, status);
  health.usable_until = status.ok() ? absl::InfiniteFuture()
                                    : std::min(health.usable_until, clock_.Now() + options_.outage);
}

void ClusterWatcher::PollScales(const std::stop_token& stop) {
  std::set<ScaleKey> wanted;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [hpa, target] : targets_to_poll_) wanted.emplace(hpa.namespace_name, target);
  }
  for (const ScaleKey& key : std::exchange(polled_, wanted)) {
    if (!wanted.contains(key)) {
      Change([&] { state_.SetScale(key.first, key.second, std::nullopt); });
    }
  }
  for (const ScaleKey& key : wanted) {
    const absl::StatusOr<Scale> scale = scale_reader_.Read(key.first, key.second, stop);
    Change([&] { state_.SetScale(key.first, key.second, scale); });
  }
}

// The first change after a lull is published at once, because the HPA may be about to ask. The rest
// of a burst is batched, so that indexing takes a small share of one core.
void ClusterWatcher::PublishChanges(const std::stop_token& stop) {
  absl::Duration took;
  while (SleepFor(std::max(absl::Milliseconds(5), 10 * took), stop)) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this] { return has_changes_; })) return;
    has_changes_ = false;
    const absl::Time began = absl::Now();
    ClusterView view = MakeView();
    lock.unlock();
    view_.Set(std::move(view));
    took = std::min(absl::Now() - began, absl::Milliseconds(100));
  }
}

ClusterView ClusterWatcher::MakeView() {
  ClusterView view = state_.View(clock_.Now());
  view.workloads_health.usable_until = absl::InfiniteFuture();
  for (const auto& [plural, health] : health_) {
    if (plural == kNodes) {
      view.nodes_health = health;
    } else if (health.usable_until < view.workloads_health.usable_until) {
      view.workloads_health = health;
    }
  }
  return view;
}

}  // namespace usage_adapter
