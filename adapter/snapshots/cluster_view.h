#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/time/time.h>

#include "base/status.h"
#include "model/workloads.h"

namespace usage_adapter {

// Remembers the most pods that a workload had Ready at once, since any recent time.
class ReadyHistory {
 public:
  void Record(int64_t ready, Instant now, absl::Duration retention) {
    if (std::exchange(recorded_, true) && ready != current_) changed_ = now;
    if (ready < current_) peaks_.push_back({current_, now});
    current_ = ready;
    std::erase_if(peaks_, [&](const Peak& peak) {
      return peak.ready <= ready || peak.until < now - retention;
    });
  }

  // InfinitePast if it has never been seen to change.
  Instant changed() const { return changed_; }

  int64_t MostSince(Instant since) const {
    const auto peak = std::ranges::lower_bound(peaks_, since, {}, &Peak::until);
    return peak == peaks_.end() ? current_ : peak->ready;
  }

 private:
  struct Peak {
    int64_t ready;
    Instant until;
  };

  bool recorded_ = false;
  int64_t current_ = 0;
  Instant changed_ = Instant::InfinitePast();
  // Each is later and lower than the one before, and above the current count.
  std::vector<Peak> peaks_;
};

// How many pods a workload has, in each way that an HPA counts them.
struct PodCounts {
  int64_t status_replicas = 0;
  // These are its own pods that are neither terminating nor finished, which the status will say.
  int64_t live = 0;
  // These three are of all that its selector matches. A terminating pod may still be Ready.
  int64_t ready = 0;
  int64_t listed = 0;
  int64_t pending = 0;

  bool operator==(const PodCounts&) const = default;
};

// What an HPA may have just read. It reads a moment before it asks us, and our watch may since have
// moved on.
class RecentCounts {
 public:
  void Record(const PodCounts& counts, Instant now);
  // The latest comes first.
  std::vector<PodCounts> At(Instant now) const;

 private:
  // Oldest first, each with the time until which it may have been read.
  std::vector<std::pair<PodCounts, Instant>> until_;
};

// A namespace's objects as the API server last described them.
struct NamespaceObjects {
  bool empty() const {
    return pods.empty() && hpas.empty() && services.empty() && scaled_objects.empty() &&
           scales.empty();
  }
  std::map<SharedString, std::shared_ptr<const Pod>> pods;
  std::map<std::string, std::shared_ptr<const Hpa>> hpas;
  std::map<std::string, std::shared_ptr<const Service>> services;
  std::map<std::string, std::shared_ptr<const ScaledObject>> scaled_objects;
  // An error is a /scale that could not be read; NotFound means that the workload is gone.
  std::map<WorkloadRef, absl::StatusOr<Scale>> scales;
};

struct Workload {
  WorkloadRef ref;
  absl::StatusOr<Scale> scale;
  // Its own pods, terminating and finished ones too, in name order.
  std::vector<const Pod*> pods{};
  // Those that its selector matches but another workload controls, such as a canary's.
  std::vector<const Pod*> strangers{};
  // For a LeaderWorkerSet, the other pods of each of `pods`' groups. Otherwise it is empty.
  std::vector<std::vector<const Pod*>> workers{};
  // Of its own live pods.
  ReadyHistory ready{};
  RecentCounts counts{};
};

// One namespace, indexed so that an answer costs the same however many other pods it holds.
// Immutable. Lookups give null or nothing for what is absent.
class NamespaceView {
 public:
  struct PodEntry {
    // As people would call it: Deployment/web, Job/train, CronJob/nightly, or else Pod/NAME.
    std::string WorkloadName() const;

    std::shared_ptr<const Pod> pod;
    // Those whose selectors match it, the most specific first.
    std::vector<const Workload*> workloads{};
  };
  struct MetricUse {
    const Hpa* hpa;
    const HpaMetric* metric;
    std::string lower_name{};
    Subject subject{};
  };

  NamespaceView() = default;
  // Carries on the workloads' histories from `previous`, keeping Ready counts for `retention`.
  NamespaceView(const NamespaceObjects& objects, const NamespaceView& previous, Instant now,
                absl::Duration retention);
  NamespaceView(const NamespaceView&) = delete;
  NamespaceView& operator=(const NamespaceView&) = delete;

