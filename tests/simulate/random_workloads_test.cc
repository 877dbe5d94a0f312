#include <algorithm>
#include <cmath>
#include <random>

#include "support/matchers.h"
#include "support/scenarios.h"

namespace usage_adapter {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr uint32_t kWorkloads = 150;
#else
constexpr uint32_t kWorkloads = 2000;
#endif

// A workload at default timings whose load steps once, while other things go wrong.
class RandomWorkload {
 public:
  explicit RandomWorkload(uint32_t seed) : random_(seed), simulation_(Make(seed)) {}

  void Run() {
    simulation_.Run(absl::Minutes(6));
    ASSERT_THAT(simulation_.Path(), ElementsAre(scenario_.replicas));
    simulation_.SetLoad(load_);
    // One interval passes before a sample is taken, and one before it is read.
    Watch(2 * scenario_.interval + scenario_.sample_delay, /*judge=*/false);
    for (int i = Between(0, 3); i > 0; --i) Disturb();

    // It has ended when nothing has changed for longer than any window.
    const absl::Duration quiet = absl::Minutes(16) + scenario_.pods.startup;
    for (int i = 0; i < 60 && last_.time - last_change_ < quiet; ++i) Watch(absl::Minutes(5));
    ASSERT_GE(last_.time - last_change_, quiet) << "it never settles";
    const double duty = simulation_.Reading();
    EXPECT_TRUE((duty >= 0.9 * target_ - 1e-9 && duty <= 1.1 * target_ + 1e-9) ||
                IsRight(last_.replicas, last_.replicas))
        << "it ends at " << last_.replicas << " pods that read " << duty;
    simulation_.Run(absl::Minutes(1), [&](const Simulation::Sync& sync) {
      ASSERT_TRUE(IsOk(sync.answer));
      EXPECT_THAT(sync.answer->items, Each(testing::Field(&Item::value, duty * Multiple())));
    });
  }

  std::string Describe() const {
    const HpaMetric& metric = scenario_.hpa.metrics[0];
    return fmt::format("type {} {}{{{}}}, {}: {}; load {} then {};{} path {}",
                       static_cast<int>(metric.source), metric.name, metric.selector.ToString(),
                       FieldOf(metric.type), target_, scenario_.load, load_, events_,
                       testing::PrintToString(simulation_.Path()));
  }

 private:
  // The standard's distributions differ from one library to the next.
  int Between(int least, int most) {
    return least + static_cast<int>(random_() % (most - least + 1));
  }
  absl::Duration UpTo(int minutes) { return Between(0, 12 * minutes) * absl::Seconds(5); }
  // An Object's one item holds the value for each replica that its HPA divides by.
  double Multiple() const {
    const HpaMetric& listed = scenario_.hpa.metrics[0];
    if (listed.source != MetricType::kObject || listed.type == TargetType::kValue) return 1;
    return static_cast<double>(std::max<int64_t>(1, simulation_.StatusReplicas()));
  }
  // Most workloads are small.
  int Size() { return Between(1, Between(0, 7) == 0 ? 200 : 20); }

