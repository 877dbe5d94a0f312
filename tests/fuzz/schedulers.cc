// What YARN, Ambari, Grid Engine and Kueue write.

#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "fuzz/targets.h"
#include "os/system.h"
#include "report/accounting.h"
#include "report/share_ledger.h"
#include "sources/gridengine/decoders.h"
#include "sources/kueue/readings.h"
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

// One list may hold objects of all four kinds.
KueueObjects KueueObjectsIn(Json list) {
  KueueObjects objects;
  for (const Json item : list["items"].Items()) {
    for (const KueueObjects::Kind& kind : KueueObjects::Kinds()) {
      if (Lowercase(item["kind"].String()) + "s" != kind.plural) continue;
      (objects.*kind.set)(
          {item["metadata"]["namespace"].String(), item["metadata"]["name"].String()}, item);
    }
  }
  return objects;
}

}  // namespace

void FuzzKueue(Json reply) {
  if (!reply.Has("items") && !reply.Has("kueue")) return;
  KueueObjects objects = KueueObjectsIn(reply);
  const absl::StatusOr<QuotaTree> tree = QuotaTree::Of(objects);
  if (!tree.ok()) return;
  PreemptionLedger ledger = PreemptionLedger::FromCheckpoint(reply);
  ChargePreemptions(objects, *tree, Fleet::kStart, ledger);
  CheckReadings(KueueReadings(*tree, ledger));
  Require(JsonDocument::Parse(ledger.Checkpoint({{"kueue", 1}})).ok(), "a checkpoint reads back");
}

void FuzzNodeLabels(Json reply) {
  DecodeSharedLabels(reply).IgnoreError();
  if (!reply.Has("nodes")) return;
  if (const absl::StatusOr<NodeTotals> nodes = DecodeNodes(reply); nodes.ok()) {
    CheckReadings(UsageReadings(UsualScheduler(*nodes), Calculator(CountedResources::kAll)));
  }
}

// These dumps have an effect only on the queues and jobs of others, which one input cannot also be.
void FuzzSlotLimits(std::string_view input) {
  const absl::StatusOr<SharedSlots> hosts = DecodeHosts(input);
  const absl::StatusOr<TaskLimits> limits = DecodeTaskLimits(input);
  const absl::StatusOr<GlobalConf> conf = DecodeGlobalConf(input);
  const absl::StatusOr<JobList> listed = DecodeJobs(input);
  if (!hosts.ok() && !limits.ok() && !conf.ok() && !listed.ok()) return;
  const Slots slots{.used = 2, .free = 6, .is_open = true};
  const JobList jobs =
      listed.value_or(JobList{.instances = {{"a.q", "node1", slots}, {"b.q", "node1", slots}},
                              .waiting = {{.job = "7", .tasks = 100, .slots_each = 2}},
                              .running_tasks = {{"7", {"1", "2"}}}});
  CheckReadings(QueueReadings{
      {"queue_usage",
       SlotUsage({{"a.q", slots}, {"b.q", slots}}, jobs, hosts.value_or(SharedSlots()))},
      {"queue_pending_slots",
       PendingSlots(jobs, limits.value_or(TaskLimits()), conf.value_or(GlobalConf()))}});
}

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
