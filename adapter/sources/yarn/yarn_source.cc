#include "sources/yarn/yarn_source.h"

#include "http/client/http_client.h"
#include "sources/yarn/apps.h"

namespace usage_adapter {

YarnSource::YarnSource(const Clock& clock, std::unique_ptr<YarnFetcher> fetcher,
                       std::optional<CountedResources> counted, SourceLimits limits)
    : clock_(clock), fetcher_(std::move(fetcher)), calculator_(counted), limits_(limits) {}

template <typename T>
absl::StatusOr<T> YarnSource::Read(const std::string& endpoint, const std::string& query,
                                   const JsonFields& keep, absl::StatusOr<T> (*decode)(Json),
                                   const std::stop_token& stop) {
  const auto read = [&]() -> absl::StatusOr<T> {
    ASSIGN_OR_RETURN(std::string text, fetcher_->Fetch(endpoint, query, stop));
    ASSIGN_OR_RETURN(const JsonDocument reply,
                     ParseYarnJson(std::move(text), keep, limits_.nesting));
    return decode(reply.root());
  };
  return WithContext(fetcher_->Origin(endpoint), read());
}

absl::StatusOr<PollResult> YarnSource::Poll(const PollContext& context) {
  const std::stop_token& stop = context.stop;
  ASSIGN_OR_RETURN(const YarnFetcher::Active active, fetcher_->FindActive(stop));
  const absl::Time began = clock_.Wall();
  absl::StatusOr<Scheduler> scheduler =
      Read("scheduler", "", SchedulerFields(), DecodeScheduler, stop);
  // A standby answers /jmx with zeros, but never this.
  if (!active.confirmed && !scheduler.ok()) {
    fetcher_->PreferAnother();
    return scheduler.status();
  }
  const absl::Status totals = scheduler.ok() ? AddTotals(*scheduler, stop) : scheduler.status();
  RememberShape(scheduler, stop);
  const absl::StatusOr<QueueBeans> beans =
      Read("jmx", "qry=" + UrlEscape("Hadoop:service=ResourceManager,name=*QueueMetrics,*"),
           JmxFields(), DecodeJmx, stop);
  absl::StatusOr<std::vector<YarnApp>> apps = ReadApps(stop);

  // Replies from both sides of a failover would count a preemption twice.
  ASSIGN_OR_RETURN(const YarnFetcher::Active still, fetcher_->FindActive(stop));
  if (still != active) return Unavailable("the active ResourceManager changed during the poll");

  QueueReadings readings = ReadPreemptions(scheduler, apps, active.since, began);
  if (totals.ok()) calculator_.Learn(*scheduler);
  readings.merge(UsageReadings(totals.ok() ? scheduler : totals, calculator_));
  readings.merge(QueueMetricsReadings(scheduler, beans, has_labels_));
  FinishReadings(readings, began, limits_.series);
  PollResult result;
  result.Add(std::move(readings));
  if (apps.ok()) result.checkpoint = [this] { return ledger_.Checkpoint(); };
  return result;
}

absl::Status YarnSource::Restore(const std::string& checkpoint) {
  ASSIGN_OR_RETURN(ledger_, AppLedger::FromCheckpoint(checkpoint));
  return absl::OkStatus();
}

absl::StatusOr<Estimates> YarnSource::EstimatePast(const std::optional<SavedPast>& saved) {
  ASSIGN_OR_RETURN(const YarnToday today, ReadToday(/*with_apps=*/!saved));
  if (!saved) return EstimateFromApps(today);
  return WithContext(saved->origin, EstimateFromAmbari(saved->text, today, saved->max_gap));
}

absl::StatusOr<YarnToday> YarnSource::ReadToday(bool with_apps) {
  RETURN_IF_ERROR(fetcher_->FindActive({}).status());
  const absl::Time began = clock_.Wall();
  YarnToday today{.has_standby = fetcher_->HasStandby()};
  ASSIGN_OR_RETURN(today.scheduler, Read("scheduler", "", SchedulerFields(), DecodeScheduler, {}));
  RETURN_IF_ERROR(AddTotals(today.scheduler, {}));
  calculator_.Learn(today.scheduler);
  today.counted = calculator_.counted();
  if (!fetcher_->IsReplay()) today.now = absl::ToUnixMillis(began);
  if (!with_apps) return today;
  ASSIGN_OR_RETURN(today.apps, ListApps("", AppsFields(/*with_usage=*/true), {}));
  if (const std::optional<std::string> unlisted = Unlisted(today.scheduler, today.apps, began))
    return Unavailable("estimates would be too low: {}", *unlisted);
  if (!today.scheduler.splits_partitions || today.scheduler.queues.front().partitions.size() < 2)
    return today;
  absl::StatusOr<std::set<std::string>> shared =
      Read("get-node-labels", "", {}, DecodeSharedLabels, {});
  // A label is exclusive unless it is said not to be.
  if (absl::IsNotFound(shared.status())) return today;
  ASSIGN_OR_RETURN(today.shared_labels, std::move(shared));
  return today;
}

absl::Status YarnSource::AddTotals(Scheduler& scheduler, const std::stop_token& stop) {
  if (scheduler.totals) return absl::OkStatus();
  ASSIGN_OR_RETURN(const NodeTotals nodes, Read("nodes", "", NodesFields(), DecodeNodes, stop));
  scheduler.AddNodes(nodes);
  return absl::OkStatus();
}

void YarnSource::RememberShape(const absl::StatusOr<Scheduler>& scheduler,
                               const std::stop_token& stop) {
  if (!scheduler.ok()) {
    if (!tree_.empty()) return;
    const absl::StatusOr<NodeTotals> nodes = Read("nodes", "", NodesFields(), DecodeNodes, stop);
    if (nodes.ok()) has_labels_ = nodes->size() > nodes->count(kDefaultPartition);
    return;
  }
  fifo_ = scheduler->kind == Scheduler::Kind::kFifo;
  if (scheduler->totals || scheduler->splits_partitions) {
    has_labels_ = scheduler->queues.front().partitions.size() > 1;
  }
  tree_.clear();
  for (const YarnQueue& queue : scheduler->queues) tree_[queue.path] = queue.leaf;
}

absl::StatusOr<std::vector<YarnApp>> YarnSource::ListApps(const std::string& query, JsonFields keep,
                                                          const std::stop_token& stop) {
  AppListReader reader(std::move(keep), limits_.nesting);
  const absl::Status read = fetcher_->Stream("apps", query + "deSelects=resourceRequests",
                                             std::bind_front(&AppListReader::Read, &reader), stop);
  RETURN_IF_ERROR(WithContext(fetcher_->Origin("apps"), read));
  return WithContext(fetcher_->Origin("apps"), std::move(reader).Finish());
}

// Live ones first, so that one which finishes in between is in both lists and not in neither.
absl::StatusOr<std::vector<YarnApp>> YarnSource::ReadApps(const std::stop_token& stop) {
  const auto list = [&](const std::string& query) { return ListApps(query, AppsFields(), stop); };
  const std::optional<int64_t> since = ledger_.FinishedSince();
  if (!since) return list("");
  ASSIGN_OR_RETURN(std::vector<YarnApp> apps,
                   list("states=NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING&"));
  ASSIGN_OR_RETURN(const std::vector<YarnApp> finished,
                   list(fmt::format("finishedTimeBegin={}&", *since)));
  apps.insert(apps.end(), finished.begin(), finished.end());
  return apps;
}

std::optional<std::string> YarnSource::Unlisted(const Scheduler& scheduler,
                                                const std::vector<YarnApp>& apps,
                                                absl::Time began) {
  // One that has only just finished may still have been counted.
  const int64_t lately = absl::ToUnixMillis(began - absl::Seconds(10));
  const auto listed = static_cast<double>(std::ranges::count_if(
      apps, [&](const YarnApp& app) { return !app.finished || app.latest_ms >= lately; }));
  const double counted = scheduler.CountApplications();
  if (listed >= counted) return std::nullopt;
  return fmt::format(
      "the scheduler has {} unfinished applications, but only {} are listed, as when "
      "yarn.webapp.filter-entity-list-by-user is on; {}",
      counted, listed, kHowToSeeAll);
}

QueueReadings YarnSource::ReadPreemptions(const absl::StatusOr<Scheduler>& scheduler,
                                          absl::StatusOr<std::vector<YarnApp>>& apps,
                                          std::optional<int64_t> active_since, absl::Time began) {
  const std::optional<std::string> unlisted =
      scheduler.ok() && apps.ok() ? Unlisted(*scheduler, *apps, began) : std::nullopt;
  // With none to be seen, 0 would be no figure at all.
  if (unlisted && apps->empty()) apps = NotFound("{}", *unlisted);
  if (!apps.ok()) return AppLedger::Failed(apps.status());
  // Fifo has one queue, whatever name an application gave.
  for (YarnApp& app : *apps) {
    if (fifo_) app.queue = kFifoQueue;
  }
  ledger_.Record(*apps, active_since, tree_, began);
  QueueReadings readings = ledger_.Readings(tree_);
  for (auto& [metric, reading] : readings) {
    if (unlisted) reading->warnings.push_back("some preemptions may be missing: " + *unlisted);
  }
  return readings;
}

}  // namespace usage_adapter
