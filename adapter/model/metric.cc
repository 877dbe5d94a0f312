#include "model/metric.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/ascii.h>

#include "model/quantity.h"

namespace usage_adapter {

double Reducer::Apply(std::vector<double> values) const {
  INVARIANT(!values.empty());
  const auto count = std::ssize(values);
  if (percentile < 0) {
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    return *this == kSum ? sum : sum / static_cast<double>(count);
  }
  const auto rank = std::max<ptrdiff_t>(1, (percentile * count + 99) / 100);
  const auto chosen = values.begin() + rank - 1;
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

std::string Metric::Kind() const {
  std::string kind;
  if (on_demand || name.find('.') != std::string_view::npos) return kind;
  bool starts_word = true;
  for (const char c : name) {
    if (c != '_') kind += starts_word ? absl::ascii_toupper(static_cast<unsigned char>(c)) : c;
    starts_word = c == '_';
  }
  return kind;
}

double Metric::Round(double value) const {
  if (unit == Unit::kPercent) return RoundPercent(value);
  return unit == Unit::kPercentOfShare ? RoundHalfUp(value) : FloorToThousandths(value);
}

}  // namespace usage_adapter