  const std::vector<PodEntry>& pods() const { return pods_; }
  const PodEntry* FindPod(std::string_view name) const;
  const Workload* FindWorkload(const WorkloadRef& ref) const;
  const std::vector<std::shared_ptr<const Hpa>>& hpas() const { return hpas_; }
  // Terminating and finished ones too.
  std::vector<const Pod*> PodsMatching(const Selector& selector) const;
  const Service* FindService(std::string_view name) const;
  const ScaledObject* FindScaledObject(std::string_view name) const;
  // What the controller's request for `metric` is about. For Pods that is unknown until the scale
  // of the HPA's workload is.
  std::optional<Subject> SubjectOf(const Hpa& hpa, const HpaMetric& metric) const;
  // The HPAs that make exactly this request, in name order, whatever the case of `metric`.
  std::span<const MetricUse> UsesOf(std::string_view metric, const Selector& selector,
                                    const Subject& subject) const;

 private:
  void MatchPodsToWorkloads();
  void FindWorkers(Workload& workload) const;

  // Each in name order.
  std::vector<PodEntry> pods_;
  std::vector<Workload> workloads_;
  std::vector<std::shared_ptr<const Hpa>> hpas_;
  std::vector<std::shared_ptr<const Service>> services_;
  std::vector<std::shared_ptr<const ScaledObject>> scaled_objects_;
  // Those whose scale is known, in the order of their selectors.
  std::vector<const Workload*> by_selector_;
  // In the order of their requests.
  std::vector<MetricUse> uses_;
};

// Whether what a set of watches reported can be relied on.
struct WatchHealth {
  // Why not, or OK.
  absl::Status problem{};
  // A broken watch usually resumes at once, so what it reported stays usable until this time.
  Instant usable_until = Instant::InfinitePast();

  // If this is the first sign of trouble, it stays usable until `grace`.
  void Note(absl::Status status, Instant grace) {
    usable_until = status.ok() ? Instant::InfiniteFuture() : std::min(usable_until, grace);
    problem = std::move(status);
  }

  absl::Status At(Instant now) const {
    if (now < usable_until || problem.ok()) return absl::OkStatus();
    return Unavailable.Because(Reason::kClusterNotCurrent)(
        "the adapter's view of the cluster is not current: {}", MessageOf(problem));
  }
};

// The cluster at one moment. Immutable once published.
struct ClusterView {
  using Nodes = std::map<std::string, std::shared_ptr<const Node>, std::less<>>;

  // When the adapter began to watch. It knows no Ready counts from before.
  Instant started{};
  WatchHealth workloads_health{};
  // Few requests need these, so their watches may fail alone.
  WatchHealth nodes_health{};
  WatchHealth services_health{};
  WatchHealth scaled_objects_health{};
  std::map<std::string, std::shared_ptr<const NamespaceView>, std::less<>> namespaces{};
  std::shared_ptr<const Nodes> nodes = std::make_shared<Nodes>();

  // An unknown namespace is an empty one.
  const NamespaceView& Namespace(std::string_view name) const;
  const Node* FindNode(std::string_view name) const;
};

// Collects changes to the cluster and makes views of it. Its owner serialises calls.
// In each setter, an absent value removes the object.
class ClusterState {
 public:
  // Ready counts are kept for `retention`.
  ClusterState(Instant started, absl::Duration retention);

  void SetPod(const ObjectKey& key, std::optional<Pod> pod);
  void SetHpa(const ObjectKey& key, std::optional<Hpa> hpa);
  void SetService(const ObjectKey& key, std::optional<Service> service);
  void SetScaledObject(const ObjectKey& key, std::optional<ScaledObject> object);
  void SetScale(const std::string& namespace_name, const WorkloadRef& ref,
                std::optional<absl::StatusOr<Scale>> scale);
  void SetNode(const std::string& name, std::optional<Node> node);

  // Indexes again only the namespaces that changed. The caller fills in the view's health.
  ClusterView View(Instant now);
  // The same, but it leaves the namespaces as they were last indexed.
  ClusterView ViewOfNodes();

 private:
  absl::Duration retention_;
  std::map<std::string, NamespaceObjects> namespaces_;
  ClusterView::Nodes nodes_;
  std::set<std::string> changed_namespaces_;
  bool nodes_changed_ = false;
  ClusterView view_;
};

}  // namespace usage_adapter
