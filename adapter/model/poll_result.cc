#include "model/poll_result.h"

#include <algorithm>

#include "model/catalogue.h"

namespace usage_adapter {

PollResult PollResult::OfGpus(PerMeasure<SeriesReading> readings) {
  PollResult result;
  std::ranges::move(readings.values, result.readings.values.begin());
  return result;
}

PollResult PollResult::Failed(const absl::Status& error) {
  PollResult result;
  result.readings.values.fill(error);
  for (const Metric& metric : AllMetrics()) {
    if (metric.subject != Subject::kGpus) result.queues.emplace(metric.name, error);
  }
  return result;
}

}  // namespace usage_adapter
