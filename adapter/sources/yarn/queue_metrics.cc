#include <algorithm>
#include <array>

#include "sources/yarn/usage.h"

namespace usage_adapter {
namespace {

struct Figure {
  const char* metric;
  const char* attribute;
  // For an amount in a partition: "allocated", "pending", "reserved" or "available".
  std::string_view state{};
  // And "memory", "vcores" or "containers".
  std::string_view what{};
};

constexpr auto kFigures = std::to_array<Figure>({
    {"queue_allocated_mb", "AllocatedMB", "allocated", "memory"},
    {"queue_allocated_vcores", "AllocatedVCores", "allocated", "vcores"},
    {"queue_allocated_containers", "AllocatedContainers", "allocated", "containers"},
    {"queue_pending_mb", "PendingMB", "pending", "memory"},
    {"queue_pending_vcores", "PendingVCores", "pending", "vcores"},
    {"queue_pending_containers", "PendingContainers", "pending", "containers"},
    {"queue_reserved_mb", "ReservedMB", "reserved", "memory"},
    {"queue_reserved_vcores", "ReservedVCores", "reserved", "vcores"},
    {"queue_reserved_containers", "ReservedContainers", "reserved", "containers"},
    {"queue_available_mb", "AvailableMB", "available", "memory"},
    {"queue_available_vcores", "AvailableVCores", "available", "vcores"},
    {"queue_aggregate_containers_allocated", "AggregateContainersAllocated"},
    {"queue_aggregate_containers_released", "AggregateContainersReleased"},
    {"queue_active_applications", "ActiveApplications"},
    {"queue_active_users", "ActiveUsers"},
    {"queue_apps_pending", "AppsPending"},
    {"queue_apps_running", "AppsRunning"},
    {"queue_apps_submitted", "AppsSubmitted"},
    {"queue_apps_completed", "AppsCompleted"},
    {"queue_apps_failed", "AppsFailed"},
    {"queue_apps_killed", "AppsKilled"},
    {"queue_running_0", "running_0"},
    {"queue_running_60", "running_60"},
    {"queue_running_300", "running_300"},
    {"queue_running_1440", "running_1440"},
});

std::optional<double> FromRest(const Figure& figure, const YarnQueue& queue,
                               const std::string& partition) {
  if (figure.what == "containers") {
    const auto count = queue.containers.find(std::string(figure.state));
    if (partition != kDefaultPartition || count == queue.containers.end()) return std::nullopt;
    return count->second;
  }
  const PartitionUse& use = queue.partitions.at(partition);
  const std::string resource(figure.what);
  if (figure.state == "pending" && use.pending) return AmountOf(*use.pending, resource);
  if (figure.state == "reserved" && use.reserved) return AmountOf(*use.reserved, resource);
  if (figure.state == "allocated" && use.used) return AmountOf(*use.used, resource);
  return std::nullopt;
}

absl::StatusOr<double> FromBean(const Figure& figure, const QueueBeans& beans,
                                const std::string& queue, const std::string& partition) {
  const auto bean = beans.find({queue, partition == kDefaultPartition ? "" : partition});
  if (bean == beans.end() || !bean->second.contains(figure.attribute)) {
    return NotFound("/jmx has no {} for it", figure.attribute);
  }
  return bean->second.at(figure.attribute);
}

// The Capacity Scheduler's REST figures cover every partition, and are fresher than /jmx.
bool RestIsBest(const Figure& figure, const Scheduler& scheduler) {
  return scheduler.splits_partitions && figure.state != "available" &&
         (figure.what == "memory" || figure.what == "vcores");
}

absl::StatusOr<QueueReading> RestReading(const Figure& figure, const Scheduler& scheduler,
                                         const absl::Status& jmx) {
  QueueReading reading;
  for (const YarnQueue& queue : scheduler.queues) {
    for (const auto& [partition, use] : queue.partitions) {
      std::optional<double> value = FromRest(figure, queue, partition);
      // The Capacity Scheduler counts what is reserved as used.
      if (value && figure.state == "allocated" && RestIsBest(figure, scheduler)) {
        *value -= AmountOf(use.reserved.value_or(Resources()), std::string(figure.what));
      }
      if (!value && partition == kDefaultPartition) {
        return ErrorMaker{jmx.code()}("this figure is only in /jmx: {}", MessageOf(jmx));
      }
      reading.values.push_back({{queue.path, partition},
                                queue.leaf,
                                value ? absl::StatusOr<double>(*value) : NotPublishedForLabels()});
    }
  }
  return reading;
}

QueueReading JmxReading(const Figure& figure, const Scheduler& scheduler, const QueueBeans& beans,
                        bool has_labels) {
  QueueReading reading;
  for (const YarnQueue& queue : scheduler.queues) {
    // On Hadoop 2.7 a queue's one bean covers all its partitions.
    const bool split = !figure.state.empty() && (scheduler.splits_partitions || !has_labels);
    if (!split) {
      reading.values.push_back({{queue.path}, queue.leaf, FromBean(figure, beans, queue.path, "")});
      continue;
    }
    for (const auto& [partition, use] : queue.partitions) {
      reading.values.push_back(
          {{queue.path, partition}, queue.leaf, FromBean(figure, beans, queue.path, partition)});
    }
  }
  return reading;
}

bool RestIsWhole(const Figure& figure, const Scheduler& scheduler, bool has_labels) {
  // The Fair Scheduler's demand stops at the queue's maximum.
  const bool capped = scheduler.kind == Scheduler::Kind::kFair && figure.state == "pending" &&
                      figure.what != "containers";
  return !capped && !has_labels;
}

// Stands in for the scheduler's reply.
Scheduler TreeOf(const QueueBeans& beans) {
  Scheduler tree;
  for (const auto& [key, bean] : beans) {
    const auto& [path, partition] = key;
    if (tree.queues.empty() || tree.queues.back().path != path) {
      const auto next = beans.lower_bound({path + ".", ""});
      tree.queues.push_back({path, next == beans.end() || !IsWithin(next->first.first, path)});
    }
    tree.queues.back().partitions[PartitionNamed(partition)] = {};
    tree.splits_partitions = tree.splits_partitions || !partition.empty();
  }
  return tree;
}

absl::StatusOr<QueueReading> WithScheduler(const Figure& figure, const Scheduler& scheduler,
                                           const absl::StatusOr<QueueBeans>& beans,
                                           bool has_labels) {
  if (RestIsBest(figure, scheduler)) return RestReading(figure, scheduler, beans.status());
  if (beans.ok()) return JmxReading(figure, scheduler, *beans, has_labels);
  const bool closed = absl::IsNotFound(beans.status());
  if (!closed && !RestIsWhole(figure, scheduler, has_labels)) return beans.status();
  return RestReading(figure, scheduler, beans.status());
}

absl::StatusOr<QueueReading> WithoutScheduler(const Figure& figure, const absl::Status& failure,
                                              const absl::StatusOr<QueueBeans>& beans,
                                              const Scheduler& tree, bool has_labels) {
  if (!beans.ok()) return figure.state.empty() ? beans.status() : failure;
  if (!figure.state.empty() && has_labels && !tree.splits_partitions) return failure;
  return JmxReading(figure, tree, *beans, has_labels);
}

}  // namespace

JsonFields JmxFields() {
  std::vector<std::string_view> keys = {"beans", "name", "tag.Queue", "tag.Partition"};
  for (const Figure& figure : kFigures) keys.emplace_back(figure.attribute);
  return JsonFields::AtAnyDepth(keys);
}

absl::StatusOr<QueueBeans> DecodeJmx(Json reply) {
  QueueBeans beans;
  for (const Json bean : ListOf(reply["beans"])) {
    const std::string name = bean["name"].String();
    const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
    const std::string label = bean["tag.Partition"].String();
    const bool plain = has("name=QueueMetrics,");
    const bool labelled = has("name=PartitionQueueMetrics,") && has(",q0=") && !label.empty();
    if ((!plain && !labelled) || has(",user=")) continue;

    std::map<std::string, double> numbers;
    for (const auto& [attribute, value] : bean.Members()) {
      if (const std::optional<double> number = value.Number()) numbers[attribute] = *number;
    }
    const std::string queue = bean["tag.Queue"].String();
    const std::string partition = plain ? "" : PartitionNamed(label);
    if (IsWithin(queue, kRootQueue)) {
      beans.try_emplace({queue, partition}, numbers);
    } else if (queue == "default") {
      // The Fifo scheduler's one queue.
      for (const char* path : {kRootQueue, kFifoQueue}) {
        beans.try_emplace({path, partition}, numbers);
      }
    }
  }
  if (!beans.contains({kRootQueue, ""})) return Unavailable("the reply has no QueueMetrics bean");
  return beans;
}

std::string_view MetricOfAttribute(std::string_view attribute) {
  const auto* figure = std::ranges::find(kFigures, attribute, &Figure::attribute);
  return figure == kFigures.end() ? "" : figure->metric;
}

QueueReadings QueueMetricsReadings(const absl::StatusOr<Scheduler>& scheduler,
                                   const absl::StatusOr<QueueBeans>& beans, bool has_labels) {
  const Scheduler tree = !scheduler.ok() && beans.ok() ? TreeOf(*beans) : Scheduler();
  QueueReadings readings;
  for (const Figure& figure : kFigures) {
    readings[figure.metric] =
        scheduler.ok() ? WithScheduler(figure, *scheduler, beans, has_labels)
                       : WithoutScheduler(figure, scheduler.status(), beans, tree, has_labels);
  }
  return readings;
}

}  // namespace usage_adapter
