#include "snapshots/cluster_state.h"

namespace usage_adapter {
namespace {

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
    if (objects.pods.empty() && objects.hpas.empty() && objects.scales.empty()) {
      namespaces_.erase(name);
      view_.namespaces.erase(name);
    } else {
      auto next = std::make_shared<NamespaceView>(objects, view_.Namespace(name), now, retention_);
      view_.namespaces[name] = std::move(next);
    }
  }
  if (std::exchange(nodes_changed_, false)) {
    view_.nodes = std::make_shared<ClusterView::Nodes>(nodes_);
  }
  return view_;
}

}  // namespace usage_adapter
