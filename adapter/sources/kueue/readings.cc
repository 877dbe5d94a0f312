#include "sources/kueue/readings.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace usage_adapter {
namespace {

using Member = QuotaTree::Member;
using Figures = QuotaTree::Figures;

constexpr const char* kPreemptedMetric = "queue_preempted_workloads";
// No queue's name has a slash.
constexpr std::string_view kCohortAccount = "cohort/";

struct QuotaPercentage {
  const char* metric;
  // It is given the member's figures and the root's.
  double (*of)(const Figures&, const Figures&);
  const char* if_none;
  // Cutting quota evicts nobody, so a queue can hold more than its most.
  double most;
};

constexpr auto kQuotaPercentages = std::to_array<QuotaPercentage>({
    {"queue_usage", [](const Figures& own, const Figures& /*all*/) { return own.most; },
     "it can hold nothing there", 100},
    {"queue_usage_of_guarantee",
     [](const Figures& own, const Figures& /*all*/) { return own.nominal; },
     "it has no quota of its own there; use queue_usage", INFINITY},
    {"queue_usage_of_partition",
     [](const Figures& /*own*/, const Figures& all) { return all.nominal; },
     "nobody has quota there", 100},
});

struct HeldAmount {
  const char* metric;
  const char* resource;
  double (*of)(const QuotaHeld&);
  double unit = 1;
};

double Admitted(const QuotaHeld& held) { return held.admitted; }
double OnlyReserved(const QuotaHeld& held) { return std::max(0.0, held.reserved - held.admitted); }

constexpr auto kHeldAmounts = std::to_array<HeldAmount>({
    {"queue_allocated_gpus", "gpu", Admitted},
    {"queue_allocated_vcores", "cpu", Admitted},
    {"queue_allocated_mb", "memory", Admitted, 1 << 20},
    {"queue_reserved_gpus", "gpu", OnlyReserved},
    {"queue_reserved_vcores", "cpu", OnlyReserved},
    {"queue_reserved_mb", "memory", OnlyReserved, 1 << 20},
    {"queue_borrowed_gpus", "gpu", [](const QuotaHeld& held) { return held.borrowed; }},
});

// In the order of a WorkloadDemand.
constexpr std::array kDemandMetrics = {"queue_pending_gpus", "queue_pending_vcores",
                                       "queue_pending_mb"};
constexpr std::array kCountMetrics = {
    std::pair("queue_pending_workloads", &WorkloadCounts::pending),
    std::pair("queue_reserving_workloads", &WorkloadCounts::reserving),
    std::pair("queue_admitted_workloads", &WorkloadCounts::admitted)};

std::string AccountOf(const Member& member) {
  if (member.kind == Member::Kind::kRoot) return kRootQueue;
  return member.kind == Member::Kind::kCohort ? std::string(kCohortAccount) + member.name
                                              : FlatQueueName(member.name);
}

QueueValue ValueOfAccount(const std::string& account, absl::StatusOr<double> value) {
  if (!account.starts_with(kCohortAccount))
    return {{account}, account != kRootQueue, std::move(value)};
  return {{.cohort = account.substr(kCohortAccount.size())}, false, std::move(value)};
}

void AddValue(QueueReading& reading, const Member& member, absl::StatusOr<double> value,
              const FlavorResource& part = {}) {
  QueueValue& added =
      reading.values.emplace_back(ValueOfAccount(AccountOf(member), std::move(value)));
  std::tie(added.key.partition, added.key.resource) = part;
  added.cohorts = member.cohorts;
}

QueueReading PercentageReading(const QuotaPercentage& percentage, const QuotaTree& tree) {
  const absl::Status none = NotFound("{}", percentage.if_none);
  QueueReading reading;
  for (const Member* member : tree.members()) {
    std::map<std::string, absl::StatusOr<double>> by_flavor;
    for (const auto& [key, figures] : member->figures) {
      absl::StatusOr<double>& dominant = by_flavor.try_emplace(key.first, none).first->second;
      const double whole = percentage.of(figures, tree.members().front()->figures.at(key));
      absl::StatusOr<double> percent = none;
      if (whole > 0) percent = std::min(100 * figures.held.reserved / whole, percentage.most);
      if (percent.value_or(-1) > dominant.value_or(-1)) dominant = percent;
      AddValue(reading, *member, std::move(percent), key);
    }
    for (const auto& [flavor, dominant] : by_flavor)
      AddValue(reading, *member, dominant, {flavor, ""});
    if (by_flavor.empty()) AddValue(reading, *member, NotFound("it lists no flavor"));
  }
  return reading;
}

QueueReading AmountReading(const HeldAmount& amount, const QuotaTree& tree) {
  QueueReading reading;
  for (const Member* member : tree.members()) {
    std::map<std::string, double> by_flavor;
    for (const auto& [key, figures] : member->figures)
      by_flavor[key.first] +=
          key.second == amount.resource ? amount.of(figures.held) / amount.unit : 0;
    if (by_flavor.empty()) by_flavor[""] = 0;
    for (const auto& [flavor, value] : by_flavor) AddValue(reading, *member, value, {flavor, ""});
  }
  return reading;
}

template <typename Figure>
QueueReading WholeReading(const QuotaTree& tree, Figure figure) {
  QueueReading reading;
  for (const Member* member : tree.members()) AddValue(reading, *member, figure(*member));
  return reading;
}

// A deleted queue or cohort keeps its total, so that no sum falls.
QueueReading PreemptionReading(const QuotaTree& tree, const PreemptionLedger& ledger) {
  QueueReading reading = WholeReading(
      tree, [&](const Member& member) { return ledger.TotalOf(AccountOf(member)).tasks; });
  PreemptionLedger::Totals deleted = ledger.totals();
  for (const Member* member : tree.members()) deleted.erase(AccountOf(*member));
  for (const auto& [account, total] : deleted)
    reading.values.push_back(ValueOfAccount(account, total.tasks));
  return reading;
}

}  // namespace

