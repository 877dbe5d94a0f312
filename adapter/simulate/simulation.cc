#include "simulate/simulation.h"

#include <algorithm>
#include <cmath>

namespace usage_adapter {
namespace {

constexpr Moment kStart{Instant::FromMillis(1'000'000'000), absl::FromUnixSeconds(1'800'000'000)};
constexpr absl::Duration kHpaSync = absl::Seconds(15);
constexpr const char* kNamespace = "default";
constexpr const char* kPoolNode = "pool";

}  // namespace

absl::StatusOr<Simulation> Simulation::Make(Scenario scenario) {
  const std::vector<HpaMetric>& metrics = scenario.hpa.metrics;
  if (metrics.size() != 1) return BadRequest("only an HPA with one metric can be simulated");
  const HpaMetric& metric = metrics.front();
  const Subject subject =
      metric.source == MetricType::kPods
          ? Subject::EachPod(SimulatedWorkload::SelectorOf(scenario.hpa.target.name))
          : metric.subject();
  ASSIGN_OR_RETURN(Plan plan, Plan::Make(kNamespace, metric.name, metric.selector, {}, subject));
  if (plan.metric->scope != Scope::kPod && plan.metric->scope != Scope::kNode) {
    return BadRequest("only a GPU metric can be simulated, and {} is not one", plan.metric->name);
  }
  scenario.hpa.target = WorkloadRef::Deployment(scenario.hpa.target.name);
  return Simulation(std::move(scenario), std::move(plan));
}

Simulation::Simulation(Scenario scenario, Plan plan)
    : scenario_(std::move(scenario)),
      plan_(std::move(plan)),
      now_(kStart),
      workload_({kNamespace, scenario_.hpa.target.name}, scenario_.pods, scenario_.replicas,
                now_.instant),
      controller_(scenario_.down_window),
      path_{scenario_.replicas} {
  RestartAdapter();
}

void Simulation::RestartAdapter() {
  cluster_ = std::make_unique<ClusterState>(now_.instant, scenario_.max_age + plan_.window);
  cluster_->SetHpa({kNamespace, scenario_.hpa.name}, scenario_.hpa);
  cluster_->SetNode(kPoolNode, Node());
  workload_.Publish(*cluster_, /*everything=*/true);
  source_ = std::make_shared<SourceSnapshot>(
      SourceSnapshot{.name = "simulated",
                     .interval = scenario_.interval,
                     .max_age = scenario_.max_age,
                     .feeds = {{std::string(plan_.metric->feed)}}});
  read_until_ = absl::InfinitePast();
  Poll();
}

void Simulation::Run(absl::Duration duration, const std::function<void(const Sync&)>& watch) {
  for (const Instant end = now_.instant + duration; now_.instant < end; now_ = now_ + kTick) {
    // The controller reads the workload a moment before the adapter answers it.
    const Seen seen = workload_.See();
    workload_.Advance(now_.instant, flaps_ && Every(absl::Minutes(1), 4 * kTick) && Duty() >= 100);
    workload_.Publish(*cluster_, /*everything=*/false);
    view_ = std::make_shared<ClusterView>(cluster_->View(now_.instant));
    if (Every(scenario_.interval, 2 * kTick)) Measure();
    if (Every(scenario_.interval, 8 * kTick)) Poll();
    if (!Every(kHpaSync)) continue;
    const Sync sync = SyncHpa(seen);
    if (watch) watch(sync);
  }
}

bool Simulation::Every(absl::Duration period, absl::Duration offset) const {
  return (now_.instant - kStart.instant + offset) % period < kTick;
}

double Simulation::Duty() const {
  const auto serving = static_cast<double>(std::max<int64_t>(1, workload_.Serving(now_.instant)));
  return std::min(100.0, std::round(scenario_.load / serving));
}

void Simulation::Measure() {
  const auto record = [&](Series series, double duty) {
    series.model = "Tesla T4";
    series.points = {{now_.wall, duty}};
    measured_.push_back(std::move(series));
  };
  const double duty = Duty();
  if (plan_.metric->scope == Scope::kNode)
    return record({.gpu = kPoolNode, .node = kPoolNode}, duty);
  for (const SimulatedPod& one : workload_.pods()) {
    const bool loading = scenario_.busy_after_ready && one.pod.IsLive() &&
                         now_.instant >= one.started &&
                         now_.instant < one.serves_from + *scenario_.busy_after_ready;
    if (!loading && !one.Serves(now_.instant)) continue;
    const Pod& pod = one.pod;
    record({.namespace_name = kNamespace,
            .pod = pod.name,
            .container = pod.containers,
            .gpu = pod.name,
            .node = pod.node},
           loading ? 100 : duty);
  }
}

// Deleted pods' series linger, as they do in Cloud Monitoring.
void Simulation::Poll() {
  const auto time_of = [](const Series& series) { return series.points.front().time; };
  const auto after = [&](absl::Time time) {
    return std::ranges::upper_bound(measured_, time, {}, time_of);
  };
  measured_.erase(measured_.begin(),
                  after(now_.wall - scenario_.sample_delay - scenario_.max_age - plan_.window));

  absl::StatusOr<PollResult> poll = Unavailable("the service is down");
  if (!source_down_) {
    const absl::Time since = std::exchange(read_until_, now_.wall - scenario_.sample_delay);
    SeriesReading reading{.since = since, .series = {after(since), after(read_until_)}};
    poll = PollResult{.readings = {{std::string(plan_.metric->feed), std::move(reading)}}};
  }
  source_ = std::make_shared<SourceSnapshot>(source_->Updated(std::move(poll), now_, plan_.window));
}

Simulation::Sync Simulation::SyncHpa(const Seen& seen) {
  Hpa& hpa = scenario_.hpa;
  Sync sync{now_.instant - kStart.instant, seen,
            AnswerPlan(plan_, {now_, {source_}, view_}, options_)};
  std::optional<int64_t> proposal;
  if (sync.answer.ok()) {
    double sum = 0;
    for (const Item& item : sync.answer->items) sum += item.value;
    // A Pods HPA is sent one value, once for each pod.
    const double value = plan_.subject.IsEach() ? sync.answer->items.front().value : sum;
    proposal = Propose(Goal::Of(hpa, hpa.metrics.front()), seen, value, 1);
  }
  sync.replicas = controller_.Sync(hpa, seen.spec_replicas, proposal, now_.instant);
  if (sync.replicas == seen.spec_replicas) return sync;
  path_.push_back(sync.replicas);
  workload_.Resize(sync.replicas);
  hpa.last_scale_time = now_.instant;
  cluster_->SetHpa({kNamespace, hpa.name}, hpa);
  return sync;
}

}  // namespace usage_adapter
