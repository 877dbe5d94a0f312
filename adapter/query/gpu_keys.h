#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/catalogue.h"
#include "model/selector.h"
#include "snapshots/cluster_view.h"
#include "snapshots/source_snapshot.h"

namespace usage_adapter {

// A series, joined with what the cluster knows of it. It points into a World.
struct SeriesRow {
  const SourceSnapshot* source = nullptr;
  const Series* series = nullptr;
  // Null where there is no cluster.
  const ClusterView* cluster = nullptr;
  // Null too for a node's series, and for a pod that is gone.
  const NamespaceView::PodEntry* pod = nullptr;
  const PointHistory* points = nullptr;
  Point sample{};
};

enum class Field {
  kSource,
  kProject,
  kLocation,
  kCluster,
  kResourceType,
  kMake,
  kNamespace,
  kDeployment,
  kStatefulSet,
  kControllerName,
  kControllerType,
  kContainer,
  kPodLabel,
  kPod,
  kNode,
  kNodeLabel,
  kInstanceId,
  kGpu,
  kModel,
  kResultLabel,
};

// A selector key that names something about a GPU.
struct SelectorKey {
  enum class Group { kOrigin, kWorkload, kHardware };

  // Takes our spelling or Google's. An error lists the keys that `metric` has. For a user's metric,
  // any other key is taken for a label of its results.
  static absl::StatusOr<SelectorKey> Find(std::string_view spelling, const Metric& metric);

  // A row has none if it is unknown, and several where workloads' selectors overlap.
  std::vector<std::string_view> ValuesOf(const SeriesRow& row) const;

  Field field = Field::kSource;
  Group group = Group::kOrigin;
  bool needs_cluster = false;
  // Its shortest spelling, which items' labels use.
  std::string name{};
  // For kPodLabel, kNodeLabel and kResultLabel.
  std::string label{};
};

struct Filter {
  SelectorKey key;
  Requirement requirement;

  bool Accepts(const SeriesRow& row) const;
};

}  // namespace usage_adapter
