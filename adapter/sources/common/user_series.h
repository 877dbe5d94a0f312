#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/metric.h"
#include "sources/common/query_names.h"

namespace usage_adapter {

// Collects the results of a user's query as its metric's series: placed in their namespaces and
// pods, and in the unit that is served. Each namespace exports what it likes, so whatever is wrong
// with its series fails only its own answers. No I/O.
class UserSeries {
 public:
  // `metric` must outlive it.
  UserSeries(const UserMetric& metric, int64_t max_series)
      : metric_(metric), max_series_(max_series), of_dcgm_(ReadsOnlyDcgm(metric.query)) {}

  // Empty for a series that is served in all.
  std::string_view NamespaceOf(const SeriesLabels& labels) const;

  // `labels` are sorted. More points of a series that it has are added to it.
  void Add(SeriesLabels labels, std::span<const Point> points);
  // Null unless it has that series.
  std::vector<Point>* Find(const SeriesLabels& labels);
  // Drops that namespace's series, those to come too.
  void Fail(std::string_view namespace_name, const absl::Status& why);
  bool empty() const { return count_ == 0; }

  // An error if those that are served in all namespaces failed.
  absl::StatusOr<SeriesReading> Finish() &&;

 private:
  using Group = std::map<SeriesLabels, std::vector<Point>>;

  void Place(const std::string& namespace_name, Group group, SeriesReading& reading) const;

  const UserMetric& metric_;
  const int64_t max_series_;
  const bool of_dcgm_;
  int64_t count_ = 0;
  // These two are by namespace.
  std::map<std::string, Group, std::less<>> groups_;
  std::map<std::string, absl::Status, std::less<>> failures_;
};

}  // namespace usage_adapter
