#include <cfloat>
#include <cmath>
#include <random>

#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr int kSeeds = 400;

class Dice {
 public:
  explicit Dice(int seed) : random_(static_cast<uint32_t>(seed)) {}

  int Below(int bound) { return static_cast<int>(random_() % static_cast<uint32_t>(bound)); }
  bool OneIn(int odds) { return Below(odds) == 0; }
  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  double Impossible() {
    return Pick<double>({std::nan(""), HUGE_VAL, -HUGE_VAL, -0.001, -5, 100.001, 2147483634,
                         9223372036854775794.0, 140737488355328.0, DBL_MAX});
  }
  double Sample() {
    if (OneIn(5)) return Impossible();
    return OneIn(4) ? Pick<double>({0, -0.0, 100, 99.5, 0.5, DBL_MIN}) : Below(100'001) / 1000.0;
  }

  std::string SelectorText() {
    std::string text;
    for (int terms = Below(3); terms > 0; --terms) {
      text += Pick<std::string>({"by=pod", "by in (node,gpu)", "by=deployment", "reduce=max",
                                 "reduce=p90", "reducer=REDUCE_MIN", "window=1m", "window=3m",
                                 "deployment=web", "deployment!=batch", "label.app", "node=node-0",
                                 "pod notin (web-1)", "source=gke", "model=Tesla-T4", "gpu>1"});
      if (terms > 1) text += ",";
    }
    return text;
  }

 private:
  std::mt19937 random_;
};

void AddUnrulyWorkload(Dice& dice, Fleet& fleet, const std::string& name) {
  const int pods = 1 + dice.Below(8);
  fleet.AddDeployment(name, std::vector<std::optional<double>>(static_cast<size_t>(pods)));
  fleet.Observe();
  fleet.SetScale(name, dice.Below(12), dice.Below(12));
  for (int i = 0; i < pods; ++i) {
    const std::string pod = fmt::format("{}-{}", name, i);
    fleet.PodNamed(pod).ready = !dice.OneIn(5);
    fleet.PodNamed(pod).terminating = dice.OneIn(6);
    for (int rows = dice.Below(8); rows > 0; --rows) {
      // Few ids, so that rows repeat within and across pods and sources.
      Series& series = fleet.Report(pod, std::to_string(dice.Below(12)), dice.Sample(),
                                    dice.Pick<Measure>({kAllMeasures.begin(), kAllMeasures.end()}),
                                    dice.OneIn(4) ? "other" : "gke");
      for (int points = dice.Below(4); points > 0; --points) {
        series.points.push_back({fleet.now - absl::Minutes(dice.Below(10) - 2), dice.Sample()});
      }
    }
  }
}

struct Case {
  explicit Case(Dice& dice)
      : metric(dice.Pick<std::string>({"gpu_duty_cycle", "gpu_memory_usage", "node_gpu_duty_cycle",
                                       "kubernetes.io|container|accelerator|duty_cycle"})),
        selector(dice.SelectorText()) {
    AddUnrulyWorkload(dice, fleet, "web");
    AddUnrulyWorkload(dice, fleet, "batch");
    if (dice.OneIn(4)) return;
    const TargetType type = dice.OneIn(2) ? TargetType::kValue : TargetType::kAverageValue;
    fleet.AddHpa("web", type, std::to_string(1 + dice.Below(100)), selector).metrics[0].name =
        metric;
  }

  std::string Outcome() {
    const absl::StatusOr<Answer> answer = fleet.Ask(selector, metric);
    std::string text = answer.ok() ? "" : "an error";
    for (const Item& item : answer.value_or(Answer()).items) text += fmt::format(" {}", item.value);
    return text;
  }

  Fleet fleet;
  std::string metric;
  std::string selector;
};

TEST(PropertyTest, EveryPercentageIsAWholeNumberFrom0To100) {
  int bound = 0;
  int unbound = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    Dice dice(seed);
    Case one(dice);
    const absl::StatusOr<Answer> answer = one.fleet.Ask(one.selector, one.metric);
    if (!answer.ok()) continue;
    ASSERT_THAT(answer->items, Not(IsEmpty())) << "seed " << seed;
    ASSERT_THAT(
        answer->items,
        Each(testing::Field(&Item::value,
                            AllOf(testing::Ge(0), testing::Le(100),
                                  testing::Truly([](double v) { return v == std::floor(v); })))))
        << "seed " << seed;
    ++(answer->items[0].labels.contains("hpa") ? bound : unbound);
  }
  EXPECT_GT(bound, kSeeds / 10);
  EXPECT_GT(unbound, kSeeds / 10);
}

// Range alone would pass if a sentinel were clamped to 100.
TEST(PropertyTest, ImpossibleRepeatedAndForeignSamplesChangeNothing) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Dice dice(seed);
    Case one(dice);
    const std::string before = one.Outcome();
    one.fleet.AddDeployment("web", {100, 100}, "elsewhere");
    for (std::vector<Series>& all : one.fleet.series["gke"].values) {
      for (const Series& series : std::vector(all)) {
        all.push_back(series);
        all.back().points.push_back({one.fleet.now + absl::Seconds(1), dice.Impossible()});
      }
    }
    ASSERT_EQ(one.Outcome(), before) << "seed " << seed;
  }
}

TEST(PropertyTest, AnyTextIsAnsweredOrRefusedAsASelector) {
  Fleet fleet;
  fleet.AddDeployment("web", {10, 20});
  const std::vector<std::string> pieces = {
      "by", "pod", "web-0", "window", "1m", "=", "!",    ",",
      "(",  ")",   " in ",  ">",      "1",  " ", "\xff", std::string(1, '\0'),
      "{}"};
  for (int seed = 0; seed < 5 * kSeeds; ++seed) {
    Dice dice(seed);
    std::string text;
    for (int i = dice.Below(7); i >= 0; --i) text += dice.Pick(pieces);
    const absl::Status status = fleet.Ask(text).status();
    ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status) || absl::IsNotFound(status))
        << "seed " << seed << ": " << status;
  }
}

}  // namespace
}  // namespace usage_adapter
