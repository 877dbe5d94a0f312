// What the adapter knows, in the form that requests read. Each poller publishes a SourceSnapshot,
// and the watches a ClusterView. Both are immutable: an update builds the next one beside the last,
// and shares what has not changed. A request takes the latest of each as its World, and so needs no
// lock and waits for nothing.
//
// Every time in a snapshot is an Instant. Other machines' times are converted on their way in.

#pragma once

#include <memory>
#include <vector>

#include "snapshots/cluster_view.h"
#include "snapshots/source_snapshot.h"

namespace usage_adapter {

// Everything that one answer may depend on.
struct World {
  // Leaves out the sources that do not serve `metric`.
  World Serving(const Metric& metric) && {
    std::erase_if(sources,
                  [&](const auto& source) { return source->Find(metric.feed) == nullptr; });
    return std::move(*this);
  }

  Moment now{};
  std::vector<std::shared_ptr<const SourceSnapshot>> sources{};
  // Null where there is no cluster.
  std::shared_ptr<const ClusterView> cluster{};
};

}  // namespace usage_adapter
