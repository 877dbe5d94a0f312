#include "support/hpa_simulation.h"

#include <algorithm>
#include <cmath>

#include "model/quantity.h"
#include "support/fake_clock.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kTick = absl::Seconds(5);
constexpr absl::Duration kHpaSync = absl::Seconds(15);
constexpr absl::Duration kMinute = absl::Minutes(1);
constexpr absl::Duration kMaxAge = absl::Minutes(5);
constexpr absl::Duration kLongestWindow = absl::Minutes(15);
constexpr int kMaxReplicas = 20;

}  // namespace

HpaSimulation::HpaSimulation(SimulationSetup setup)
    : load(setup.load), setup_(std::move(setup)), path_{setup_.replicas} {
  for (int i = 0; i < setup_.replicas; ++i) AddPod(now_ - absl::Hours(1));
  recommendations_.emplace_back(now_, setup_.replicas);
  RestartAdapter();
}

void HpaSimulation::Run(absl::Duration duration) {
  for (const absl::Time end = now_ + duration; now_ < end; now_ += kTick) {
    ReconcileWorkload();
    UpdateReadiness();
    if (Every(kMinute, absl::Seconds(10))) Measure();
    if (Every(kMinute, absl::Seconds(40))) Poll();
    const World world = Observe();
    if (Every(kHpaSync)) SyncHpa(world);
  }
}

void HpaSimulation::Crash(int pods, absl::Duration until_restarted) {
  for (int i = 0; i < pods; ++i) {
    SimulatedPod& pod = pods_.at(static_cast<size_t>(i));
    pod.started = now_ + until_restarted;
    pod.serving_from = pod.started + setup_.pod_startup;
  }
}

void HpaSimulation::RestartAdapter() {
  cluster_.emplace(InstantOf(now_), kMaxAge + kLongestWindow);
  source_ = std::make_shared<SourceSnapshot>(Unpolled("gke", kMinute, kMaxAge));
  Poll();
}

bool HpaSimulation::Every(absl::Duration period, absl::Duration offset) const {
  return (now_ - absl::UnixEpoch()) % period == offset;
}

int HpaSimulation::CountPods(bool (*which)(const SimulatedPod&)) const {
  return static_cast<int>(std::ranges::count_if(pods_, which));
}

double HpaSimulation::Duty() const {
  const auto serving = std::ranges::count_if(
      pods_, [&](const SimulatedPod& pod) { return pod.live() && now_ >= pod.serving_from; });
  return std::min(100.0, std::round(load / std::max(1.0, static_cast<double>(serving))));
}

void HpaSimulation::AddPod(absl::Time created) {
  const absl::Time serving_from = created + setup_.pod_startup;
  pods_.push_back({.name = fmt::format("web-{}", pods_made_++),
                   .revision = revision_,
                   .created = created,
                   .started = created,
                   .serving_from = serving_from,
                   .ready_since = serving_from,
                   .ready = serving_from < now_});
}

void HpaSimulation::ReconcileWorkload() {
  std::erase_if(pods_, [&](const SimulatedPod& pod) {
    if (pod.gone_at <= now_) cluster_->SetPod({"ml", pod.name}, std::nullopt);
    return pod.gone_at <= now_;
  });
  // In the order in which they would be removed: outdated, then not Ready, then newest.
  std::vector<SimulatedPod*> live;
  for (SimulatedPod& pod : pods_) {
    if (pod.live()) live.push_back(&pod);
  }
  std::ranges::stable_sort(live, {}, [&](const SimulatedPod* pod) {
    return std::tuple(pod->revision, pod->ready, now_ - pod->created);
  });
  const bool all_ready = std::ranges::all_of(live, &SimulatedPod::ready);
  const bool rolling = live.front()->revision != revision_;
  const int surplus = static_cast<int>(live.size()) - path_.back();

  const int to_remove = rolling && !all_ready ? surplus - 1 : surplus;
  for (int i = 0; i < to_remove; ++i) {
    live.at(static_cast<size_t>(i))->gone_at = now_ + setup_.pod_shutdown;
  }
  int to_add = (rolling ? 1 : 0) - surplus;
  if (setup_.one_pod_at_a_time) to_add = std::min(to_add, all_ready ? 1 : 0);
  for (int i = 0; i < to_add; ++i) AddPod(now_);
}

