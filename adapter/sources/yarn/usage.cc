#include "sources/yarn/usage.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace usage_adapter {
namespace {

struct Percentage {
  const char* metric;
  // Null for the whole partition.
  Allowance PartitionUse::* of;
  const char* if_none;
  // A queue can pass its maximum, when it borrows another partition or the cluster shrinks.
  double most;
};

constexpr auto kPercentages = std::to_array<Percentage>({
    {"queue_usage", &PartitionUse::maximum, "its maximum there is 0; use queue_usage_of_partition",
     100},
    {"queue_usage_of_guarantee", &PartitionUse::guarantee,
     "its guarantee there is 0; use queue_usage_of_partition", INFINITY},
    {"queue_usage_of_partition", nullptr, "", 100},
});

Resources AmountAllowed(const Allowance& allowance, Resources total) {
  if (allowance.amount) return *allowance.amount;
  for (auto& [name, amount] : total) amount *= allowance.percent_of_partition / 100;
  return total;
}

// In percent, for each resource that has a denominator.
Resources Shares(const Resources& used, const Resources& limit) {
  Resources shares;
  for (const auto& [name, amount] : limit) {
    if (amount > 0) shares[name] = 100 * AmountOf(used, name) / amount;
  }
  return shares;
}

// A negative share wins, so that it is refused as impossible rather than hidden.
double Dominant(const Resources& shares) {
  const auto [least, most] =
      std::ranges::minmax_element(shares, {}, &Resources::value_type::second);
  return least->second < 0 ? least->second : most->second;
}

double Counting(const Resources& shares, CountedResources counted) {
  return counted == CountedResources::kMemory ? shares.at("memory") : Dominant(shares);
}

Resources TotalOf(const Scheduler& scheduler, const std::string& partition) {
  if (!scheduler.totals || !scheduler.totals->contains(partition)) return {};
  return scheduler.totals->at(partition);
}

absl::StatusOr<Resources> SharesOf(const Percentage& percentage, const PartitionUse& use,
                                   const Resources& total, CountedResources counted) {
  if (!use.used) return NotPublishedForLabels();
  if (AmountOf(total, "memory") <= 0) {
    return NotFound("the partition has no nodes; queue_pending_mb still shows its demand");
  }
  Resources shares = Shares(
      *use.used, percentage.of == nullptr ? total : AmountAllowed(use.*percentage.of, total));
  if (shares.empty() || (counted == CountedResources::kMemory && !shares.contains("memory"))) {
    return NotFound("{}", percentage.if_none);
  }
  for (auto& [name, share] : shares) share = std::min(share, percentage.most);
  return shares;
}

QueueReading ReadingOf(const Percentage& percentage, const Scheduler& scheduler,
                       CountedResources counted) {
  QueueReading reading;
  for (const YarnQueue& queue : scheduler.queues) {
    for (const auto& [partition, use] : queue.partitions) {
      const auto add = [&, key = QueueKey{queue.path, partition}](
                           const std::string& resource, const absl::StatusOr<double>& value) {
        reading.values.push_back({{key.queue, key.partition, resource}, queue.leaf, value});
      };
      const auto shares = SharesOf(percentage, use, TotalOf(scheduler, partition), counted);
      if (!shares.ok()) {
        add("", shares.status());
        continue;
      }
      add("", Counting(*shares, counted));
      for (const auto& [name, share] : *shares) add(name, share);
    }
  }
  return reading;
}

// Whether the ResourceManager's own percentage of some queue is the one that `counted` gives, where
// the other way of counting would give another.
bool ClaimsFit(const Scheduler& scheduler, CountedResources counted) {
  for (const YarnQueue& queue : scheduler.queues) {
    for (const auto& [partition, use] : queue.partitions) {
      const Resources shares =
          Shares(use.used.value_or(Resources()), TotalOf(scheduler, partition));
      if (!shares.contains("memory") || Dominant(shares) < shares.at("memory") + 1) continue;
      if (use.claimed_percent && std::abs(*use.claimed_percent - Counting(shares, counted)) < 0.1)
        return true;
    }
  }
  return false;
}

// The fewest vCores that a leaf's limit for application masters would have, if vCores counted. It
// is a part of the partition, or of the queue's own amounts.
double VcoresOfAmLimit(const YarnQueue& queue, const Resources& limit, const Resources& total) {
  std::vector<Resources> wholes = {total};
  if (const auto use = queue.partitions.find(kDefaultPartition); use != queue.partitions.end()) {
    for (const Allowance& allowance : {use->second.guarantee, use->second.maximum})
      wholes.push_back(allowance.amount.value_or(total));
  }
  std::optional<double> fewest;
  for (const Resources& whole : wholes) {
    if (AmountOf(whole, "memory") <= 0) continue;
    const double part = (AmountOf(limit, "memory") - queue.least_mb) / AmountOf(whole, "memory");
    fewest = std::min(fewest.value_or(INFINITY), part * AmountOf(whole, "vcores"));
  }
  return fewest.value_or(0);
}

// The calculator rounds each leaf's limit for application masters, and the one for memory alone
// always leaves one vCore.
std::optional<CountedResources> ProvedBy(const Scheduler& scheduler) {
  if (scheduler.kind == Scheduler::Kind::kFair) return CountedResources::kAll;
  if (scheduler.kind == Scheduler::Kind::kFifo) return CountedResources::kMemory;
  const Resources total = TotalOf(scheduler, kDefaultPartition);
  // The ResourceManager does not start with a third resource and that calculator.
  if (total.size() > 2) return CountedResources::kAll;
  std::optional<CountedResources> proved;
  for (const YarnQueue& queue : scheduler.queues) {
    if (!queue.leaf || !queue.am_limit) continue;
    if (AmountOf(*queue.am_limit, "vcores") > 1) return CountedResources::kAll;
    if (VcoresOfAmLimit(queue, *queue.am_limit, total) >= 2) proved = CountedResources::kMemory;
  }
  // Only a scheduler that splits partitions measures against the same totals as we do.
  const bool claims_all =
      scheduler.splits_partitions && ClaimsFit(scheduler, CountedResources::kAll);
  return claims_all ? CountedResources::kAll : proved;
}

}  // namespace

