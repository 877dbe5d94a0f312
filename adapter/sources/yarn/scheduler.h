#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sources/yarn/reply.h"

namespace usage_adapter {

struct PartitionNodes {
  Resources total{};
  Resources used{};
};

// By partition.
using NodeTotals = std::map<std::string, PartitionNodes>;

// /ws/v1/cluster/nodes. Only nodes that can hold containers count.
JsonFields NodesFields();
absl::StatusOr<NodeTotals> DecodeNodes(Json reply);

// /ws/v1/cluster/get-node-labels: those that are not exclusive.
absl::StatusOr<std::set<std::string>> DecodeSharedLabels(Json reply);

inline constexpr const char* kFifoQueue = "root.default";

// A queue's guarantee or maximum, in whichever form the scheduler gives it.
struct Allowance {
  std::optional<Resources> amount{};
  double percent_of_partition = 0;
};

// One queue in one partition. What the scheduler does not publish is absent.
struct PartitionUse {
  // Reserved resources are part of it.
  std::optional<Resources> used{};
  std::optional<Resources> pending{};
  std::optional<Resources> reserved{};
  Allowance guarantee{};
  Allowance maximum{};
  // The ResourceManager's own percentage of the partition. It is never served.
  std::optional<double> claimed_percent{};
};

struct YarnQueue {
  std::string path{};
  bool leaf = false;
  // The node labels that it may use; "*" is all.
  std::vector<std::string> labels{};
  // For applications that name none.
  std::string default_label{};
  std::map<std::string, PartitionUse> partitions{};
  // By "allocated", "pending" and "reserved", in the default partition.
  std::map<std::string, double> containers{};
  // A leaf's unfinished applications, whoever may see them.
  double applications = 0;
  // What its application masters may hold, as the calculator rounded it.
  std::optional<Resources> am_limit{};
  // Memory is rounded up to a multiple of this. Older versions do not say, and it is their default.
  double least_mb = 1024;
};

// The Capacity, Fair or Fifo scheduler's queues, in one form.
struct Scheduler {
  enum class Kind { kCapacity, kFair, kFifo };

  Kind kind = Kind::kCapacity;
  // The root first.
  std::vector<YarnQueue> queues{};
  // Each partition's size. Where the scheduler's reply lacks them, AddNodes() supplies them.
  std::optional<std::map<std::string, Resources>> totals{};
  // It reports each partition, so its other figures are for the default one alone.
  bool splits_partitions = false;

  void AddNodes(const NodeTotals& nodes);
  double CountApplications() const;
};

// /ws/v1/cluster/scheduler. It goes by the fields present, since vendors back-port.
JsonFields SchedulerFields();
absl::StatusOr<Scheduler> DecodeScheduler(Json reply);

}  // namespace usage_adapter