  Simulation Make(uint32_t seed) {
    const auto [metric, selector] = std::to_array<std::pair<const char*, const char*>>(
        {{"gpu_duty_cycle", ""},
         {"gpu_duty_cycle", "model=Tesla-T4"},
         {"gpu_duty_cycle", "node=node-0"},
         {"gpu_duty_cycle", "reduce=max"},
         {"node_gpu_duty_cycle", ""}})[Between(0, 4)];
    scenario_ = SteadyScenario(Between(0, 1) == 0 ? TargetType::kValue : TargetType::kAverageValue,
                               selector, metric);
    if (HpaMetric& listed = scenario_.hpa.metrics[0]; listed.name == "gpu_duty_cycle") {
      listed.source =
          std::array{MetricType::kExternal, MetricType::kPods, MetricType::kObject}[seed % 3];
      if (listed.source == MetricType::kPods) listed.type = TargetType::kAverageValue;
      if (listed.source == MetricType::kObject) listed.object = scenario_.hpa.target;
    }
    target_ = Between(10, 90);
    scenario_.hpa.metrics[0].target = std::to_string(target_);
    scenario_.hpa.max_replicas = 1000;
    scenario_.hpa.has_behavior = Between(0, 1) == 0;
    scenario_.replicas = Size();
    scenario_.load = static_cast<double>(target_ * scenario_.replicas.value_or(0));
    load_ = target_ * Size() - Between(0, target_ - 1);
    scenario_.pods = {.startup = absl::Seconds(10) + UpTo(6),
                      .shutdown = UpTo(3),
                      .surge_percent = Between(5, 25)};
    scenario_.sample_delay = UpTo(3);
    if (Between(0, 1) == 0) scenario_.busy_after_ready = UpTo(1);
    return Simulation::Make(scenario_).value();
  }

  void Disturb() {
    // A rollout may move every pod off the one node, which is rightly an error.
    const int kind =
        Between(scenario_.hpa.metrics[0].selector.ToString() == "node=node-0" ? 1 : 0, 3);
    events_ += fmt::format(" {} at {};", std::array{"rollout", "crash", "outage", "restart"}[kind],
                           absl::FormatDuration(last_.time));
    if (kind == 0) simulation_.StartRollout();
    if (kind == 1) simulation_.Crash(Between(1, static_cast<int>(last_.replicas)), UpTo(8));
    simulation_.SetSourceDown(kind == 2);
    if (kind == 3) simulation_.RestartAdapter();
    Watch(UpTo(10));
    simulation_.SetSourceDown(false);
    last_change_ = last_.time;
  }

  // A GPU reports a whole percentage, so `pods` samples may each be off by a half. The controller's
  // own arithmetic may then round a whole count up.
  int64_t Least(int64_t pods) const { return std::ceil((load_ - 0.5 * pods) / target_); }
  int64_t Most(int64_t pods) const { return std::floor((load_ + 0.5 * pods) / target_) + 1; }
  bool IsRight(int64_t count, int64_t pods) const {
    return count >= Least(pods) && count <= Most(pods);
  }

  void Watch(absl::Duration duration, bool judge = true) {
    simulation_.Run(duration, [&](const Simulation::Sync& sync) {
      if (sync.answer.ok()) {
        const double value = sync.answer->items.at(0).value / Multiple();
        if (value < 0 || value > 100 || value != std::floor(value))
          ADD_FAILURE() << "it sent " << value;
      }
      const int64_t from = sync.seen.spec_replicas;
      most_pods_ = std::max(most_pods_, sync.seen.ready);
      if (judge && (sync.replicas < std::min(from, Least(most_pods_)) ||
                    sync.replicas > std::max(from, Most(most_pods_)))) {
        ADD_FAILURE() << "it went from " << from << " to " << sync.replicas << " at " << sync.time;
      }
      if (sync.seen != last_.seen || sync.seen.ready != from || sync.seen.listed != from)
        last_change_ = sync.time;
      last_ = {sync.time, sync.seen, Answer(), sync.replicas};
    });
  }

  std::mt19937 random_;
  Scenario scenario_;
  int target_ = 0;
  // After the step.
  double load_ = 0;
  Simulation simulation_;
  Simulation::Sync last_;
  absl::Duration last_change_;
  int64_t most_pods_ = 0;
  std::string events_;
};

TEST(RandomWorkloadsTest, EachGoesStraightToItsCountAndThenShowsItsMeasurement) {
  for (uint32_t seed = 0; seed < kWorkloads; ++seed) {
    RandomWorkload workload(seed);
    workload.Run();
    ASSERT_FALSE(HasFailure()) << "seed " << seed << ": " << workload.Describe();
  }
}

}  // namespace
}  // namespace usage_adapter
