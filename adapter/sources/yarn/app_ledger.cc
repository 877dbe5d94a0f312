#include "sources/yarn/app_ledger.h"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace usage_adapter {
namespace {

// An application's finish time is set a little before it is listed as finished.
constexpr int64_t kOverlapMs = 60'000;
constexpr int64_t kMostSkewMs = 3'600'000;

constexpr auto kTotals = std::to_array<PreemptionTotal>({
    {"queue_preempted_containers", [](const Preempted& p) { return p.tasks + p.am_containers; }},
    {"queue_preempted_am_containers", [](const Preempted& p) { return p.am_containers; }},
    {"queue_preempted_mb", [](const Preempted& p) { return p.mb; }},
    {"queue_preempted_vcores", [](const Preempted& p) { return p.vcores; }},
});

bool WasReset(const PreemptionLedger::Job& job, const YarnApp& app,
              std::optional<int64_t> active_since) {
  if (job.finished) return false;
  if (job.active_since && active_since) return job.active_since != active_since;
  // With no start times to compare, only a fall tells.
  return app.preempted.mb < job.highest.mb;
}

// Selectors add up leaves, so all that was charged to a queue must stay in some leaf.
PreemptionLedger::Totals WithFormerLeaves(PreemptionLedger::Totals totals,
                                          const QueueTree& queues) {
  PreemptionLedger::Totals own = totals;
  for (const auto& [path, total] : totals)
    own[std::string(ParentOf(path))].Add(
        {-total.tasks, -total.am_containers, -total.mb, -total.vcores});
  for (const auto& [path, leaf] : queues) {
    if (!leaf && path != kRootQueue && own[path] != Preempted())
      totals[path + kFormerLeaf].Add(own[path]);
  }
  return totals;
}

}  // namespace

std::span<const PreemptionTotal> PreemptionTotals() { return kTotals; }

std::vector<std::string> PathsOf(const std::string& name, const ShortNames& queues) {
  if (IsQueuePath(name)) return {name};
  std::vector<std::string> paths;
  for (const auto* queue : queues.Find(name)) {
    if (const auto& [path, leaf] = *queue; leaf) paths.push_back(path);
  }
  return paths;
}

std::optional<int64_t> AppLedger::FinishedSince() const {
  if (!latest_ms_) return std::nullopt;
  // 0 would take in the running ones too.
  return std::max<int64_t>(1, *latest_ms_ - kOverlapMs);
}

void AppLedger::Record(const std::vector<YarnApp>& apps, std::optional<int64_t> active_since,
                       const QueueTree& tree, absl::Time now) {
  int64_t latest_ms = latest_ms_.value_or(0);
  if (active_since && std::exchange(active_since_, active_since) != active_since) {
    // The clock of the one that took over may be behind.
    latest_ms = std::clamp(*active_since, latest_ms - kMostSkewMs, latest_ms);
  }
  for (const YarnApp& app : apps) {
    latest_ms = std::max(latest_ms, app.latest_ms);
    if (app.preempted == Preempted() && !ledger_.Knows(app.id)) continue;
    PreemptionLedger::Job& job = ledger_.JobOf(app.id);
    // A recovered application starts again from 0, except that its preempted AMs are remembered.
    if (WasReset(job, app, active_since))
      job.highest = {.am_containers = job.highest.am_containers};
    job.active_since = active_since;
    job.finished = app.finished;
    const Preempted rise = job.TakeRise(app.preempted, now);
    if (rise == Preempted()) continue;
    ledger_.Charge(kRootQueue, rise);
    unplaced_[app.queue].Add(rise);
  }
  latest_ms_ = latest_ms;
  ledger_.ForgetOld(now);
  Place(tree);
}

void AppLedger::Place(const QueueTree& tree) {
  const ShortNames queues(tree);
  std::erase_if(unplaced_, [&](const auto& entry) {
    const std::vector<std::string> paths = PathsOf(entry.first, queues);
    if (paths.size() > 1) ambiguous_.insert(entry.first);
    if (paths.size() != 1) return !paths.empty();
    for (std::string queue = paths[0]; queue != kRootQueue; queue = ParentOf(queue)) {
      ledger_.Charge(queue, entry.second);
    }
    return true;
  });
}

QueueReadings AppLedger::Readings(const QueueTree& tree) const {
  QueueTree queues = tree;
  queues.emplace(kRootQueue, false);
  for (const auto& [path, total] : ledger_.totals()) queues.try_emplace(path, true);
  // A parent whose last child was deleted is no leaf here, since that child is still listed.
  MarkParents(queues);
  const PreemptionLedger::Totals totals = WithFormerLeaves(ledger_.totals(), queues);
  for (const auto& [path, total] : totals) queues.try_emplace(path, true);
  std::vector<std::string> names(ambiguous_.begin(), ambiguous_.end());
  for (const auto& [name, preempted] : unplaced_) names.push_back(name);

  QueueReadings readings;
  for (const PreemptionTotal& total : kTotals) {
    QueueReading reading;
    for (const auto& [path, leaf] : queues) {
      const auto held = totals.find(path);
      reading.values.push_back({{path}, leaf, held == totals.end() ? 0 : total.of(held->second)});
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

QueueReadings AppLedger::Failed(const absl::Status& error) {
  QueueReadings readings;
  for (const PreemptionTotal& total : kTotals) readings.emplace(total.metric, error);
  return readings;
}

std::string AppLedger::Checkpoint() const {
  nlohmann::json state = {
      {"ledger", 1}, {"ambiguous", ambiguous_}, {"unplaced", PreemptionLedger::JsonOf(unplaced_)}};
  if (active_since_) state["activeSince"] = *active_since_;
  if (latest_ms_) state["latest"] = *latest_ms_;
  return ledger_.Checkpoint(std::move(state));
}

absl::StatusOr<AppLedger> AppLedger::FromCheckpoint(const std::string& checkpoint) {
  ASSIGN_OR_RETURN(const JsonDocument state,
                   WithContext("its checkpoint", JsonDocument::Parse(checkpoint)));
  if (state["ledger"].Integer() != 1) return BadRequest("its checkpoint is not a yarn source's");
  AppLedger apps;
  apps.ledger_ = PreemptionLedger::FromCheckpoint(state.root());
  apps.unplaced_ = PreemptionLedger::ReadTotals(state["unplaced"]);
  for (const std::string& name : state["ambiguous"].Strings()) apps.ambiguous_.insert(name);
  apps.active_since_ = state["activeSince"].Integer();
  apps.latest_ms_ = state["latest"].Integer();
  return apps;
}

}  // namespace usage_adapter