std::vector<std::string_view> KueueMetrics() {
  std::vector<std::string_view> metrics(kDemandMetrics.begin(), kDemandMetrics.end());
  for (const QuotaPercentage& percentage : kQuotaPercentages)
    metrics.emplace_back(percentage.metric);
  for (const HeldAmount& amount : kHeldAmounts) metrics.emplace_back(amount.metric);
  for (const auto& [metric, count] : kCountMetrics) metrics.emplace_back(metric);
  metrics.emplace_back(kPreemptedMetric);
  return metrics;
}

void ChargePreemptions(KueueObjects& objects, const QuotaTree& tree, absl::Time now,
                       PreemptionLedger& ledger) {
  for (const PreemptedWorkload& workload : objects.TakePreemptions()) {
    const Preempted rise = ledger.JobOf(workload.uid).TakeRise({.tasks = workload.count}, now);
    if (rise == Preempted()) continue;
    const LocalQueue* local =
        objects.FindLocalQueue({workload.namespace_name, workload.local_queue});
    const std::string& name = workload.cluster_queue.empty() && local != nullptr
                                  ? local->cluster_queue
                                  : workload.cluster_queue.str();
    const Member* member = tree.FindClusterQueue(name);
    // A LocalQueue may name anything, so only Kueue's own word makes an account.
    if (member == nullptr && !workload.cluster_queue.empty())
      ledger.Charge(FlatQueueName(name), rise);
    if (member == nullptr) member = tree.members().front();
    for (; member != nullptr; member = member->parent) ledger.Charge(AccountOf(*member), rise);
  }
  for (const auto& [namespace_name, workloads] : objects.workloads()) {
    for (const auto& [name, workload] : workloads) {
      if (workload.preemptions > 0) ledger.JobOf(workload.uid).NoteListed(now);
    }
  }
  ledger.ForgetOld(now);
}

QueueReadings KueueReadings(const QuotaTree& tree, const PreemptionLedger& ledger) {
  QueueReadings readings;
  const auto add = [&](const char* metric, QueueReading reading,
                       const std::vector<std::string>& warnings = {}) {
    reading.values.shrink_to_fit();
    reading.warnings = tree.warnings();
    reading.warnings.insert(reading.warnings.end(), warnings.begin(), warnings.end());
    readings.emplace(metric, std::move(reading));
  };
  for (const QuotaPercentage& percentage : kQuotaPercentages)
    add(percentage.metric, PercentageReading(percentage, tree));
  for (const HeldAmount& amount : kHeldAmounts) add(amount.metric, AmountReading(amount, tree));
  for (size_t i = 0; i < kDemandMetrics.size(); ++i)
    add(kDemandMetrics.at(i),
        WholeReading(tree, [i](const Member& member) { return member.pending.at(i); }),
        tree.demand_warnings());
  for (const auto& [metric, count] : kCountMetrics)
    add(metric,
        WholeReading(tree, [field = count](const Member& member) { return member.counts.*field; }));
  add(kPreemptedMetric, PreemptionReading(tree, ledger));
  return readings;
}

}  // namespace usage_adapter
