#include "simulate/simulation.h"

#include <algorithm>
#include <cmath>

#include "model/quantity.h"

namespace usage_adapter {
namespace {

constexpr Moment kStart{Instant::FromMillis(1'000'000'000), absl::FromUnixSeconds(1'800'000'000)};
constexpr absl::Duration kHpaSync = absl::Seconds(15);
// Flapping pods are not Ready for this long, just before one of each minute's syncs.
constexpr absl::Duration kProbe = absl::Seconds(5);
constexpr const char* kPoolNode = "pool";

// What `pods` pods read of the scenario's load. Sources give percentages in whole numbers.
double ReadingOf(const Scenario& scenario, const Metric& metric, int64_t pods) {
  const double each = scenario.load / static_cast<double>(std::max<int64_t>(1, pods));
  if (!metric.IsPercentage()) return metric.IsPerPod() ? each : scenario.load;
  return metric.Round(std::min(each * 100 / scenario.capacity, kLargestQuantity));
}

int64_t FirstCount(const Scenario& scenario, const Metric& metric, const Goal& goal) {
  if (scenario.replicas) return *scenario.replicas;
  if (const std::optional<KedaHabits>& keda = scenario.keda; keda && keda->sleeps) {
    const auto answer = [&] { return Answer{.measured = ReadingOf(scenario, metric, 0)}; };
    if (!keda->trigger.IsActive(metric, answer).value_or(true)) return 0;
  }
  const double load = scenario.load * (metric.IsPercentage() ? 100 / scenario.capacity : 1);
  return std::max(std::min(Propose({goal.target}, {}, load, 1), scenario.hpa.max_replicas),
                  scenario.hpa.min_replicas);
}

}  // namespace

absl::StatusOr<Simulation> Simulation::Make(Scenario scenario) {
  Hpa& hpa = scenario.hpa;
  if (hpa.metrics.size() != 1) return BadRequest("only an HPA with one metric can be simulated");
  hpa.target = WorkloadRef::Deployment(hpa.target.name);
  HpaMetric& listed = hpa.metrics.front();
  const Subject subject = listed.source == MetricType::kPods
                              ? Subject::EachPod(SimulatedWorkload::SelectorOf(hpa.target.name))
                              : listed.subject();
  ASSIGN_OR_RETURN(Plan plan, Plan::Make(scenario.namespace_name, listed.name, listed.selector,
                                         scenario.options, subject));
  if (scenario.keda) {
    hpa.scaled_object = hpa.name;
    listed.name = "s0-" + ScalerName(listed.name);
  }
  // A queue's figure is answered as that of a user's series is, so one kind of source does for all.
  const auto metric = std::make_shared<Metric>(*plan.metric);
  if (!metric->HasSeries()) metric->scope = Scope::kNamespace;
  plan.metric = metric.get();
  plan.values_only = true;
  return Simulation(std::move(scenario), metric, std::move(plan));
}

Simulation::Simulation(Scenario scenario, std::shared_ptr<const Metric> metric, Plan plan)
    : scenario_(std::move(scenario)),
      metric_(std::move(metric)),
      plan_(std::move(plan)),
      goal_(Goal::Of(scenario_.hpa, scenario_.hpa.metrics.front())),
      now_(kStart),
      workload_({scenario_.namespace_name, scenario_.hpa.target.name}, scenario_.pods,
                FirstCount(scenario_, *metric_, goal_), now_.instant),
      controller_(scenario_.down_window, /*scaled_to_zero=*/workload_.replicas() == 0),
      // A change of load at the start of an interval waits as long as the average one does.
      next_sample_(now_.instant + scenario_.interval / 2),
      next_sync_(now_.instant),
      next_keda_poll_(scenario_.keda ? now_.instant : Instant::InfiniteFuture()),
      last_active_(now_.instant),
      source_(std::make_shared<SourceSnapshot>(
          SourceSnapshot{.name = "simulated",
                         .interval = scenario_.interval,
                         .max_age = scenario_.max_age,
                         .feeds = {{std::string(metric_->feed)}}})) {
  if (scenario_.keda) trigger_ = {scenario_.hpa.scaled_object, goal_.target};
  RestartAdapter();
  const int64_t past = (plan_.window + scenario_.sample_delay) / scenario_.interval + 2;
  for (int64_t i = past; i > 0; --i) Measure(now_.WallOf(next_sample_) - i * scenario_.interval);
  Poll();
}

void Simulation::RestartAdapter() {
  cluster_ = std::make_unique<ClusterState>(now_.instant, scenario_.max_age + plan_.window);
  cluster_->SetHpa({scenario_.namespace_name, scenario_.hpa.name}, scenario_.hpa);
  cluster_->SetNode(kPoolNode, Node());
  workload_.Publish(*cluster_, /*everything=*/true);
  AdvanceWorkload();
}

void Simulation::StartRollout(bool stuck) {
  workload_.StartRollout(stuck);
  next_change_ = now_.instant;
}

void Simulation::Crash(int64_t pods, absl::Duration down_for) {
  workload_.Crash(pods, down_for, now_.instant);
  next_change_ = now_.instant;
}

void Simulation::Run(absl::Duration duration, const std::function<void(const Sync&)>& watch) {
  for (const Instant end = now_.instant + duration; now_.instant < end;) {
    Step(watch);
    const Instant next = std::min({end, next_change_, next_sample_, next_sync_, next_keda_poll_});
    now_ = {next, now_.WallOf(next)};
  }
}

// Does all that is due now.
void Simulation::Step(const std::function<void(const Sync&)>& watch) {
  const auto is_due = [&](Instant& next, absl::Duration period) {
    return next <= now_.instant && (next = next + period, true);
  };
  // The controller reads the workload a moment before the adapter answers it.
  const Seen seen = seen_;
  if (flaps_ || next_change_ <= now_.instant) AdvanceWorkload();
  if (is_due(next_sample_, scenario_.interval)) {
    Measure(now_.wall);
    Poll();
  }
  if (is_due(next_sync_, kHpaSync)) SyncHpa(seen, watch);
  if (scenario_.keda && is_due(next_keda_poll_, scenario_.keda->polling)) PollKeda(*scenario_.keda);
}

bool Simulation::ProbesFail() const {
  return flaps_ && (now_.instant - kStart.instant + kProbe) % absl::Minutes(1) < kProbe &&
         Reading() >= 100;
}

void Simulation::AdvanceWorkload() {
  workload_.Advance(now_.instant, ProbesFail());
  workload_.Publish(*cluster_, /*everything=*/false);
  view_ = std::make_shared<ClusterView>(cluster_->View(now_.instant));
  seen_ = workload_.See();
  const Size size{now_.instant - kStart.instant, workload_.replicas(),
                  workload_.Serving(now_.instant)};
  next_change_ = flaps_ ? now_.instant + (kProbe - size.time % kProbe) : workload_.NextChange();
  if (sizes_.empty() || size.replicas != sizes_.back().replicas ||
      size.serving != sizes_.back().serving)
    sizes_.push_back(size);
}

void Simulation::Resize(int64_t replicas) {
  workload_.Resize(replicas);
  AdvanceWorkload();
}

std::vector<int64_t> Simulation::Path() const {
  std::vector<int64_t> path;
  for (const Size& size : sizes_) {
    if (path.empty() || path.back() != size.replicas) path.push_back(size.replicas);
  }
  return path;
}

double Simulation::Reading() const {
  return ReadingOf(scenario_, *metric_, workload_.Serving(now_.instant));
}

void Simulation::Measure(absl::Time time) {
  std::vector<Series>& measured = unread_.emplace_back(time, std::vector<Series>()).second;
  measured.reserve(workload_.pods().size());
  const auto record = [&](Series series, const SharedString& node, double value) {
    // Only a selector reads these, and simulations on other threads would contend for their names.
    if (!plan_.filters.empty() || !metric_->IsPerPod()) {
      series.node = node;
      series.model = "Tesla T4";
    }
    series.points = {{time, value}};
    measured.push_back(std::move(series));
  };
  const double reading = Reading();
  if (!metric_->IsPerPod()) return record({}, kPoolNode, reading);
  const SharedString namespace_name = scenario_.namespace_name;
  for (const SimulatedPod& one : workload_.pods()) {
    const bool loading = scenario_.busy_after_ready && one.pod.IsLive() &&
                         now_.instant >= one.started &&
                         now_.instant < one.serves_from + *scenario_.busy_after_ready;
    if (!loading && !one.Serves(now_.instant)) continue;
    record({.namespace_name = namespace_name, .pod = one.pod.name}, one.pod.node,
           loading ? 100 : reading);
  }
}

// Deleted pods' series linger, as they do in Cloud Monitoring.
void Simulation::Poll() {
  absl::StatusOr<PollResult> poll =
      source_down_ ? absl::StatusOr<PollResult>(Unavailable("the service is down")) : PollResult();
  if (poll.ok()) {
    SeriesReading reading{.since = absl::InfiniteFuture(), .most = kLargestQuantity};
    for (; !unread_.empty() && unread_.front().first <= now_.wall - scenario_.sample_delay;
         unread_.pop_front()) {
      std::vector<Series>& older = reading.series;
      std::swap(older, unread_.front().second);
      std::ranges::move(unread_.front().second, std::back_inserter(older));
    }
    poll->readings.emplace(metric_->feed, std::move(reading));
  }
  source_ = std::make_shared<SourceSnapshot>(
      source_->Updated(std::move(poll), now_, plan_.window + scenario_.sample_delay));
}

absl::StatusOr<Answer> Simulation::Ask() const {
  return AnswerPlan(plan_, {now_, {source_}, view_}, scenario_.options, /*trace=*/nullptr,
                    trigger_ ? &*trigger_ : nullptr);
}

void Simulation::PollKeda(const KedaHabits& keda) {
  const absl::StatusOr<bool> active = keda.trigger.IsActive(*metric_, [&] { return Ask(); });
  if (!active.ok()) return;
  if (*active) last_active_ = now_.instant;
  if (workload_.replicas() == 0) {
    if (*active) Resize(scenario_.hpa.min_replicas);
  } else if (keda.sleeps && now_.instant - last_active_ > keda.cooldown) {
    Resize(0);
  }
}

void Simulation::SyncHpa(const Seen& seen, const std::function<void(const Sync&)>& watch) {
  Hpa& hpa = scenario_.hpa;
  Sync sync{now_.instant - kStart.instant, seen, Ask()};
  std::optional<int64_t> proposal;
  if (sync.answer.ok() && !sync.answer->items.empty()) {
    double sum = 0;
    for (const Item& item : sync.answer->items) sum += item.value;
    // A Pods HPA is sent one value, once for each pod.
    const double value = plan_.subject.IsEach() ? sync.answer->items.front().value : sum;
    proposal = Propose(goal_, seen, value, 1);
  }
  sync.replicas = controller_.Sync(hpa, seen.spec_replicas, proposal, now_.instant);
  if (watch) watch(sync);
  if (sync.replicas == seen.spec_replicas) return;
  hpa.last_scale_time = now_.instant;
  cluster_->SetHpa({scenario_.namespace_name, hpa.name}, hpa);
  Resize(sync.replicas);
}

}  // namespace usage_adapter
