// Follows the cluster, because a request does not say which HPA makes it or which pods are that
// HPA's. A ListWatch for each kind of object feeds decode.h, which keeps only the fields of
// model/workloads.h. The ClusterWatcher collects their changes, and publishes them as a ClusterView
// for requests and polls to read.

#pragma once

#include <condition_variable>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "kube/watch/list_watch.h"
#include "kube/watch/scale_reader.h"
#include "model/catalogue.h"
#include "snapshots/cluster_view.h"

namespace usage_adapter {

struct WatchOptions {
  // Empty for all.
  std::string namespace_name{};
  // How long a broken watch's last word is still believed.
  absl::Duration outage = absl::Seconds(5);
  // How long Ready counts are kept.
  absl::Duration history{};
  // Says which HPAs can be bound.
  Catalogue catalogue{};
  // Whether to read KEDA's ScaledObjects too, and whether to leave out nodes and Services.
  bool scaled_objects = false;
  bool workloads_only = false;
};

// Keeps a ClusterView current: pods, nodes, Services, HPAs and their scale targets.
class ClusterWatcher {
 public:
  ClusterWatcher(const Clock& clock, KubeApi& api, WatchOptions options);
  ~ClusterWatcher();

  // Call one of these, once. Start() follows the cluster on threads of its own.
  void Start();
  // Nodes, Services and ScaledObjects may fail to list, since few requests need them.
  absl::Status ListOnce();

  // Any thread may read it.
  const Published<ClusterView>& view() const { return view_; }

 private:
  // What the threads have in common.
  struct Shared {
    ClusterState state;
    // By resource.
    std::map<std::string, WatchHealth> health{};
    // By HPA, the targets that are not watched and so have to be polled.
    std::map<ObjectKey, WorkloadRef> targets_to_poll{};
    bool has_changes = false;
  };

  void Follow(const std::string& prefix, const std::string& plural,
              std::vector<std::string_view> fields,
              std::function<void(Shared&, const ObjectKey&, Json)> on_change);
  // Makes `change` under the lock, and has it published.
  void Change(const std::function<void(Shared&)>& change);
  void SetHpa(Shared& shared, const ObjectKey& key, Json object) const;
  ScalePoller::Targets TargetsToPoll();
  void SetScale(const std::string& namespace_name, const WorkloadRef& ref,
                const std::optional<absl::StatusOr<Scale>>& scale);
  void PublishChanges(const std::stop_token& stop);
  ClusterView MakeView() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Clock& clock_;
  KubeApi& api_;
  const WatchOptions options_;
  // By resource.
  std::map<std::string, ListWatch> watches_;

  Published<ClusterView> view_;

  Mutex mutex_;
  std::condition_variable_any changed_;
  Shared shared_ ABSL_GUARDED_BY(mutex_);

  std::vector<std::jthread> threads_;
};

}  // namespace usage_adapter
