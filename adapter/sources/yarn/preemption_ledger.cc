#include "sources/yarn/preemption_ledger.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace usage_adapter {
namespace {

// An application's finish time is set a little before it is listed as finished.
constexpr int64_t kOverlapMs = 60'000;
constexpr int64_t kMostSkewMs = 3'600'000;
// By then no request of ours can list it again.
constexpr absl::Duration kForgetAfter = absl::Hours(24);

constexpr std::array kParts = {&Preempted::task_containers, &Preempted::am_containers,
                               &Preempted::mb, &Preempted::vcores};

constexpr auto kTotals = std::to_array<PreemptionTotal>({
    {"queue_preempted_containers",
     [](const Preempted& p) { return p.task_containers + p.am_containers; }},
    {"queue_preempted_am_containers", [](const Preempted& p) { return p.am_containers; }},
    {"queue_preempted_mb", [](const Preempted& p) { return p.mb; }},
    {"queue_preempted_vcores", [](const Preempted& p) { return p.vcores; }},
});

void Charge(Preempted& total, const Preempted& more) {
  for (const auto part : kParts) total.*part += more.*part;
}

// Raises `highest` to `now`, and returns by how much.
Preempted TakeRise(Preempted& highest, const Preempted& now) {
  Preempted rise;
  for (const auto part : kParts) rise.*part = std::max(0.0, now.*part - highest.*part);
  Charge(highest, rise);
  return rise;
}

}  // namespace

std::span<const PreemptionTotal> PreemptionTotals() { return kTotals; }

std::vector<std::string> PathsOf(const std::string& name, const QueueTree& tree) {
  if (IsQueuePath(name)) return {name};
  std::vector<std::string> paths;
  for (const auto& [path, leaf] : tree) {
    if (leaf && IsShortNameOf(name, path)) paths.push_back(path);
  }
  return paths;
}

std::optional<int64_t> PreemptionLedger::FinishedSince() const {
  if (!latest_ms_) return std::nullopt;
  // 0 would take in the running ones too.
  return std::max<int64_t>(1, *latest_ms_ - kOverlapMs);
}

void PreemptionLedger::Record(const std::vector<YarnApp>& apps, std::optional<int64_t> active_since,
                              const QueueTree& tree, absl::Time now) {
  int64_t latest_ms = latest_ms_.value_or(0);
  if (active_since && std::exchange(active_since_, active_since) != active_since) {
    // The clock of the one that took over may be behind.
    latest_ms = std::clamp(*active_since, latest_ms - kMostSkewMs, latest_ms);
  }
  for (const YarnApp& app : apps) {
    latest_ms = std::max(latest_ms, app.latest_ms);
    if (app.preempted == Preempted() && !counted_.contains(app.id)) continue;
    Counted& counted = counted_[app.id];
    // A recovered application starts again from 0, except that its preempted AMs are remembered.
    if (WasReset(counted, app, active_since)) {
      counted.highest = {.am_containers = counted.highest.am_containers};
    }
    counted.active_since = active_since;
    counted.finished = app.finished;
    counted.last_listed = now;
    const Preempted rise = TakeRise(counted.highest, app.preempted);
    if (rise == Preempted()) continue;
    Charge(totals_[kRootQueue], rise);
    Charge(unplaced_[app.queue], rise);
  }
  latest_ms_ = latest_ms;
  std::erase_if(counted_,
                [&](const auto& app) { return now - app.second.last_listed > kForgetAfter; });
  Place(tree);
}

bool PreemptionLedger::WasReset(const Counted& counted, const YarnApp& app,
                                std::optional<int64_t> active_since) {
  if (counted.finished) return false;
  if (counted.active_since && active_since) return counted.active_since != active_since;
  // With no start times to compare, only a fall tells.
  return app.preempted.mb < counted.highest.mb;
}

void PreemptionLedger::Place(const QueueTree& tree) {
  std::erase_if(unplaced_, [&](const auto& entry) {
    const std::vector<std::string> paths = PathsOf(entry.first, tree);
    if (paths.size() > 1) ambiguous_.insert(entry.first);
    if (paths.size() != 1) return !paths.empty();
    for (std::string queue = paths[0]; queue != kRootQueue; queue = ParentOf(queue)) {
      Charge(totals_[queue], entry.second);
    }
    return true;
  });
}

QueueReadings PreemptionLedger::Readings(const QueueTree& tree) const {
  QueueTree queues = tree;
  queues.emplace(kRootQueue, false);
  for (const auto& [path, total] : totals_) queues.try_emplace(path, true);
  // A parent whose last child was deleted is no leaf here, since that child is still listed.
  MarkParents(queues);
  std::vector<std::string> names(ambiguous_.begin(), ambiguous_.end());
  for (const auto& [name, preempted] : unplaced_) names.push_back(name);

  QueueReadings readings;
  for (const PreemptionTotal& total : kTotals) {
    QueueReading reading;
    for (const auto& [path, leaf] : queues) {
      const auto held = totals_.find(path);
      reading.values.push_back({{path}, leaf, held == totals_.end() ? 0 : total.of(held->second)});
    }
    if (!names.empty()) {
      reading.warnings.push_back(fmt::format(
          "preemptions in {} count only under root, since no single queue has that name",
          ListSome(names)));
    }
    readings.emplace(total.metric, std::move(reading));
  }
  return readings;
}

QueueReadings PreemptionLedger::Failed(const absl::Status& error) {
  QueueReadings readings;
  for (const PreemptionTotal& total : kTotals) readings.emplace(total.metric, error);
  return readings;
}

}  // namespace usage_adapter
