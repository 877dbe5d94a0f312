#include "sources/yarn/scheduler.h"

#include <algorithm>

#include "base/text.h"
#include "model/quantity.h"
#include "model/queues.h"

namespace usage_adapter {
namespace {

Allowance WholePartition() { return {.percent_of_partition = 100}; }

absl::Status NoUsage(const std::string& path) {
  return Unavailable("the reply does not say what queue {} uses", Excerpt(path));
}

void ReadContainers(Json json, YarnQueue& queue) {
  for (const std::string kind : {"allocated", "pending", "reserved"}) {
    if (const std::optional<double> count = json[kind + "Containers"].Number()) {
      queue.containers[kind] = *count;
    }
  }
}

// The scheduler's floats make 30 into 30.000002, which would turn an exact half downwards.
double Percent(Json number) {
  return ParseQuantity(fmt::format("{:.6g}", number.Number().value_or(0))).value_or(0);
}

void ReadAllowances(Json json, PartitionUse& use) {
  use.guarantee = {ReadResources(json["effectiveMinResource"]), Percent(json["absoluteCapacity"])};
  use.maximum = {ReadResources(json["effectiveMaxResource"]), Percent(json["absoluteMaxCapacity"])};
  use.claimed_percent = json["absoluteUsedCapacity"].Number();
}

PartitionUse& UseOf(YarnQueue& queue, const std::string& partition) {
  const Resources none;
  return queue.partitions.try_emplace(partition, PartitionUse{none, none, none}).first->second;
}

// The two lists may name different partitions.
absl::Status ReadPartitions(Json json, YarnQueue& queue) {
  for (const Json entry : ListOf(json["capacities"]["queueCapacitiesByPartition"])) {
    ReadAllowances(entry, UseOf(queue, PartitionNamed(entry["partitionName"].String())));
  }
  for (const Json entry : ListOf(json["resources"]["resourceUsagesByPartition"])) {
    PartitionUse& use = UseOf(queue, PartitionNamed(entry["partitionName"].String()));
    use.used = ReadResources(entry["used"]);
    use.pending = ReadResources(entry["pending"]);
    use.reserved = ReadResources(entry["reserved"]);
    if (!use.used) return NoUsage(queue.path);
  }
  return absl::OkStatus();
}

absl::StatusOr<YarnQueue> ReadCapacityQueue(Json json, const std::string& parent) {
  YarnQueue queue{.path = parent + "." + json["queueName"].String()};
  queue.leaf = ListOf(json["queues"]["queue"]).empty() && json["queueType"].String() != "parent";
  for (const Json label : ListOf(json["nodeLabels"])) queue.labels.push_back(label.String());
  queue.applications = json["numApplications"].Number().value_or(0);
  queue.am_limit = ReadResources(json["AMResourceLimit"]);
  queue.least_mb = json["minimumAllocation"]["memory"].Number().value_or(queue.least_mb);
  queue.default_label = json["defaultNodeLabelExpression"].String();
  ReadContainers(json, queue);
  if (json["resources"].Exists()) {
    RETURN_IF_ERROR(ReadPartitions(json, queue));
    return queue;
  }
  PartitionUse& use = queue.partitions[kDefaultPartition];
  ReadAllowances(json, use);
  use.used = ReadResources(json["resourcesUsed"]);
  if (!use.used) return NoUsage(queue.path);
  return queue;
}

// The root publishes no use of its own.
void AddToRoot(const YarnQueue& child, YarnQueue& root) {
  for (const auto& [partition, use] : child.partitions) {
    PartitionUse& sum = UseOf(root, partition);
    for (const auto part : {&PartitionUse::used, &PartitionUse::pending, &PartitionUse::reserved}) {
      std::optional<Resources>& total = sum.*part;
      const std::optional<Resources>& more = use.*part;
      if (total && more) {
        AddTo(*total, *more);
      } else {
        total.reset();
      }
    }
  }
  for (const auto& [kind, count] : child.containers) root.containers[kind] += count;
}

// NOLINTNEXTLINE(misc-no-recursion): limits.nesting bounds the depth.
absl::Status ReadCapacityChildren(Json parent, const std::string& path, Scheduler& scheduler) {
  for (const Json json : ListOf(parent["queues"]["queue"])) {
    ASSIGN_OR_RETURN(const YarnQueue queue, ReadCapacityQueue(json, path));
    scheduler.splits_partitions = scheduler.splits_partitions || json["resources"].Exists();
    if (path == kRootQueue) AddToRoot(queue, scheduler.queues.front());
    scheduler.queues.push_back(queue);
    RETURN_IF_ERROR(ReadCapacityChildren(json, queue.path, scheduler));
  }
  return absl::OkStatus();
}

absl::StatusOr<Scheduler> DecodeCapacity(Json root) {
  Scheduler scheduler{.queues = {{.path = kRootQueue, .labels = {"*"}}}};
  RETURN_IF_ERROR(ReadCapacityChildren(root, kRootQueue, scheduler));
  if (scheduler.queues.size() == 1) return Unavailable("the reply lists no queues");
  std::map<std::string, Resources> totals;
  for (const Json entry : ListOf(root["capacities"]["queueCapacitiesByPartition"])) {
    const std::string partition = PartitionNamed(entry["partitionName"].String());
    UseOf(scheduler.queues.front(), partition);
    if (auto total = ReadResources(entry["effectiveMaxResource"])) totals[partition] = *total;
  }
  if (!totals.empty()) scheduler.totals = std::move(totals);
  for (auto& [partition, use] : scheduler.queues.front().partitions) {
    use.guarantee = use.maximum = WholePartition();
  }
  return scheduler;
}

// NOLINTNEXTLINE(misc-no-recursion): limits.nesting bounds the depth.
absl::Status ReadFairQueue(Json json, Resources most, Scheduler& scheduler) {
  const Json wrapper = json["childQueues"];
  const std::vector<Json> children = ListOf(wrapper.Has("queue") ? wrapper["queue"] : wrapper);
  YarnQueue queue{.path = json["queueName"].String(), .leaf = children.empty()};
  if (!IsQueuePath(queue.path)) {
    return Unavailable("the reply has a queue \"{}\", whose path does not begin with root",
                       Excerpt(queue.path));
  }
  PartitionUse& use = queue.partitions[kDefaultPartition];
  use.used = ReadResources(json["usedResources"]);
  if (!use.used) return NoUsage(queue.path);
  use.reserved = ReadResources(json["reservedResources"]);
  // The instantaneous share is 0 for an idle queue, and minResources for most.
  use.guarantee.amount = ReadResources(json["steadyFairResources"]);
  // Every ancestor's maximum binds too, though the reply does not cap it.
  for (const auto& [name, amount] : ReadResources(json["maxResources"]).value_or(Resources()))
    most[name] = std::min(amount, most.contains(name) ? most[name] : amount);
  if (!most.empty()) use.maximum.amount = most;
  queue.applications =
      json["numActiveApps"].Number().value_or(0) + json["numPendingApps"].Number().value_or(0);
  if (const std::optional<Resources> demand = ReadResources(json["demandResources"])) {
    use.pending.emplace();
    for (const auto& [name, amount] : *demand) {
      (*use.pending)[name] = std::max(0.0, amount - AmountOf(*use.used, name));
    }
  }
  ReadContainers(json, queue);
  scheduler.queues.push_back(std::move(queue));
  for (const Json child : children) RETURN_IF_ERROR(ReadFairQueue(child, most, scheduler));
  return absl::OkStatus();
}

absl::StatusOr<Scheduler> DecodeFair(Json root) {
  Scheduler scheduler{.kind = Scheduler::Kind::kFair};
  RETURN_IF_ERROR(ReadFairQueue(root, {}, scheduler));
  if (const std::optional<Resources> total = ReadResources(root["clusterResources"])) {
    scheduler.totals = {{kDefaultPartition, *total}};
  }
  return scheduler;
}

// Its one queue has the whole cluster. Its reply gives memory alone, so the nodes supply its use.
Scheduler DecodeFifo(Json info) {
  YarnQueue root{.path = kRootQueue};
  root.partitions[kDefaultPartition] = {.guarantee = WholePartition(), .maximum = WholePartition()};
  if (const auto count = info["numContainers"].Number()) root.containers["allocated"] = *count;
  YarnQueue leaf = root;
  leaf.path = kFifoQueue;
  leaf.leaf = true;
  return {.kind = Scheduler::Kind::kFifo, .queues = {root, leaf}};
}

}  // namespace

void Scheduler::AddNodes(const NodeTotals& nodes) {
  std::map<std::string, Resources>& sizes = totals.emplace();
  if (kind != Kind::kCapacity) {
    // These schedulers ignore labels.
    Resources used;
    for (const auto& [partition, sum] : nodes) {
      AddTo(sizes[kDefaultPartition], sum.total);
      AddTo(used, sum.used);
    }
    for (YarnQueue& queue : queues) {
      if (kind == Kind::kFifo) queue.partitions[kDefaultPartition].used = used;
    }
    return;
  }
  for (const auto& [partition, sum] : nodes) {
    sizes[partition] = sum.total;
    if (splits_partitions || partition == kDefaultPartition) continue;
    // Hadoop 2.7 tells what a labelled partition holds in all, but not for which queue.
    for (YarnQueue& queue : queues) {
      if (std::ranges::count(queue.labels, "*") + std::ranges::count(queue.labels, partition) > 0) {
        queue.partitions[partition] = {};
      }
    }
    queues.front().partitions[partition] = {
        .used = sum.used, .guarantee = WholePartition(), .maximum = WholePartition()};
  }
}

double Scheduler::CountApplications() const {
  double count = 0;
  for (const YarnQueue& queue : queues) count += queue.leaf ? queue.applications : 0;
  return count;
}

JsonFields SchedulerFields() {
  std::vector<std::string_view> keys = ResourceKeys();
  keys.insert(keys.end(), {"scheduler",
                           "schedulerInfo",
                           "queueName",
                           "queueType",
                           "queues",
                           "queue",
                           "nodeLabels",
                           "defaultNodeLabelExpression",
                           "allocatedContainers",
                           "pendingContainers",
                           "reservedContainers",
                           "resourcesUsed",
                           "absoluteCapacity",
                           "absoluteMaxCapacity",
                           "absoluteUsedCapacity",
                           "capacities",
                           "queueCapacitiesByPartition",
                           "partitionName",
                           "effectiveMinResource",
                           "effectiveMaxResource",
                           "resources",
                           "resourceUsagesByPartition",
                           "used",
                           "pending",
                           "reserved",
                           "rootQueue",
                           "childQueues",
                           "usedResources",
                           "reservedResources",
                           "demandResources",
                           "steadyFairResources",
                           "maxResources",
                           "clusterResources",
                           "numApplications",
                           "numActiveApps",
                           "numPendingApps",
                           "AMResourceLimit",
                           "minimumAllocation",
                           "totalNodeCapacity",
                           "numContainers"});
  return JsonFields::AtAnyDepth(keys);
}

absl::StatusOr<Scheduler> DecodeScheduler(Json reply) {
  const Json info = reply["scheduler"]["schedulerInfo"];
  if (info["rootQueue"].Exists()) return DecodeFair(info["rootQueue"]);
  if (info["totalNodeCapacity"].Exists()) return DecodeFifo(info);
  if (info["queueName"].Exists()) return DecodeCapacity(info);
  return Unavailable("the reply is not that of the Capacity, Fair or Fifo scheduler");
}

}  // namespace usage_adapter
