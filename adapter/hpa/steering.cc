#include "hpa/steering.h"

#include <algorithm>
#include <cmath>

#include "model/quantity.h"

namespace usage_adapter {
namespace {

// This keeps floating-point error from tipping a comparison of figures that are really equal.
constexpr double kSlack = 1e-9;

double Times(double value, int64_t count) { return value * static_cast<double>(count); }

struct Choice {
  // How far its worst outcome is from the wanted count, and then it from the preferred value.
  std::pair<int64_t, double> misses;
  double value = 0;
};

// The best of the multiples of 1 / `per_unit`.
std::optional<Choice> Choose(const Situation& situation, int64_t wanted, double per_unit) {
  const int64_t replicas = situation.replicas();
  const double target = situation.goal.target;
  const double preferred = wanted == replicas ? target : situation.measured;
  std::optional<Choice> best;
  const auto consider = [&](double units) {
    const double value = units / per_unit;
    const auto [least, most] = OutcomesOf(situation, value);
    if (least < std::min(replicas, wanted) || most > std::max(replicas, wanted)) return;
    const Choice choice{{std::max(wanted - least, most - wanted), std::abs(value - preferred)},
                        value};
    if (!best || choice.misses < best->misses) best = choice;
  };

  // Beyond this a value asks for too many.
  const Seen& latest = situation.seen.front();
  int64_t times = situation.goal.MultipliesByReady() ? latest.ready : situation.Items();
  if (situation.goal.source == MetricType::kPods) times -= latest.pending;
  const double enough = Times(target, std::max(replicas, wanted) + 1) /
                        static_cast<double>(std::max<int64_t>(times, 1));
  const double top = per_unit * (situation.metric->unit == Unit::kPercent
                                     ? 100
                                     : std::min(std::max(enough, target), kLargestQuantity / 1000));
  // A large range is tried in strides that are finer than one replica.
  const int64_t tries = std::clamp<int64_t>(4 * std::max(replicas, wanted), 1000, 50'000);
  const double stride = std::ceil(top / static_cast<double>(tries));
  for (int64_t i = 0; i <= tries && Times(stride, i) <= top; ++i) consider(Times(stride, i));
  for (const double near : {preferred, target}) {
    consider(std::min(std::floor(near * per_unit + kSlack), std::floor(top)));
  }
  return best;
}

// Whole numbers read best, so only a count that needs thousandths gets them.
std::optional<Choice> ChooseFinely(const Situation& situation, int64_t wanted) {
  const std::optional<Choice> whole = Choose(situation, wanted, 1);
  if (situation.metric->IsPercentage() || (whole && whole->misses.first == 0)) return whole;
  const std::optional<Choice> fine = Choose(situation, wanted, 1000);
  return fine && (!whole || fine->misses.first < whole->misses.first) ? fine : whole;
}

}  // namespace

Situation Situation::Of(const Metric& metric, const Binding& binding,
                        const Measurement& measurement, const World& world) {
  const Workload& workload = *binding.workload;
  const Instant look_back_start = world.now.instant - measurement.look_back;
  Situation situation{.metric = &metric,
                      .goal = binding.goal,
                      .measured = measurement.value,
                      .carriers = measurement.carriers,
                      .silent = std::ssize(measurement.silent),
                      .may_be_more = measurement.may_be_more,
                      .most_ready = workload.ready.MostSince(look_back_start),
                      .history_lost = std::min(world.cluster->started,
                                               binding.hpa->last_scale_time) > look_back_start};
  for (const PodCounts& counts : workload.counts.At(world.now.instant)) {
    // Pods come and go before the status says so.
    for (const int64_t status : {counts.status_replicas, counts.live}) {
      const Seen seen{binding.replicas(), status, counts.ready, counts.listed, counts.pending};
      if (std::ranges::count(situation.seen, seen) == 0) situation.seen.push_back(seen);
    }
  }
  return situation;
}

int64_t Situation::Items() const {
  if (goal.source == MetricType::kPods) return seen.front().listed;
  return goal.DividesByStatus() ? std::max<int64_t>(1, seen.front().status_replicas) : 1;
}

Estimate EstimateLoad(const Situation& situation) {
  const int64_t replicas = situation.replicas();
  const double target = situation.goal.target;
  const double holding = Times(target, replicas);
  const auto estimate = [&](double load, std::string_view rule, bool fills_in = false) {
    const bool holds = replicas > 0 && situation.goal.Tolerates(load / holding, kSlack);
    const double needed = std::min(std::ceil(load / target - kSlack), 1e9);
    return Estimate{load, holds ? replicas : static_cast<int64_t>(needed), rule, fills_in};
  };
  if (replicas == 0) return estimate(situation.measured, "with no replicas, the measurement");
  const double carried = Times(situation.measured, situation.carriers);
  if (situation.measured > target + kSlack) {
    return estimate(std::max(carried, holding),
                    "above the target: the measurement x its pods, but at least target x replicas");
  }
  if (situation.carriers == 0) return estimate(holding, "target x replicas, since no pod is warm");
  if (situation.may_be_more)
    return estimate(holding,
                    "target x replicas, since a pod that does not answer may be the busiest");
  if (situation.history_lost) {
    return estimate(holding, "target x replicas, since the adapter started soon after a scaling");
  }
  // Pods that overload has made unready are among these, and still hold their part.
  const int64_t counted = situation.carriers + situation.silent;
  const double mean = (carried + Times(target, situation.silent)) / static_cast<double>(counted);
  return estimate(
      std::min(Times(mean, std::max(counted, situation.most_ready)), holding),
      "the mean over Ready pods, one without a sample counting as the target, times the "
      "most pods recently Ready or overloaded, but at most target x replicas",
      /*fills_in=*/true);
}

Outcomes OutcomesOf(const Situation& situation, double value) {
  Outcomes outcomes{std::numeric_limits<int64_t>::max(), 0};
  for (const Seen& seen : situation.seen) {
    for (const double slack : {-kEdge, kEdge}) {
      const int64_t count = Propose(situation.goal, seen, value, situation.Items(), slack);
      outcomes = {std::min(outcomes.least, count), std::max(outcomes.most, count)};
    }
  }
  return outcomes;
}

bool IsSettled(const Situation& situation) {
  const int64_t replicas = situation.replicas();
  return !situation.history_lost && !situation.may_be_more && situation.carriers == replicas &&
         situation.most_ready == replicas &&
         std::ranges::all_of(situation.seen, [&](const Seen& seen) {
           const bool lists_others =
               situation.goal.source == MetricType::kPods && seen.listed != replicas;
           return seen.status_replicas == replicas && seen.ready == replicas && !lists_others;
         });
}

bool CanGrow(Situation situation, int64_t wanted) {
  situation.seen.resize(1);
  if (IsSettled(situation)) return true;
  const std::optional<double> value = Encode(situation, wanted);
  return value && OutcomesOf(situation, *value).most > situation.replicas();
}

std::optional<double> Encode(const Situation& situation, int64_t wanted) {
  if (IsSettled(situation)) return situation.metric->Round(situation.measured);
  std::optional<Choice> best = ChooseFinely(situation, wanted);
  // While overload makes readiness flap, an earlier and lower Ready count would rule out every
  // value that grows the workload. If the HPA did read that count, its window absorbs the low
  // proposal.
  if (const int64_t growth = wanted - situation.replicas();
      growth > 0 && situation.goal.damps_falls && (!best || best->misses.first == growth)) {
    Situation latest = situation;
    std::erase_if(latest.seen,
                  [&](const Seen& seen) { return seen.ready < situation.seen.front().ready; });
    best = ChooseFinely(latest, wanted);
  }
  return best ? std::optional(best->value) : std::nullopt;
}

}  // namespace usage_adapter