void Calculator::Learn(const Scheduler& scheduler) {
  if (const std::optional<CountedResources> proof = ProvedBy(scheduler)) proved_ = proof;
  const bool seems_memory =
      !written_ && !proved_ && ClaimsFit(scheduler, CountedResources::kMemory);
  // Its figures then match memory under either calculator.
  const bool misleads =
      !scheduler.splits_partitions && scheduler.queues.front().partitions.size() > 1;
  guessed_ = seems_memory && !misleads ? CountedResources::kMemory : CountedResources::kAll;
  doubt_.reset();
  if (seems_memory && misleads) {
    doubt_ =
        "the ResourceManager's own figures match memory alone, as is expected of Hadoop 2.7.3 with "
        "node labels (YARN-6152). Set `resources` on the source: memory if it does not enforce "
        "vCores, and otherwise all";
  }
}

QueueReadings UsageReadings(const absl::StatusOr<Scheduler>& scheduler,
                            const Calculator& calculator) {
  QueueReadings readings;
  for (const Percentage& percentage : kPercentages) {
    if (!scheduler.ok()) {
      readings.emplace(percentage.metric, scheduler.status());
      continue;
    }
    QueueReading reading = ReadingOf(percentage, *scheduler, calculator.counted());
    if (const std::optional<std::string>& doubt = calculator.doubt())
      reading.warnings.push_back(*doubt);
    readings.emplace(percentage.metric, std::move(reading));
  }
  return readings;
}

std::map<std::string_view, double> PercentagesFor(const Resources& used, const Scheduler& scheduler,
                                                  const YarnQueue& queue,
                                                  const std::string& partition,
                                                  CountedResources counted) {
  std::map<std::string_view, double> percentages;
  const auto today = queue.partitions.find(partition);
  // With no use published there, its shares are not either.
  if (today == queue.partitions.end() || !today->second.used) return percentages;
  const PartitionUse use{
      .used = used, .guarantee = today->second.guarantee, .maximum = today->second.maximum};
  for (const Percentage& percentage : kPercentages) {
    const auto shares = SharesOf(percentage, use, TotalOf(scheduler, partition), counted);
    if (shares.ok()) percentages[percentage.metric] = Counting(*shares, counted);
  }
  return percentages;
}

absl::Status NotPublishedForLabels() {
  return NotFound("this Hadoop version does not publish it for a queue in a labelled partition");
}

}  // namespace usage_adapter
