#include <map>

#include "base/text.h"
#include "base/time.h"
#include "sources/yarn/past.h"
#include "sources/yarn/preemption_ledger.h"

namespace usage_adapter {
namespace {

// What a queue's applications, and its children's, did.
struct QueuePast {
  // By partition, the changes in use at each time.
  std::map<std::string, std::map<Millis, Resources>> changes;
  std::multimap<Millis, Preempted> preempted;
};

std::string PartitionOf(const YarnApp& app, const Scheduler& scheduler, const std::string& path) {
  std::string label = app.node_label;
  const auto queue = std::ranges::find(scheduler.queues, path, &YarnQueue::path);
  if ((label.empty() || label == "<Not set>") && queue != scheduler.queues.end()) {
    label = queue->default_label;
  }
  // Hadoop writes "<DEFAULT_PARTITION>".
  return PartitionNamed(label.starts_with('<') ? "" : label);
}

void Book(const YarnApp& app, const std::string& partition, Millis first, Millis last,
          QueuePast& queue) {
  if (app.finished) queue.preempted.emplace(app.latest_ms, app.preempted);
  const double seconds = static_cast<double>(app.latest_ms - app.started_ms) / 1000;
  if (app.started_ms == 0 || seconds <= 0) return;
  const double mb = app.mb_seconds.value_or(0) / seconds;
  const double vcores = app.vcore_seconds / seconds;
  auto& changes = queue.changes[partition];
  AddTo(changes[std::clamp(app.started_ms, first, last)], {{"memory", mb}, {"vcores", vcores}});
  AddTo(changes[app.finished ? app.latest_ms : last], {{"memory", -mb}, {"vcores", -vcores}});
}

std::vector<UsedSpan> UseOverTime(std::map<Millis, Resources> changes, Millis first, Millis last) {
  changes.try_emplace(last);
  std::vector<UsedSpan> spans;
  Resources level;
  for (const auto& [time, change] : changes) {
    if (time > first) spans.push_back({std::exchange(first, time), time, level});
    AddTo(level, change);
    // Rounding must not leave less than nothing.
    for (auto& [name, amount] : level) amount = std::max(amount, 0.0);
  }
  return spans;
}

void AddPreemptions(const std::string& path, const QueuePast& past, Millis first, Millis last,
                    std::vector<HistorySeries>& series) {
  for (const PreemptionTotal& total : PreemptionTotals()) {
    Timeline rises = {Span::Sample(first, last, 0)};
    for (const auto& [finish, preempted] : past.preempted) {
      if (total.of(preempted) == 0) continue;
      if (finish > rises.back().from) {
        rises.back() = Span::Sample(rises.back().from, finish, rises.back().value);
        rises.push_back(Span::Sample(finish, last, 0));
      }
      rises.back() = Span::Sample(finish, last, rises.back().value + total.of(preempted));
    }
    series.push_back(EstimatedSeries(total.metric, {path}, std::move(rises)));
  }
}

// By path. `unplaced` gets the names that fit no single queue of today.
std::map<std::string, QueuePast> PastOfEachQueue(const YarnToday& today, Millis first, Millis last,
                                                 std::vector<std::string>& unplaced) {
  QueueTree tree;
  for (const YarnQueue& queue : today.scheduler.queues) tree[queue.path] = queue.leaf;
  std::map<std::string, QueuePast> pasts;
  for (const YarnApp& app : today.apps) {
    if (app.latest_ms == 0) continue;
    const std::vector<std::string> paths =
        PathsOf(today.scheduler.kind == Scheduler::Kind::kFifo ? kFifoQueue : app.queue, tree);
    if (paths.size() != 1 || !tree.contains(paths[0])) unplaced.push_back(app.queue);
    std::string path = paths.size() == 1 ? paths[0] : kRootQueue;
    const std::string partition = PartitionOf(app, today.scheduler, path);
    for (; path != kRootQueue; path = ParentOf(path)) {
      Book(app, partition, first, last, pasts[path]);
    }
    Book(app, partition, first, last, pasts[kRootQueue]);
  }
  return pasts;
}

}  // namespace

bool YarnToday::TellsPartitionsApart() const {
  return scheduler.splits_partitions || scheduler.queues.front().partitions.size() <= 1;
}

HistorySeries EstimatedSeries(std::string_view metric, const QueueKey& key, Timeline timeline) {
  SeriesKey series{*FindMetric(metric), key.ToLabels(), /*estimated=*/true};
  return {std::move(series), std::move(timeline)};
}

void AddPercentages(const std::vector<UsedSpan>& used, const YarnQueue& queue,
                    const std::string& partition, const YarnToday& today,
                    std::vector<HistorySeries>& series) {
  std::map<std::string_view, Timeline> timelines;
  for (const UsedSpan& span : used) {
    for (const auto& [metric, percent] :
         PercentagesFor(span.used, today.scheduler, queue, partition, today.counted)) {
      timelines[metric].push_back(Span::Sample(span.from, span.to, percent));
    }
  }
  for (auto& [metric, timeline] : timelines) {
    series.push_back(EstimatedSeries(metric, {queue.path, partition}, std::move(timeline)));
  }
}

absl::StatusOr<Estimates> EstimateFromApps(const YarnToday& today) {
  Millis first = kEndOfTime;
  Millis last = today.now.value_or(0);
  for (const YarnApp& app : today.apps) {
    if (app.finished && app.latest_ms > 0) first = std::min(first, app.latest_ms);
    last = std::max(last, app.latest_ms + 1);
    if (!app.mb_seconds) {
      return NotFound("the applications have no memorySeconds, which needs Hadoop 2.6 or later");
    }
  }
  if (first == kEndOfTime) {
    return NotFound(
        "the ResourceManager lists no finished application, so nothing is known of the past");
  }

  std::vector<std::string> unplaced;
  std::map<std::string, QueuePast> pasts = PastOfEachQueue(today, first, last, unplaced);
  Estimates estimates{
      .notes = {fmt::format(
          "{} applications were read. The oldest finish is {}, and the time before it stays a gap",
          today.apps.size(), FormatRfc3339(absl::FromUnixMillis(first)))}};
  const bool located = today.TellsPartitionsApart();
  if (!located) {
    estimates.notes.emplace_back(
        "this Hadoop version does not say in which partition an application ran, so only "
        "preemptions were estimated");
  }
  for (const YarnQueue& queue : today.scheduler.queues) {
    QueuePast& past = pasts[queue.path];
    AddPreemptions(queue.path, past, first, last, estimates.series);
    for (const auto& [partition, use] : queue.partitions) {
      if (located) {
        AddPercentages(UseOverTime(past.changes[partition], first, last), queue, partition, today,
                       estimates.series);
      }
    }
  }
  if (!unplaced.empty()) {
    estimates.notes.push_back(fmt::format(
        "no single queue of today is named {}, so that use counts only in the queues above it",
        ListSome(unplaced)));
  }
  return estimates;
}

}  // namespace usage_adapter
