#include "hpa/load.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

// Keeps floating-point error from tipping a comparison of figures that are really equal.
constexpr double kSlack = 1e-9;

double Real(int64_t count) { return static_cast<double>(count); }

double Rounded(const LoadFacts& facts, double value) {
  return facts.percentage ? RoundPercent(value) : FloorToThousandths(value);
}

}  // namespace

Load EstimateLoad(const LoadFacts& facts) {
  const auto load = [&](double total, std::string_view rule, bool fills_in = false) {
    return Load{total, std::abs(total - facts.sample_sum) > kSlack, rule, fills_in};
  };
  INVARIANT(facts.sampled_pods > 0 && facts.ready_pods >= facts.sampled_pods);
  const double holding = facts.target * Real(facts.spec_replicas);
  if (facts.sample_sum / Real(facts.sampled_pods) > facts.target + kSlack) {
    return load(std::max(facts.sample_sum, holding),
                "above the target: the samples' sum, but at least target x replicas");
  }
  if (facts.history_lost) {
    return load(holding, "target x replicas, since the adapter started soon after a scaling");
  }
  const double filled =
      facts.sample_sum + facts.target * Real(facts.ready_pods - facts.sampled_pods);
  return load(std::min(filled * Real(facts.most_ready_pods) / Real(facts.ready_pods), holding),
              "the mean over Ready pods, one without a sample counting as the target, times the "
              "most pods recently Ready, but at most target x replicas",
              /*fills_in=*/true);
}

double AverageValueItem(const LoadFacts& facts, double load) {
  return Rounded(facts, load / Real(facts.spec_replicas));
}

bool WouldAdopt(const LoadFacts& facts, double item, int64_t status_replicas) {
  if (status_replicas == facts.spec_replicas || status_replicas == 0) return false;
  const double ratio = item * Real(facts.spec_replicas) / (facts.target * Real(status_replicas));
  return ratio >= 1 - facts.scale_down_tolerance - kSlack &&
         ratio <= 1 + facts.scale_up_tolerance + kSlack;
}

double ValueItem(const LoadFacts& facts, double load) {
  const double per_pod = load / Real(facts.hpa_ready_pods);
  if (facts.hpa_ready_pods != facts.spec_replicas) {
    const bool right_size = std::ceil(load / facts.target - kSlack) == Real(facts.spec_replicas);
    if (right_size || (facts.percentage && per_pod > 100 + kSlack)) return facts.target;
  }
  return Rounded(facts, per_pod);
}

}  // namespace usage_adapter
