#include <map>

#include "base/text.h"
#include "base/time.h"
#include "model/timeline.h"
#include "sources/yarn/past.h"
#include "sources/yarn/usage.h"

namespace usage_adapter {
namespace {

// By host, then by time.
using HostPoints = std::map<std::string, std::map<Millis, double>>;
// By queue, then by metric.
using AmbariPoints = std::map<std::string, std::map<std::string_view, HostPoints>>;

absl::Status ReadAmbariSeries(Json entry, AmbariPoints& points, std::vector<std::string>& skipped) {
  constexpr std::string_view kPrefix = "yarn.QueueMetrics.Queue=";
  const std::string name = entry["metricname"].String();
  const size_t dot = name.rfind('.');
  // Per-user series repeat their queue's figures.
  const bool of_queue = name.starts_with(kPrefix) && dot > kPrefix.size() &&
                        name.find('=', kPrefix.size()) == std::string::npos;
  const std::string_view metric = of_queue ? MetricOfAttribute(name.substr(dot + 1)) : "";
  if (metric.empty()) {
    skipped.push_back(Excerpt(name, 100));
    return absl::OkStatus();
  }
  auto& values =
      points[name.substr(kPrefix.size(), dot - kPrefix.size())][metric][entry["hostname"].String()];
  for (const auto& [time_text, value] : entry["metrics"].Members()) {
    ASSIGN_OR_RETURN(const absl::Time time,
                     WithContext(name, ParseLocalTime(time_text, absl::UTCTimeZone())));
    if (!value.Exists()) continue;
    const double number = value.Number().value_or(-1);
    if (number < 0 || number >= 1e15) {
      return BadRequest("{}: the value at {} is not a number of 0 or more", Excerpt(name),
                        time_text);
    }
    double& held = values[absl::ToUnixMillis(time)];
    held = std::max(held, number);
  }
  return absl::OkStatus();
}

// A standby ResourceManager reports zeros beside the active one's figures.
Timeline TimelineOf(const HostPoints& hosts, std::optional<Millis> max_gap) {
  Timeline all;
  Timeline above_zero;
  for (const auto& [host, values] : hosts) {
    Timeline timeline;
    for (const auto& [time, value] : values) timeline.push_back({.from = time, .value = value});
    InferEnds(timeline, max_gap);
    all = Overlay(all, timeline, Unit::kCount);
    std::erase_if(timeline, [](const Span& span) { return span.value == 0; });
    above_zero = Overlay(above_zero, timeline, Unit::kCount);
  }
  return Overlay(above_zero, all, Unit::kCount);
}

// Where vCores are given at all, a time without them is a gap: memory alone could read too low.
std::vector<UsedSpan> UsedSpans(const Timeline& memory, const Timeline& vcores) {
  std::vector<UsedSpan> used;
  for (const Span& span : memory) {
    const Span* cores = SpanAt(vcores, span.from);
    if (cores == nullptr && !vcores.empty()) continue;
    used.push_back({span.from,
                    span.to,
                    {{"memory", span.value}, {"vcores", cores == nullptr ? 0 : cores->value}}});
  }
  return used;
}

}  // namespace

absl::StatusOr<Estimates> EstimateFromAmbari(std::string_view reply, const YarnToday& today,
                                             std::optional<Millis> max_gap) {
  ASSIGN_OR_RETURN(const JsonDocument document, JsonDocument::Parse(reply));
  AmbariPoints points;
  std::vector<std::string> skipped;
  for (const Json entry : document["metrics"].Items()) {
    RETURN_IF_ERROR(ReadAmbariSeries(entry, points, skipped));
  }
  if (points.empty()) {
    return BadRequest(
        "it is JSON, but not an Ambari Metrics reply with a series such as "
        "yarn.QueueMetrics.Queue=root.default.AllocatedMB");
  }

  const Scheduler& scheduler = today.scheduler;
  const bool one_partition = today.TellsPartitionsApart();
  Estimates estimates;
  std::map<std::string, std::vector<std::string>> remarks;
  if (!skipped.empty()) remarks["not a queue figure that is kept, so skipped"] = skipped;
  for (auto& [path, metrics] : points) {
    for (const auto& [metric, values] : metrics) {
      estimates.series.push_back(EstimatedSeries(metric, {path}, TimelineOf(values, max_gap)));
    }
    const auto queue = std::ranges::find(scheduler.queues, path, &YarnQueue::path);
    const Timeline memory = TimelineOf(metrics["queue_allocated_mb"], max_gap);
    const Timeline vcores = TimelineOf(metrics["queue_allocated_vcores"], max_gap);
    if (queue == scheduler.queues.end()) {
      remarks["no percentages, since there is no such queue today"].push_back(path);
    } else if (memory.empty() || !one_partition) {
      remarks[one_partition ? "no percentages, since AllocatedMB is missing"
                            : "no percentages, since the figures mix several partitions"]
          .push_back(path);
    } else {
      if (vcores.empty() && today.counted == CountedResources::kAll) {
        remarks["percentages of memory alone, since AllocatedVCores is missing"].push_back(path);
      }
      AddPercentages(UsedSpans(memory, vcores), *queue, kDefaultPartition, today, estimates.series);
    }
  }
  for (const auto& [remark, names] : remarks) {
    estimates.notes.push_back(fmt::format("{}: {}", remark, ListSome(names)));
  }
  return estimates;
}

}  // namespace usage_adapter
