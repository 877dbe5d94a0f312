#include <map>

#include "base/text.h"
#include "base/time.h"
#include "sources/yarn/app_ledger.h"
#include "sources/yarn/past.h"

namespace usage_adapter {
namespace {

// What a queue's applications, and its children's, did.
struct QueuePast {
  // By partition, the changes in use at each time.
  std::map<std::string, std::map<Millis, Resources>> changes;
  std::multimap<Millis, Preempted> preempted;
  Preempted unfinished;
  // It has an application whose times are hidden.
  bool is_hidden = false;
};

// Without the right to view an application, the ResourceManager gives its usage but not its times.
bool IsHidden(const YarnApp& app) { return app.latest_ms == 0 && app.mb_seconds > 0; }

std::string PartitionOf(const YarnApp& app, const std::string& default_label) {
  const std::string& label =
      app.node_label.empty() || app.node_label == "<Not set>" ? default_label : app.node_label;
  // Hadoop writes "<DEFAULT_PARTITION>".
  return PartitionNamed(label.starts_with('<') ? "" : label);
}

void Book(const YarnApp& app, const std::string& partition, Millis first, Millis last,
          QueuePast& queue) {
  queue.is_hidden = queue.is_hidden || IsHidden(app);
  if (app.latest_ms == 0) return;
  if (app.finished) {
    queue.preempted.emplace(app.latest_ms, app.preempted);
  } else {
    queue.unfinished.Add(app.preempted);
  }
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
                    Estimates& estimates) {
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
    estimates.unfinished[estimates.series.size()] = total.of(past.unfinished);
    estimates.series.push_back(EstimatedSeries(total.metric, {path}, std::move(rises)));
  }
}

// Whether the queue's use of this partition cannot be told from its use of another.
bool MayHaveSpilled(const YarnQueue& queue, const std::string& partition, const YarnToday& today) {
  if (partition != kDefaultPartition) return today.shared_labels.contains(partition);
  return std::ranges::any_of(today.shared_labels, [&](const std::string& label) {
    return queue.partitions.contains(label) ||
           std::ranges::count(queue.labels, label) + std::ranges::count(queue.labels, "*") > 0;
  });
}

// By path. `unplaced` gets the names that fit no single queue of today.
std::map<std::string, QueuePast> PastOfEachQueue(const YarnToday& today, Millis first, Millis last,
                                                 std::vector<std::string>& unplaced) {
  QueueTree tree;
  std::map<std::string, std::string> default_labels;
  for (const YarnQueue& queue : today.scheduler.queues) {
    tree[queue.path] = queue.leaf;
    default_labels.emplace(queue.path, queue.default_label);
  }
  const ShortNames queues(tree);
  std::map<std::string, QueuePast> pasts;
  for (const YarnApp& app : today.apps) {
    if (app.latest_ms == 0 && !IsHidden(app)) continue;
    const std::vector<std::string> paths =
        PathsOf(today.scheduler.kind == Scheduler::Kind::kFifo ? kFifoQueue : app.queue, queues);
    if (paths.size() != 1 || !tree.contains(paths[0])) unplaced.push_back(app.queue);
    std::string path = paths.size() == 1 ? paths[0] : kRootQueue;
    const std::string partition = PartitionOf(app, default_labels[path]);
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
    const auto percentages = [&](const Resources& amounts) {
      return PercentagesFor(amounts, today.scheduler, queue, partition, today.counted);
    };
    std::map<std::string_view, double> peaks =
        span.peak ? percentages(*span.peak) : std::map<std::string_view, double>();
    for (const auto& [metric, percent] : percentages(span.used)) {
      timelines[metric].emplace_back(Span::Sample(span.from, span.to, percent)).peak =
          std::max(percent, peaks[metric]);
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
  const auto hidden = std::ranges::count_if(today.apps, IsHidden);
  const std::string of_hidden = fmt::format("ACLs hide the times of {} of the {} applications; {}",
                                            hidden, today.apps.size(), kHowToSeeAll);
  if (first == kEndOfTime && hidden > 0) return NotFound("{}", of_hidden);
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
  std::vector<std::string> left_out;
  std::vector<std::string> unlocated;
  for (const YarnQueue& queue : today.scheduler.queues) {
    QueuePast& past = pasts[queue.path];
    if (past.is_hidden) {
      left_out.push_back(queue.path);
      continue;
    }
    AddPreemptions(queue.path, past, first, last, estimates);
    for (const auto& [partition, use] : queue.partitions) {
      if (MayHaveSpilled(queue, partition, today)) {
        unlocated.push_back(partition);
      } else if (located) {
        AddPercentages(UseOverTime(past.changes[partition], first, last), queue, partition, today,
                       estimates.series);
      }
    }
  }
  if (hidden > 0 && estimates.series.empty()) return NotFound("{}", of_hidden);
  if (hidden > 0)
    estimates.notes.push_back(
        fmt::format("nothing was estimated for {}, since {}", ListSome(left_out), of_hidden));
  if (!unlocated.empty()) {
    estimates.notes.push_back(fmt::format(
        "no usage was estimated in {} for queues that may use a non-exclusive label ({}): its idle "
        "nodes also run what asks for no label, and an application's record does not say where it "
        "ran",
        ListSome(unlocated), ListSome({today.shared_labels.begin(), today.shared_labels.end()})));
  }
  if (!unplaced.empty()) {
    estimates.notes.push_back(fmt::format(
        "no single queue of today is named {}, so that use counts only in the queues above it",
        ListSome(unplaced)));
  }
  return estimates;
}

}  // namespace usage_adapter
