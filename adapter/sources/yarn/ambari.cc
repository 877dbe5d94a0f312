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

// One figure of one queue, as each of Ambari's functions gives it.
struct AmbariFigure {
  // With no host, this is the mean over the ResourceManagers.
  HostPoints mean;
  // These two are the active one's mean and peak, since a standby reports zeros.
  HostPoints sum;
  HostPoints most;
};

// By queue, then by metric.
using AmbariPoints = std::map<std::string, std::map<std::string_view, AmbariFigure>>;

// Takes the function off the end of a series' name.
HostPoints AmbariFigure::* TakeFunction(std::string& name) {
  for (const auto& [suffix, function] :
       {std::pair("._sum", &AmbariFigure::sum), std::pair("._max", &AmbariFigure::most),
        std::pair("._avg", &AmbariFigure::mean)}) {
    if (!name.ends_with(suffix)) continue;
    name.resize(name.rfind('.'));
    return function;
  }
  return &AmbariFigure::mean;
}

absl::Status ReadAmbariSeries(Json entry, AmbariPoints& points, std::vector<std::string>& skipped) {
  constexpr std::string_view kPrefix = "yarn.QueueMetrics.Queue=";
  std::string name = entry["metricname"].String();
  const auto function = TakeFunction(name);
  const size_t dot = name.rfind('.');
  // Per-user series repeat their queue's figures.
  const bool of_queue = name.starts_with(kPrefix) && dot > kPrefix.size() &&
                        name.find('=', kPrefix.size()) == std::string::npos;
  const std::string_view metric = of_queue ? MetricOfAttribute(name.substr(dot + 1)) : "";
  if (metric.empty()) {
    skipped.push_back(Excerpt(name, 100));
    return absl::OkStatus();
  }
  auto& values = (points[name.substr(kPrefix.size(), dot - kPrefix.size())][metric].*
                  function)[entry["hostname"].String()];
  for (const auto& [time_text, value] : entry["metrics"].Members()) {
    ASSIGN_OR_RETURN(const absl::Time time,
                     WithContext(name, ParseLocalTime(time_text, absl::UTCTimeZone())));
    if (!value.Exists()) continue;
    const double number = value.Number().value_or(-1);
    if (number < 0 || number >= 1e15)
      return BadRequest("{}: the value at {} is not a number of 0 or more", Excerpt(name),
                        time_text);
    double& held = values[absl::ToUnixMillis(time)];
    held = std::max(held, number);
  }
  return absl::OkStatus();
}

// The length of the periods that these points are downsampled to, if they are. Such a point is
// stamped a second before its period ends, or by older releases at the period's last input.
std::optional<Millis> PeriodOfStamps(const std::map<Millis, double>& values) {
  Millis spacing = values.size() == 1 ? kHourMs : kEndOfTime;
  for (auto point = values.begin(); point != values.end() && std::next(point) != values.end();
       ++point)
    spacing = std::min(spacing, std::next(point)->first - point->first);
  for (const Millis period : {kDayMs, kHourMs, 5 * kMinuteMs}) {
    const Millis slack = period < kHourMs || values.size() == 1 ? 1000 : period / 10;
    const auto ends_one = [&](const auto& point) { return point.first % period >= period - slack; };
    if (spacing >= period - slack && std::ranges::all_of(values, ends_one)) return period;
  }
  return std::nullopt;
}

// A standby ResourceManager reports zeros beside the active one's figures.
Timeline TimelineOf(const HostPoints& hosts, std::optional<Millis> max_gap) {
  Timeline all;
  Timeline above_zero;
  for (const auto& [host, values] : hosts) {
    const std::optional<Millis> period = PeriodOfStamps(values);
    Timeline timeline;
    for (const auto& [time, value] : values) {
      timeline.push_back(
          period ? Span::Sample(time - time % *period, time - time % *period + *period, value)
                 : Span{.from = time, .value = value});
    }
    if (!period) InferEnds(timeline, max_gap);
    all = Overlay(all, timeline, Unit::kCount);
    std::erase_if(timeline, [](const Span& span) { return span.value == 0; });
    above_zero = Overlay(above_zero, timeline, Unit::kCount);
  }
  return Overlay(above_zero, all, Unit::kCount);
}

Timeline TimelineOf(const AmbariFigure& figure, std::optional<Millis> max_gap) {
  Timeline timeline = TimelineOf(figure.sum.empty() ? figure.mean : figure.sum, max_gap);
  const Timeline peaks = TimelineOf(figure.most, max_gap);
  for (Span& span : timeline) {
    if (const Span* peak = SpanAt(peaks, span.from)) span.peak = std::max(span.peak, peak->value);
  }
  return timeline;
}

absl::Status CheckHasMeans(const AmbariPoints& points, bool has_standby) {
  bool has_means = false;
  for (const auto& [path, metrics] : points) {
    for (const auto& [metric, figure] : metrics) {
      has_means = has_means || !figure.sum.empty() || !figure.mean.empty();
      if (!has_standby || !figure.sum.empty() || !figure.mean.contains("")) continue;
      return BadRequest(
          "its figures name no host, so they are means over the ResourceManagers, and the "
          "standby's zeros lower them. Ask Ambari for each name with ._sum after it");
    }
  }
  return has_means
             ? absl::OkStatus()
             : BadRequest("it has only peaks; ask Ambari for each name with ._sum after it too");
}

// Where vCores are given at all, a time without them is a gap: memory alone could read too low.
std::vector<UsedSpan> UsedSpans(const Timeline& memory, const Timeline& vcores) {
  std::vector<UsedSpan> used;
  for (const Span& span : memory) {
    const Span* found = SpanAt(vcores, span.from);
    if (found == nullptr && !vcores.empty()) continue;
    const Span cores = found == nullptr ? Span() : *found;
    used.push_back({span.from,
                    span.to,
                    {{"memory", span.value}, {"vcores", cores.value}},
                    Resources{{"memory", span.peak}, {"vcores", cores.peak}}});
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

  RETURN_IF_ERROR(CheckHasMeans(points, today.has_standby));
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
    const Timeline vcores = today.counted == CountedResources::kAll
                                ? TimelineOf(metrics["queue_allocated_vcores"], max_gap)
                                : Timeline();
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
