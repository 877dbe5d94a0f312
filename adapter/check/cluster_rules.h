#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "check/finding.h"
#include "check/manifest.h"
#include "check/rules.h"
#include "kube/client/kube_api.h"
#include "model/answer.h"
#include "model/workloads.h"
#include "snapshots/world.h"

namespace usage_adapter {

// Something that RBAC may allow.
struct Permission {
  std::string verb{};
  std::string group{};
  std::string resource{};
  std::string name{};
  std::string namespace_name{};
  std::string subresource{};
};

bool ListsOurMetrics(const JsonDocument& discovery);

// What the doctor asks of the API server. It changes nothing there.
class ClusterReader {
 public:
  explicit ClusterReader(KubeApi& api) : api_(api) {}

  KubeApi& api() const { return api_; }

  // An empty namespace means all.
  absl::StatusOr<std::vector<Manifest>> Hpas(const std::string& namespace_name) const;
  // KEDA's `scaledobjects` or `scaledjobs`. NotFound where it is not installed.
  absl::StatusOr<std::vector<Manifest>> Scaled(const std::string& plural,
                                               const std::string& namespace_name) const;
  // A group for which a usage-adapter answers.
  absl::StatusOr<ApiGroup> FindAdapter() const;
  // What the running adapter says of its HPAs.
  absl::StatusOr<JsonDocument> Statuses(const ApiGroup& group, const std::string& namespace_name,
                                        const std::string& selector = "",
                                        bool explain = false) const;
  // Through the APIService, as an HPA asks. An error has the adapter's words alone.
  absl::StatusOr<JsonDocument> ReadMetric(const MetricRequest& request, bool explain = false) const;
  absl::StatusOr<JsonDocument> Get(const std::string& path) const;
  absl::StatusOr<bool> IsAllowed(const std::string& user, const Permission& permission) const;
  // The user name that a Deployment's pods have.
  absl::StatusOr<std::string> UserOf(const ObjectKey& deployment) const;

 private:
  absl::StatusOr<ManifestFile> List(const std::string& group_version, const std::string& plural,
                                    const std::string& namespace_name) const;

  KubeApi& api_;
};

// The APIServices, a real read through them, and the RBAC of the adapter and of the HPA controller.
Install CheckInstall(const ClusterReader& cluster, Diagnosis& diagnosis);

// Finds an HPA that asks for our metrics in a group that another holds, or nobody.
void CheckReachesAdapter(const CheckedHpa& checked, const Install& install, Diagnosis& diagnosis);

// All that is known of the cluster, which is read once for all its HPAs.
struct WorkloadContext {
  Moment now{};
  // How long a pod may be Pending, or Ready without a sample.
  absl::Duration grace{};
  // Null if it could not be read.
  std::shared_ptr<const ClusterView> view{};
  // The labels of each item of hpa_status, by HPA.
  std::multimap<ObjectKey, Json> statuses{};
};

// What only the cluster shows of an HPA: its workload, its pods, and the state that it is in.
void CheckWorkload(const CheckedHpa& checked, const WorkloadContext& context, Diagnosis& diagnosis);

// These two check each source's reachability, credentials and freshness.

// From sources that have just been polled.
void CheckPolledSources(const World& world, Diagnosis& diagnosis);

// From what the running adapter says, for someone who does not have its config. An error if it will
// not say.
absl::Status CheckServedSources(const ClusterReader& cluster, const Install& install,
                                Diagnosis& diagnosis);

}  // namespace usage_adapter
