#include "hpa/hpa.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "hpa/bound.h"
#include "model/quantity.h"
#include "query/query.h"

namespace usage_adapter {
namespace {

absl::StatusOr<Answer> BoundAnswer(Sampler& sampler, const Binding& binding, int64_t max_replicas) {
  const Hpa& hpa = *binding.hpa;
  Answer answer{.hpa = hpa.name};
  ASSIGN_OR_RETURN(answer.items, BoundItems(sampler, binding, max_replicas));
  answer.warnings.push_back(fmt::format(
      "this answer is shaped for HPA {}; the selector by=pod shows each pod's own measurement",
      hpa.name));
  if (JudgeTarget(binding.target, sampler.plan().metric, hpa.scale_up.tolerance) ==
      TargetFault::kUnreachable) {
    answer.warnings.push_back(fmt::format(
        "HPA {} can never scale up, because 100 is within its tolerance of {}; lower the target",
        hpa.name, binding.target));
  }
  return answer;
}

}  // namespace

absl::StatusOr<Answer> AnswerPlan(const Plan& plan, World world, const AnswerOptions& options,
                                  Trace* trace, const ScalerTrigger* trigger) {
  const auto answer_series = [&](Sampler& sampler) -> absl::StatusOr<Answer> {
    if (!IsBindable(plan, options)) return PlainAnswer(sampler);
    ASSIGN_OR_RETURN(const std::optional<Binding> binding,
                     FindBinding(sampler.plan(), trigger, sampler.world().cluster.get()));
    return binding ? BoundAnswer(sampler, *binding, options.max_replicas) : PlainAnswer(sampler);
  };
  absl::StatusOr<Answer> answer =
      RunQuery(plan, std::move(world), options.catalogue, trace, answer_series);
  // There may be several, and the steps tell of each.
  if (trace != nullptr && plan.IsForEachNamespace()) trace->hpa.reset();
  return answer;
}

TargetFault JudgeTarget(double target, const Metric* metric, double scale_up_tolerance) {
  if (target <= 0) return TargetFault::kNotPositive;
  if (metric == nullptr || !metric->IsPercentage()) return TargetFault::kNone;
  const bool capped = metric->unit == Unit::kPercent;
  if (target != std::floor(target) || (capped && target > 100))
    return TargetFault::kNotWholePercent;
  if (target == 1) return TargetFault::kOnePercent;
  return capped && target * (1 + scale_up_tolerance) >= 100 ? TargetFault::kUnreachable
                                                            : TargetFault::kNone;
}

std::string LikelyTarget(std::string_view text, const Metric* metric) {
  const bool has_sign = text.ends_with('%');
  const double number =
      ParseQuantity(Trim(text.substr(0, text.size() - (has_sign ? 1 : 0)))).value_or(0);
  if (number <= 0) return "50";
  if (metric == nullptr || !metric->IsPercentage()) return FormatQuantity(number);
  const bool is_fraction = !has_sign && number < (metric->unit == Unit::kPercent ? 1 : 10);
  const double percent = RoundHalfUp(is_fraction ? number * 100 : number);
  return FormatQuantity(metric->unit == Unit::kPercent && percent > 100 ? 80
                                                                        : std::max(percent, 1.0));
}

}  // namespace usage_adapter
