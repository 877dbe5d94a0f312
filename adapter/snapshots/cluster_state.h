#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "snapshots/cluster_view.h"

namespace usage_adapter {

// Collects changes to the cluster and makes views of it. Its owner serialises calls.
// In each setter, an absent value removes the object.
class ClusterState {
 public:
  // Ready counts are kept for `retention`.
  ClusterState(Instant started, absl::Duration retention);

  void SetPod(const ObjectKey& key, std::optional<Pod> pod);
  void SetHpa(const ObjectKey& key, std::optional<Hpa> hpa);
  void SetScale(const std::string& namespace_name, const WorkloadRef& ref,
                std::optional<absl::StatusOr<Scale>> scale);
  void SetNode(const std::string& name, std::optional<Node> node);

  // Indexes again only the namespaces that changed. The caller fills in the view's health.
  ClusterView View(Instant now);

 private:
  absl::Duration retention_;
  std::map<std::string, NamespaceObjects> namespaces_;
  ClusterView::Nodes nodes_;
  std::set<std::string> changed_namespaces_;
  bool nodes_changed_ = false;
  ClusterView view_;
};

}  // namespace usage_adapter