void HpaSimulation::UpdateReadiness() {
  const bool flapping = saturated_pods_flap && Duty() >= 100 && Every(kMinute, absl::Seconds(20));
  for (SimulatedPod& pod : pods_) {
    const bool ready = now_ >= pod.serving_from && !flapping;
    if (ready && !pod.ready) pod.ready_since = now_;
    pod.ready = ready;
  }
}

void HpaSimulation::Measure() {
  for (const SimulatedPod& pod : pods_) {
    if (!pod.live() || now_ < pod.started) continue;
    if (setup_.busy_after_ready && now_ < pod.serving_from + *setup_.busy_after_ready) {
      measured_[pod.name].push_back({now_, 100});
    } else if (now_ >= pod.serving_from) {
      measured_[pod.name].push_back({now_, Duty()});
    }
  }
}

// Deleted pods' series linger, as they do in Cloud Monitoring.
void HpaSimulation::Poll() {
  SeriesReading reading;
  for (auto [pod, points] : measured_) {
    std::erase_if(points,
                  [&](const Point& point) { return point.time + setup_.sample_delay > now_; });
    reading.series.push_back({.namespace_name = "ml", .pod = pod, .gpu = pod, .points = points});
  }
  absl::StatusOr<PollResult> poll = Unavailable("the service is down");
  if (!source_down) poll = PollResult{.readings = {{"gpu_duty_cycle", std::move(reading)}}};
  source_ = std::make_shared<SourceSnapshot>(
      source_->Updated(std::move(poll), MomentOf(now_), kLongestWindow));
}

World HpaSimulation::Observe() {
  for (const SimulatedPod& pod : pods_) {
    cluster_->SetPod(
        {"ml", pod.name},
        Pod{.name = pod.name,
            .labels = {{"app", "web"}},
            .containers = {"server"},
            .created = InstantOf(pod.created),
            .containers_started = pod.started,
            .first_ready = pod.ready ? std::optional(InstantOf(pod.ready_since)) : std::nullopt,
            .ready = pod.ready,
            .terminating = !pod.live()});
  }
  const WorkloadRef web = WorkloadRef::Deployment("web");
  cluster_->SetScale("ml", web,
                     Scale{Selector({{"app", Operator::kIn, {"web"}}}), path_.back(),
                           CountPods([](const SimulatedPod& pod) { return pod.live(); })});
  cluster_->SetHpa({"ml", "web"},
                   Hpa{.name = "web",
                       .target = web,
                       .metrics = {{"gpu_duty_cycle", *Selector::Parse(setup_.selector),
                                    setup_.type, setup_.target}},
                       .last_scale_time = InstantOf(last_scale_time_)});
  return {
      MomentOf(now_), {source_}, std::make_shared<ClusterView>(cluster_->View(InstantOf(now_)))};
}

int HpaSimulation::Recommend(const Answer& answer) const {
  double sum = 0;
  for (const Item& item : answer.items) sum += item.value;
  const double ratio = sum / ParseQuantity(setup_.target).value();
  const auto tolerated = [](double value) { return value >= 0.9 && value <= 1.1; };
  if (setup_.type == TargetType::kAverageValue) {
    const int status_replicas = CountPods([](const SimulatedPod& pod) { return pod.live(); });
    return tolerated(ratio / status_replicas) ? status_replicas
                                              : static_cast<int>(std::ceil(ratio));
  }
  const int ready = CountPods([](const SimulatedPod& pod) { return pod.ready; });
  return tolerated(ratio) ? path_.back() : static_cast<int>(std::ceil(ratio * ready));
}

void HpaSimulation::SyncHpa(const World& world) {
  const absl::StatusOr<Answer> answer =
      AnswerRequest({"ml", "gpu_duty_cycle", setup_.selector}, world, {});
  last_status_ = answer.status();
  if (!answer.ok()) return;
  std::erase_if(recommendations_,
                [&](const auto& old) { return old.first <= now_ - setup_.stabilization; });
  recommendations_.emplace_back(now_, Recommend(*answer));
  int desired = 1;
  for (const auto& [time, replicas] : recommendations_) desired = std::max(desired, replicas);
  desired = std::min({desired, std::max(2 * path_.back(), 4), kMaxReplicas});
  if (desired == path_.back()) return;
  path_.push_back(desired);
  last_scale_time_ = now_;
}

}  // namespace usage_adapter
