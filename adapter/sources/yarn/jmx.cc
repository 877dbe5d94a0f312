#include <algorithm>
#include <array>

#include "sources/yarn/usage.h"

namespace usage_adapter {
namespace {

constexpr auto kFigures = std::to_array<JmxFigure>({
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

}  // namespace

std::span<const JmxFigure> JmxFigures() { return kFigures; }

JsonFields JmxFields() {
  std::vector<std::string_view> keys = {"beans", "name", "tag.Queue", "tag.Partition"};
  for (const JmxFigure& figure : kFigures) keys.emplace_back(figure.attribute);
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
    if (IsQueuePath(queue)) {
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
  const auto* figure = std::ranges::find(kFigures, attribute, &JmxFigure::attribute);
  return figure == kFigures.end() ? "" : figure->metric;
}

}  // namespace usage_adapter
