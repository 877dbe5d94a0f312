
#include "sources/yarn/usage.h"

namespace usage_adapter {
namespace {

std::optional<double> FromRest(const JmxFigure& figure, const YarnQueue& queue,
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

absl::StatusOr<double> FromBean(const JmxFigure& figure, const QueueBeans& beans,
                                const std::string& queue, const std::string& partition) {
  const auto bean = beans.find({queue, partition == kDefaultPartition ? "" : partition});
  if (bean == beans.end() || !bean->second.contains(figure.attribute)) {
    return NotFound("/jmx has no {} for it", figure.attribute);
  }
  return bean->second.at(figure.attribute);
}

// The Capacity Scheduler's REST figures cover every partition, and are fresher than /jmx.
bool RestIsBest(const JmxFigure& figure, const Scheduler& scheduler) {
  return scheduler.splits_partitions && figure.state != "available" &&
         (figure.what == "memory" || figure.what == "vcores");
}

absl::StatusOr<QueueReading> RestReading(const JmxFigure& figure, const Scheduler& scheduler,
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
        return Like(jmx)("this figure is only in /jmx: {}", MessageOf(jmx));
      }
      reading.values.push_back({{queue.path, partition},
                                queue.leaf,
                                value ? absl::StatusOr<double>(*value) : NotPublishedForLabels()});
    }
  }
  return reading;
}

QueueReading JmxReading(const JmxFigure& figure, const Scheduler& scheduler,
                        const QueueBeans& beans, bool has_labels) {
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

bool RestIsWhole(const JmxFigure& figure, const Scheduler& scheduler, bool has_labels) {
  // The Fair Scheduler's demand stops at the queue's maximum.
  const bool capped = scheduler.kind == Scheduler::Kind::kFair && figure.state == "pending" &&
                      figure.what != "containers";
  return !capped && !has_labels;
}

// Stands in for the scheduler's reply.
Scheduler TreeOf(const QueueBeans& beans) {
  QueueTree leaves;
  for (const auto& [key, bean] : beans) leaves[key.first] = true;
  MarkParents(leaves);
  Scheduler tree;
  for (const auto& [key, bean] : beans) {
    const auto& [path, partition] = key;
    if (tree.queues.empty() || tree.queues.back().path != path)
      tree.queues.push_back({path, leaves[path]});
    tree.queues.back().partitions[PartitionNamed(partition)] = {};
    tree.splits_partitions = tree.splits_partitions || !partition.empty();
  }
  return tree;
}

absl::StatusOr<QueueReading> WithScheduler(const JmxFigure& figure, const Scheduler& scheduler,
                                           const absl::StatusOr<QueueBeans>& beans,
                                           bool has_labels) {
  if (RestIsBest(figure, scheduler)) return RestReading(figure, scheduler, beans.status());
  if (beans.ok()) return JmxReading(figure, scheduler, *beans, has_labels);
  const bool closed = absl::IsNotFound(beans.status());
  if (!closed && !RestIsWhole(figure, scheduler, has_labels)) return beans.status();
  return RestReading(figure, scheduler, beans.status());
}

absl::StatusOr<QueueReading> WithoutScheduler(const JmxFigure& figure, const absl::Status& failure,
                                              const absl::StatusOr<QueueBeans>& beans,
                                              const Scheduler& tree, bool has_labels) {
  if (!beans.ok()) return figure.state.empty() ? beans.status() : failure;
  if (!figure.state.empty() && has_labels && !tree.splits_partitions) return failure;
  return JmxReading(figure, tree, *beans, has_labels);
}

}  // namespace

QueueReadings QueueMetricsReadings(const absl::StatusOr<Scheduler>& scheduler,
                                   const absl::StatusOr<QueueBeans>& beans, bool has_labels) {
  const Scheduler tree = !scheduler.ok() && beans.ok() ? TreeOf(*beans) : Scheduler();
  QueueReadings readings;
  for (const JmxFigure& figure : JmxFigures()) {
    readings[figure.metric] =
        scheduler.ok() ? WithScheduler(figure, *scheduler, beans, has_labels)
                       : WithoutScheduler(figure, scheduler.status(), beans, tree, has_labels);
  }
  return readings;
}

}  // namespace usage_adapter
