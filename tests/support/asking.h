#pragma once

#include <algorithm>
#include <variant>

#include "hpa/hpa.h"
#include "sources/common/dcgm_rows.h"

namespace usage_adapter {

// Plans and answers, as the router does.
inline absl::StatusOr<Answer> AnswerRequest(const MetricRequest& request, World world,
                                            const AnswerOptions& options, Trace* trace = nullptr) {
  ASSIGN_OR_RETURN(const Plan plan, Plan::Make(request, options));
  return AnswerPlan(plan, std::move(world), options, trace);
}

// A source that has not polled yet, and serves every built-in metric of `scopes` but the model
// servers'.
inline SourceSnapshot Unpolled(const std::string& name, absl::Duration interval,
                               absl::Duration max_age,
                               std::initializer_list<Scope> scopes = {Scope::kPod, Scope::kNode}) {
  SourceSnapshot source{name, interval, max_age};
  for (const Metric& metric : AllMetrics()) {
    if (metric.feed == metric.name && !metric.asks_pods &&
        std::ranges::count(scopes, metric.scope) > 0) {
      source.feeds.push_back({std::string(metric.name)});
    }
  }
  return source;
}

inline absl::StatusOr<SeriesReading> ReadingOf(const absl::StatusOr<PollResult>& poll,
                                               Measure measure = Measure::kDutyCycle) {
  RETURN_IF_ERROR(poll.status());
  ASSIGN_OR_RETURN(const PollResult::Reading reading, poll->readings.at(MetricOf(measure)));
  return std::get<SeriesReading>(reading);
}

}  // namespace usage_adapter
