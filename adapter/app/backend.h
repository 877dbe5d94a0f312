#pragma once

#include <list>
#include <memory>
#include <optional>
#include <set>

#include "app/config.h"
#include "history/recorder.h"
#include "kube/client/kube_client.h"
#include "passthrough/query_cache.h"
#include "router/demand.h"
#include "router/router.h"
#include "router/status_board.h"
#include "sources/poller/poller.h"

namespace usage_adapter {

// All that stands behind an answer. `serve` and `get` share it, and so give the same ones.
class Backend {
 public:
  // Takes the sources out of `config`. Nothing is contacted yet.
  Backend(const Clock& clock, Config& config, const std::optional<ClusterAccess>& cluster,
          bool asks_once = true);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend();

  // Before Start(): has the sources carry on their totals and their windows from the history, and
  // their polls kept in it. The recorder must outlive the backend.
  void Resume(Recorder& recorder);
  // Follows the cluster and polls the sources from now on.
  void Start();
  // These two are for a command that asks once, in place of Start(). A source's failure shows in
  // the answers. With no `metric` to poll for, all are wanted.
  absl::Status ListCluster();
  void PollOnce(const Metric* metric = nullptr);

  // Whether each source's first poll has ended, well or badly.
  bool HasPolled() const;

  const Router& router() const { return *router_; }
  OwnMetrics& metrics() { return metrics_; }
  // Each is null where there is no cluster.
  KubeApi* api() { return api_.get(); }
  StatusBoard* statuses() { return statuses_.get(); }
  std::shared_ptr<const ClusterView> cluster_view() const;

 private:
  PollContext Context() const;
  absl::StatusOr<std::vector<Pod>> FindPods(const std::string& namespace_name,
                                            const Selector& selector) const;
  PollRecord RecordOf(const Poller& poller, const PollResult::MakeCheckpoint& checkpoint) const;

  const Clock& clock_;
  const absl::Duration longest_window_;
  // Null without a history.
  Recorder* recorder_ = nullptr;
  // The sources that took their checkpoints.
  std::set<std::string> resumed_;
  OwnMetrics metrics_;
  std::unique_ptr<KubeClient> api_;
  std::unique_ptr<ClusterWatcher> watcher_;
  std::unique_ptr<StatusBoard> statuses_;
  // Null unless `serve` has a source that is billed.
  std::unique_ptr<Demand> demand_;
  std::unique_ptr<Router> router_;
  // Last, since their threads use the rest.
  std::list<Poller> pollers_;
  std::unique_ptr<QueryCache> pass_through_;
};

}  // namespace usage_adapter
