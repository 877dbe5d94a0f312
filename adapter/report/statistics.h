#pragma once

#include <optional>
#include <span>
#include <vector>

#include "report/document.h"

// What reports work out from a timeline that lies within their period. Means are weighted by
// time, values are rounded as their metric is, and time with no data counts for nothing.
namespace usage_adapter {

struct WeightedMean {
  void Add(double value, Millis length) {
    sum += value * static_cast<double>(length);
    time += length;
  }
  double Exact() const { return sum / static_cast<double>(time); }

  double sum = 0;
  Millis time = 0;
};

// Adds to the mean of each of the parts between `edges`.
void AddToMeans(const Timeline& timeline, std::span<const Millis> edges,
                std::vector<WeightedMean>& means);
Values RoundAll(const std::vector<WeightedMean>& means, const Metric& metric);

// For each of the parts between `edges`.
Values MeansOver(const Timeline& timeline, std::span<const Millis> edges, const Metric& metric);
Values PeaksOver(const Timeline& timeline, std::span<const Millis> edges, const Metric& metric);

// Of a total.
Values RisesOver(const Timeline& timeline, std::span<const Millis> edges);
// Unknown if all of them are.
std::optional<double> SumOf(const Values& values);

Millis LengthOf(const Timeline& timeline);
// Whole percent of the period that has data.
double CoverageOf(Millis covered, const Period& period);
// To thousandths.
double InHours(double milliseconds);

// The hours of a period, and where each falls in the week.
struct WeekGrid {
  explicit WeekGrid(const Period& period);

  // Adds to the means of the week's 168 hours.
  void AddToMeans(const Timeline& timeline, std::vector<WeightedMean>& means) const;

  std::vector<Millis> edges;
  // 0 is Monday at midnight.
  std::vector<size_t> hour_of_week;
};

// Means by hour of the day or by day of the week, and which of them is highest and lowest, unless
// all are equal.
struct Rhythm {
  Values means{};
  std::optional<size_t> busiest{};
  std::optional<size_t> quietest{};
};

struct Summary {
  // An unbroken stretch above 100.
  struct Excess {
    Millis from;
    Millis to;
    double peak;
  };

  std::optional<double> mean{};
  std::optional<double> peak{};
  // When it first reached the peak.
  Millis peak_at = 0;
  // How much time has data.
  Millis covered = 0;
  Rhythm by_hour{};
  // From Monday.
  Rhythm by_weekday{};
  Values by_hour_of_week{};
  // Only for a metric that shows borrowing.
  std::vector<Excess> over_100{};
  double hours_over_100 = 0;
};

Summary Summarise(const Timeline& timeline, const WeekGrid& week, const Metric& metric);

}  // namespace usage_adapter
