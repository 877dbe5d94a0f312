#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "hpa/hpa.h"
#include "model/quantity.h"

namespace usage_adapter {

namespace {

bool IsUnreachable(double target, double tolerance) { return target * (1 + tolerance) >= 100; }

}  // namespace

TargetFault JudgeTarget(double target, const Metric* metric, double scale_up_tolerance) {
  if (target <= 0) return TargetFault::kNotPositive;
  if (metric == nullptr || !metric->IsPercentage()) return TargetFault::kNone;
  const bool capped = metric->unit == Unit::kPercent;
  if (target != std::floor(target) || (capped && target > 100))
    return TargetFault::kNotWholePercent;
  if (target == 1) return TargetFault::kOnePercent;
  return capped && IsUnreachable(target, scale_up_tolerance) ? TargetFault::kUnreachable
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

int HighestReachableTarget(double scale_up_tolerance) {
  int target = 99;
  while (target > 1 && IsUnreachable(target, scale_up_tolerance)) --target;
  return target;
}

std::string_view FieldOf(TargetType type) {
  return type == TargetType::kValue ? "value" : "averageValue";
}

}  // namespace usage_adapter
