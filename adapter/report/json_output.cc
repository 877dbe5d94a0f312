#include <cmath>

#include <nlohmann/json.hpp>

#include "report/document.h"

namespace usage_adapter {

nlohmann::json NumberJson(std::optional<double> number) {
  if (!number) return nullptr;
  if (*number == std::floor(*number) && *number < 1e15) return std::llround(*number);
  return *number;
}

nlohmann::json SeriesJson(const Values& values, const std::vector<Millis>& edges,
                          const Period& period) {
  nlohmann::json series = nlohmann::json::array();
  for (size_t i = 0; i < values.size(); ++i) {
    series.push_back({{"time", period.Exact(edges[i])}, {"value", NumberJson(values[i])}});
  }
  return series;
}

nlohmann::json ReportJson(const Period& period, const std::vector<std::string>& notes) {
  nlohmann::json report = {
      {"timezone", period.ZoneName()}, {"notes", notes}, {"rows", nlohmann::json::array()}};
  if (!period.is_instant) report["from"] = period.Exact(period.from);
  report[period.is_instant ? "at" : "to"] = period.Exact(period.to);
  return report;
}

}  // namespace usage_adapter
