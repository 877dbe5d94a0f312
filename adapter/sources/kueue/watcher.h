#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <thread>

#include "base/mutex.h"
#include "kube/watch/list_watch.h"
#include "snapshots/cluster_view.h"
#include "sources/kueue/objects.h"

namespace usage_adapter {

// Follows Kueue's four resources, each in the newest version that the cluster serves. Its owner
// calls it from one thread.
class KueueWatcher {
 public:
  KueueWatcher(const Clock& clock, KubeApi& api) : clock_(clock), api_(api) {}
  KueueWatcher(const KueueWatcher&) = delete;
  KueueWatcher& operator=(const KueueWatcher&) = delete;
  ~KueueWatcher();

  // Lists whatever it does not follow yet, and watches that from then on if `stop` can ever be
  // asked for. An error says which resource is not current, and why.
  absl::Status Sync(const std::stop_token& stop);
  // The watches wait while `read` runs.
  absl::Status WithObjects(const std::function<absl::Status(KueueObjects&)>& read);

 private:
  struct Following {
    std::unique_ptr<ListWatch> watch{};
    std::jthread thread{};
  };

  absl::Status Follow(const KueueObjects::Kind& kind, const std::stop_token& stop);
  std::unique_ptr<ListWatch> MakeWatch(const KueueObjects::Kind& kind, std::string_view version);
  WatchHealth HealthOf(const KueueObjects::Kind& kind);

  const Clock& clock_;
  KubeApi& api_;
  Mutex mutex_;
  KueueObjects objects_ ABSL_GUARDED_BY(mutex_);
  std::map<const KueueObjects::Kind*, WatchHealth> health_ ABSL_GUARDED_BY(mutex_);
  // Whether ClusterQueues are served only in an older version, which may have had no Cohorts.
  bool is_old_ = false;
  // Last, since their threads use the rest.
  std::map<const KueueObjects::Kind*, Following> following_;
};

}  // namespace usage_adapter
