#include "simulate/workload.h"

#include <algorithm>
#include <ranges>

namespace usage_adapter {

SimulatedWorkload::SimulatedWorkload(ObjectKey key, PodHabits habits, int64_t replicas, Instant now)
    : key_(std::move(key)), habits_(habits), replicas_(replicas) {
  const Instant long_ago = now - habits.startup - absl::Hours(24);
  for (int64_t i = 0; i < replicas; ++i) AddPod(long_ago);
  Advance(long_ago + habits.startup, /*probes_fail=*/false);
}

void SimulatedWorkload::StartRollout(bool stuck) {
  ++revision_;
  stuck_ = stuck;
}

void SimulatedWorkload::Crash(int64_t pods, absl::Duration down_for, Instant now) {
  for (SimulatedPod& one : pods_ | std::views::take(pods)) {
    one.started = now + down_for;
    one.serves_from = std::max(one.serves_from, one.started + habits_.startup);
    one.pod.first_ready.reset();
    ++one.pod.restarts;
    one.changed = true;
  }
}

void SimulatedWorkload::Advance(Instant now, bool probes_fail) {
  std::erase_if(pods_, [&](const SimulatedPod& one) {
    if (one.gone <= now) deleted_.push_back(one.pod.name);
    return one.gone <= now;
  });
  for (SimulatedPod& one : pods_) {
    const bool ready = now >= one.serves_from && !probes_fail;
    if (std::exchange(one.pod.ready, ready) == ready) continue;
    if (ready) one.pod.first_ready = one.pod.first_ready.value_or(now);
    one.changed = true;
  }
  Reconcile(now);
}

void SimulatedWorkload::Reconcile(Instant now) {
  std::vector<SimulatedPod*> old;
  std::vector<SimulatedPod*> current;
  int64_t ready = 0;
  for (SimulatedPod& one : pods_) {
    if (!one.pod.IsLive()) continue;
    (one.revision == revision_ ? current : old).push_back(&one);
    if (one.pod.ready) ++ready;
  }
  const auto remove_one = [&](std::vector<SimulatedPod*>& pods) {
    if (Terminate(pods, now).ready) --ready;
  };
  const auto live = [&] { return std::ssize(old) + std::ssize(current); };
  while (!old.empty() && (ready > replicas_ || std::ssize(old) > replicas_)) remove_one(old);
  const int64_t most =
      replicas_ + (old.empty() ? 0 : (replicas_ * habits_.surge_percent + 99) / 100);
  while (std::ssize(current) > replicas_ || live() > most) remove_one(current);

  int64_t to_add = std::min(most - live(), replicas_ - std::ssize(current));
  if (habits_.one_at_a_time) to_add = std::min<int64_t>(to_add, ready == live() ? 1 : 0);
  for (int64_t i = 0; i < to_add; ++i) {
    AddPod(now);
    if (!stuck_) continue;
    // A Deployment shares a scale-up among its ReplicaSets, so a stuck one still grows.
    if (std::ssize(old) + i < replicas_) {
      --pods_.back().revision;
    } else {
      pods_.back().serves_from = Instant::InfiniteFuture();
    }
  }
}

// A pod that is not Ready goes first. A rollout frees the first nodes, and a scale-down the last.
const Pod& SimulatedWorkload::Terminate(std::vector<SimulatedPod*>& pods, Instant now) const {
  SimulatedPod* one = std::ranges::min(pods, {}, [&](const SimulatedPod* each) {
    return std::pair(each->pod.ready, each->revision == revision_ ? -each->slot : each->slot);
  });
  one->pod.terminating = one->changed = true;
  one->gone = now + habits_.shutdown;
  std::erase(pods, one);
  return one->pod;
}

void SimulatedWorkload::AddPod(Instant created) {
  constexpr int64_t kPodsPerNode = 4;
  std::vector<bool> taken(pods_.size() + 1);
  for (const SimulatedPod& one : pods_) {
    if (one.pod.IsLive() && one.slot < std::ssize(taken))
      taken[static_cast<size_t>(one.slot)] = true;
  }
  const int64_t slot = std::find(taken.begin(), taken.end(), false) - taken.begin();
  pods_.push_back({.pod = {.name = fmt::format("{}-{:08}", key_.name, pods_made_++),
                           .labels = {{"app", key_.name}},
                           .node = fmt::format("node-{}", slot / kPodsPerNode),
                           .containers = "server",
                           .created = created,
                           .phase = Pod::Phase::kRunning},
                   .slot = slot,
                   .revision = revision_,
                   .started = created,
                   .serves_from = created + habits_.startup});
}

void SimulatedWorkload::Publish(ClusterState& cluster, bool everything) {
  for (const SharedString& name : std::exchange(deleted_, {})) {
    cluster.SetPod({key_.namespace_name, name}, std::nullopt);
  }
  for (SimulatedPod& one : pods_) {
    if (!std::exchange(one.changed, false) && !everything) continue;
    cluster.SetPod({key_.namespace_name, one.pod.name}, one.pod);
    cluster.SetNode(one.pod.node, Node());
  }
  cluster.SetScale(key_.namespace_name, WorkloadRef::Deployment(key_.name),
                   Scale{SelectorOf(key_.name), replicas_, See().status_replicas});
}

Instant SimulatedWorkload::NextChange() const {
  Instant next = Instant::InfiniteFuture();
  for (const SimulatedPod& one : pods_) {
    next = std::min(next, one.gone);
    if (!one.pod.ready) next = std::min(next, one.serves_from);
  }
  return next;
}

int64_t SimulatedWorkload::Serving(Instant now) const {
  return std::ranges::count_if(pods_, [&](const SimulatedPod& one) { return one.Serves(now); });
}

Seen SimulatedWorkload::See() const {
  Seen seen{.spec_replicas = replicas_};
  for (const SimulatedPod& one : pods_) {
    if (one.pod.IsLive()) seen.listed = ++seen.status_replicas;
    if (one.pod.ready) ++seen.ready;
  }
  return seen;
}

}  // namespace usage_adapter
