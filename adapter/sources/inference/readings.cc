#include "sources/inference/readings.h"

#include "model/quantity.h"

namespace usage_adapter {

ServerReadings::ServerReadings(absl::Time began) {
  for (size_t i = 0; i < readings_.size(); ++i) {
    // It replaces any points of this poll that were published early.
    readings_.at(i) = {.since = began - absl::Milliseconds(5),
                       .lists_every_series = true,
                       .most = kLargestQuantity,
                       .of_tenants = true};
  }
}

void ServerReadings::Add(const Series& server, const ServerFigures& figures, absl::Time now) {
  for (size_t i = 0; i < readings_.size(); ++i) {
    SeriesReading& reading = readings_.at(i);
    if (!figures.at(i).ok()) {
      reading.pod_failures.push_back({server.namespace_name, server.pod, figures.at(i).status()});
      continue;
    }
    for (const auto& [model, value] : *figures.at(i)) {
      Series& series = reading.series.emplace_back(server);
      if (!model.empty()) series.labels = {{"model_name", model}};
      series.points = {{now, value}};
    }
  }
}

void ServerReadings::Fail(const Series& server, const absl::Status& why) {
  for (SeriesReading& reading : readings_)
    reading.pod_failures.push_back({server.namespace_name, server.pod, why});
}

PollResult ServerReadings::SoFar(const ServerReadings& last) const {
  ServerReadings part = *this;
  for (size_t i = 0; i < readings_.size(); ++i) {
    part.readings_.at(i).lists_every_series = false;
    part.readings_.at(i).pod_failures = last.readings_.at(i).pod_failures;
  }
  return std::move(part).Finish();
}

ServerReadings ServerReadings::FailuresAlone() const {
  ServerReadings failures(absl::InfiniteFuture());
  for (size_t i = 0; i < readings_.size(); ++i)
    failures.readings_.at(i).pod_failures = readings_.at(i).pod_failures;
  return failures;
}

PollResult ServerReadings::Finish(const absl::Status& problem) && {
  PollResult result;
  for (size_t i = 0; i < readings_.size(); ++i) {
    readings_.at(i).partial_failure = problem;
    result.readings.emplace(kInferenceMetrics.at(i), std::move(readings_.at(i)));
  }
  return result;
}

absl::Status CheckPage(const Scrape& scrape) {
  if (scrape.page.ok()) return scrape.page->is_known ? absl::OkStatus() : WhyNoPage(200);
  return scrape.http_status == 0 || scrape.http_status == 200 ? scrape.page.status()
                                                              : WhyNoPage(scrape.http_status);
}

}  // namespace usage_adapter
