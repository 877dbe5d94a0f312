// What YARN, Ambari and Grid Engine write.

#include <cmath>

#include "base/text.h"
#include "fuzz/targets.h"
#include "os/system.h"
#include "report/accounting.h"
#include "report/share_ledger.h"
#include "sources/gridengine/decoders.h"
#include "sources/yarn/app_ledger.h"
#include "sources/yarn/apps.h"
#include "sources/yarn/past.h"
#include "sources/yarn/usage.h"
#include "support/asking.h"
#include "support/fleet.h"

namespace usage_adapter {
namespace {

// Takes the readings the rest of the way, to answers.
void CheckReadings(absl::StatusOr<QueueReadings> readings) {
  if (!readings.ok()) return;
  for (auto& [metric, reading] : *readings) {
    if (reading.ok()) reading->time = Fleet::kStart;
  }
  const SourceSnapshot empty = Unpolled("it", {}, absl::Minutes(1), {Scope::kQueue, Scope::kShare});
  PollResult poll;
  poll.Add(*readings);
  const World world{.now = kTestStart,
                    .sources = {std::make_shared<SourceSnapshot>(
                        empty.Updated(std::move(poll), kTestStart, {}))}};
  static const AnswerOptions options;
  for (const auto& [metric, reading] : *readings) {
    const char* selector = metric.starts_with("share") ? "by=user" : "by=queue";
    const auto answer = AnswerRequest({"ml", metric, selector}, world, options);
    for (const Item& item : answer.value_or(Answer()).items) {
      Require(std::isfinite(item.value) && item.value >= 0, "a figure is finite, and not negative");
    }
  }
}

template <typename T>
absl::StatusOr<T> Decode(std::string_view text, const JsonFields& keep,
                         absl::StatusOr<T> (*decode)(Json)) {
  ASSIGN_OR_RETURN(const JsonDocument document,
                   ParseYarnJson(std::string(text), keep, JsonDocument::kDefaultNesting));
  return decode(document.root());
}

const NodeTotals& UsualNodes() {
  static const NodeTotals saved_nodes =
      Decode(ReadFile("examples/yarn/saved/nodes.json").value(), NodesFields(), DecodeNodes)
          .value();
  return saved_nodes;
}

Scheduler UsualScheduler(const NodeTotals& nodes) {
  static const Scheduler saved_scheduler =
      Decode(ReadFile("examples/yarn/saved/scheduler.json").value(), SchedulerFields(),
             DecodeScheduler)
          .value();
  Scheduler scheduler = saved_scheduler;
  scheduler.AddNodes(nodes);
  return scheduler;
}

absl::StatusOr<std::vector<YarnApp>> ListApps(std::string_view input, size_t piece) {
  AppListReader reader(AppsFields(/*with_usage=*/true), JsonDocument::kDefaultNesting);
  for (size_t at = 0; at < input.size(); at += piece) reader.Read(input.substr(at, piece));
  return std::move(reader).Finish();
}

void CheckLedger(AppLedger ledger, const std::vector<YarnApp>& apps) {
  const QueueTree tree = {{"root", false}, {"root.a", true}, {"root.b", true}};
  ledger.Record(apps, 1, tree, Fleet::kStart);
  CheckReadings(ledger.Readings(tree));
  Require(AppLedger::FromCheckpoint(ledger.Checkpoint()).ok(), "a checkpoint reads back");
}

}  // namespace

void FuzzYarn(std::string_view input) {
  if (auto scheduler = Decode(input, SchedulerFields(), DecodeScheduler); scheduler.ok()) {
    if (!scheduler->totals) scheduler->AddNodes(UsualNodes());
    Calculator calculator(std::nullopt);
    calculator.Learn(*scheduler);
    CheckReadings(UsageReadings(scheduler, calculator));
    CheckReadings(QueueMetricsReadings(scheduler, QueueBeans(), /*has_labels=*/true));
  }
  if (const auto nodes = Decode(input, NodesFields(), DecodeNodes); nodes.ok()) {
    CheckReadings(UsageReadings(UsualScheduler(*nodes), Calculator(CountedResources::kAll)));
  }
  YarnToday today{.scheduler = UsualScheduler(UsualNodes())};
  if (const auto beans = Decode(input, JmxFields(), DecodeJmx); beans.ok()) {
    CheckReadings(QueueMetricsReadings(today.scheduler, beans, /*has_labels=*/false));
  }
  EstimateFromAmbari(input, today, std::nullopt).IgnoreError();
  if (auto ledger = AppLedger::FromCheckpoint(std::string(input)); ledger.ok()) {
    CheckLedger(*std::move(ledger), {});
  }
  const auto apps = ListApps(input, input.size());
  const auto in_pieces = ListApps(input, 7);
  Require(apps.ok() == in_pieces.ok() && (!apps.ok() || apps->size() == in_pieces->size()),
          "a list reads the same however it arrives");
  if (!apps.ok()) return;
  CheckLedger({}, *apps);
  today.apps = *apps;
  EstimateFromApps(today).IgnoreError();
}

void FuzzGridEngine(std::string_view input) {
  CheckReadings(DecodeShares(input));
  const JobList jobs = DecodeJobs(input).value_or(JobList());
  const GlobalConf conf = DecodeGlobalConf(input).value_or(GlobalConf());
  CheckReadings(
      QueueReadings{{"queue_usage", SlotUsage(DecodeQueueSummary(input).value_or(QueueSummary()),
                                              jobs, DecodeHosts(input).value_or(SharedSlots()))},
                    {"queue_pending_slots",
                     PendingSlots(jobs, DecodeTaskLimits(input).value_or(TaskLimits()), conf)}});
  const ShareSettings usual{.weights = {{"cpu", 1}, {"mem", 1}}, .half_life = absl::Hours(168)};
  const Millis now = absl::ToUnixMillis(Fleet::kStart);
  ShareLedger ledger(DecodeShareSettings(input, {}).value_or(usual), {now - 400 * kDayMs, now});
  AccountingParser parser(conf.cpu);
  for (const std::string& line : Split(input, '\n')) {
    if (const std::optional<JobUsage> job = parser.Parse(line).job) ledger.Add(*job);
  }
  for (const auto& [who, account] : ledger.TakeAccounts()) {
    const double usage = account.Total().decayed;
    Require(std::isfinite(usage) && usage >= 0, "usage is finite, and not negative");
  }
}

}  // namespace usage_adapter
