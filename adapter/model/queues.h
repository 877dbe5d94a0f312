#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <absl/time/time.h>

#include "base/status.h"
#include "model/series.h"

namespace usage_adapter {

inline constexpr const char* kRootQueue = "root";
inline constexpr const char* kDefaultPartition = "default";
// This ends the path of a made-up child, which holds what a queue lost before it got real ones.
inline constexpr const char* kFormerLeaf = ".former-leaf";

// By name.
using ItemLabels = std::map<std::string, std::string>;

// What a scheduler's figure is of: a queue, one of Kueue's cohorts, or a part of the share tree.
struct QueueKey {
  // The full path, such as "root.a.b".
  SharedString queue{};
  // Empty for a figure that is not split by partition.
  SharedString partition{};
  // Empty for the dominant one, and for a count.
  SharedString resource{};
  // With one of these, all of that user's or project's; with both, what they have in common.
  SharedString user{};
  SharedString project{};
  // The figure is of this cohort's whole subtree. A queue's key has none, since it may move.
  SharedString cohort{};

  ItemLabels ToLabels() const {
    ItemLabels labels = {{"queue", queue}, {"partition", partition}, {"resource", resource},
                         {"user", user},   {"project", project},     {"cohort", cohort}};
    std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
    return labels;
  }

  // Each figure's resources come just after it.
  auto operator<=>(const QueueKey& other) const {
    const auto order = [](const QueueKey& key) {
      return std::tie(key.cohort, key.queue, key.partition, key.resource, key.user, key.project);
    };
    return order(*this) <=> order(other);
  }
  bool operator==(const QueueKey&) const = default;
};

struct QueueValue {
  QueueKey key{};
  bool leaf = false;
  // An error says why there is none, as a clause: "the partition has no nodes".
  absl::StatusOr<double> value = 0.0;
  // The cohorts that it is now under, with slashes between.
  SharedString cohorts{};
  // What it was at the polls before the adapter started, oldest first. Only a first reading has
  // any.
  std::vector<Point> earlier{};
};

// What one poll found for one metric.
struct QueueReading {
  absl::Time time{};
  std::vector<QueueValue> values{};
  std::vector<std::string> warnings{};
};

// By metric. NotFound means that the scheduler does not publish it, which is no failure to poll.
using QueueReadings = std::map<std::string, absl::StatusOr<QueueReading>, std::less<>>;

// Whether each queue is a leaf, by path. A tree's paths begin with the root. Any other name, such
// as a Grid Engine queue's, is a leaf just under the root, whatever dots it has.
using QueueTree = std::map<std::string, bool, std::less<>>;

// Returns "" for the root.
std::string_view ParentOf(std::string_view queue);
// Whether `queue` is `ancestor` or lies under it.
bool IsWithin(std::string_view queue, std::string_view ancestor);
// Whether `queue` is the root, or a full path from it.
bool IsQueuePath(std::string_view queue);
// Whether `name` is the end of `queue`'s path: "b" or "a.b" for "root.a.b".
bool IsShortNameOf(std::string_view name, std::string_view queue);
// The name by which a queue of a flat scheduler is served. It differs only from one that would read
// as a path.
std::string FlatQueueName(std::string_view name);
// Makes each queue that has another under it no leaf.
void MarkParents(QueueTree& tree);

}  // namespace usage_adapter
