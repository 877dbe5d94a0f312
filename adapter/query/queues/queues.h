#pragma once

#include <span>
#include <string>
#include <vector>

#include "query/plan.h"
#include "snapshots/world.h"

namespace usage_adapter {

// The queues that `terms`, which are all on the key `queue`, select; perhaps none. Live answers and
// reports both go by this. Naming a queue selects that queue, or with `by_queue` the leaves under
// it. Other terms choose among the leaves, and with none the root stands for everything.
absl::StatusOr<QueueTree> SelectQueues(std::span<const Requirement> terms, bool by_queue,
                                       const QueueTree& all);

// The series that a plan is about, with or without a value. Never none: that is a NotFound that
// says what exists.
absl::StatusOr<std::vector<const QueueSeries*>> SelectSeries(const Plan& plan,
                                                             std::span<const QueueSeries> all);

// A series that counts, and its value for this request. It points into a World.
struct QueueRow {
  const SourceSnapshot* source = nullptr;
  const QueueKey* key = nullptr;
  Point sample{};
};

// The rows that a request selects, from the one source that it is about. What is left out gets a
// warning, unless the request names it or nothing else is left, which is an error.
absl::StatusOr<std::vector<QueueRow>> GatherQueueRows(const Plan& plan, const World& world,
                                                      std::vector<std::string>& warnings,
                                                      Trace* trace);

// `world` holds only sources that serve the plan's metric.
absl::StatusOr<Answer> AnswerForQueues(const Plan& plan, const World& world, Trace* trace);

}  // namespace usage_adapter
