#include "report/statistics.h"

#include <cmath>

#include "model/quantity.h"

namespace usage_adapter {
namespace {

void Merge(const WeightedMean& part, WeightedMean& whole) {
  whole.sum += part.sum;
  whole.time += part.time;
}

std::optional<double> Rounded(const WeightedMean& mean, const Metric& metric) {
  return mean.time == 0 ? std::nullopt : std::optional(metric.Round(mean.Exact()));
}

bool HasOnlyOne(const Rhythm& rhythm) {
  return std::ranges::count_if(rhythm.means, [](const auto& mean) { return mean.has_value(); }) ==
         1;
}

Rhythm RhythmOf(const std::vector<WeightedMean>& means, const Metric& metric) {
  // Of equal means the earliest is named, whatever floating point makes of them.
  constexpr double kTie = 1e-7;
  Rhythm rhythm{RoundAll(means, metric)};
  for (size_t i = 0; i < means.size(); ++i) {
    if (means[i].time == 0) continue;
    if (!rhythm.busiest || means[i].Exact() > means[*rhythm.busiest].Exact() + kTie) {
      rhythm.busiest = i;
    }
    if (!rhythm.quietest || means[i].Exact() < means[*rhythm.quietest].Exact() - kTie) {
      rhythm.quietest = i;
    }
  }
  if (rhythm.busiest == rhythm.quietest && !HasOnlyOne(rhythm))
    rhythm.busiest = rhythm.quietest = std::nullopt;
  return rhythm;
}

void FindExcesses(const Timeline& timeline, Summary& summary) {
  Millis total = 0;
  std::vector<Summary::Excess>& found = summary.over_100;
  for (const Span& span : timeline) {
    if (span.over_100 == 0) continue;
    total += span.over_100;
    if (found.empty() || found.back().to != span.from) found.push_back({span.from, span.to, 0});
    found.back().to = span.to;
    found.back().peak = std::max(found.back().peak, RoundHalfUp(span.peak));
  }
  summary.hours_over_100 = InHours(static_cast<double>(total));
}

}  // namespace

void AddToMeans(const Timeline& timeline, std::span<const Millis> edges,
                std::vector<WeightedMean>& means) {
  means.resize(edges.size() - 1);
  ForEachPiece(timeline, edges, [&](size_t i, const Span& span, Millis length) {
    means[i].Add(span.value, length);
  });
}

Values RoundAll(const std::vector<WeightedMean>& means, const Metric& metric) {
  Values values(means.size());
  std::ranges::transform(means, values.begin(),
                         [&](const WeightedMean& mean) { return Rounded(mean, metric); });
  return values;
}

Values MeansOver(const Timeline& timeline, std::span<const Millis> edges, const Metric& metric) {
  std::vector<WeightedMean> means;
  AddToMeans(timeline, edges, means);
  return RoundAll(means, metric);
}

Values PeaksOver(const Timeline& timeline, std::span<const Millis> edges, const Metric& metric) {
  Values peaks(edges.size() - 1);
  ForEachPiece(timeline, edges, [&](size_t i, const Span& span, Millis /*length*/) {
    if (span.peak >= peaks[i].value_or(0)) peaks[i] = span.peak;
  });
  for (std::optional<double>& peak : peaks) {
    if (peak) peak = metric.Round(*peak);
  }
  return peaks;
}

Values RisesOver(const Timeline& timeline, std::span<const Millis> edges) {
  Values rises(edges.size() - 1);
  ForEachPiece(timeline, edges, [&](size_t i, const Span& span, Millis /*length*/) {
    rises[i] = rises[i].value_or(0) + (span.from >= edges[i] ? span.value : 0);
  });
  return rises;
}

std::optional<double> SumOf(const Values& values) {
  std::optional<double> sum;
  for (const std::optional<double>& value : values) {
    if (value) sum = sum.value_or(0) + *value;
  }
  return sum;
}

Millis LengthOf(const Timeline& timeline) {
  Millis length = 0;
  for (const Span& span : timeline) length += span.length();
  return length;
}

double CoverageOf(Millis covered, const Period& period) {
  return RoundPercent(100 * static_cast<double>(covered) /
                      static_cast<double>(period.to - period.from));
}

double InHours(double milliseconds) { return std::round(milliseconds / kHourMs * 1000) / 1000; }

WeekGrid::WeekGrid(const Period& period) : edges(period.Hours()) {
  for (const Millis start : std::span(edges).first(edges.size() - 1)) {
    const absl::CivilSecond local = period.Local(start);
    hour_of_week.push_back(static_cast<size_t>(absl::GetWeekday(local)) * 24 +
                           static_cast<size_t>(local.hour()));
  }
}

void WeekGrid::AddToMeans(const Timeline& timeline, std::vector<WeightedMean>& means) const {
  means.resize(size_t{7} * 24);
  ForEachPiece(timeline, edges, [&](size_t i, const Span& span, Millis length) {
    means[hour_of_week[i]].Add(span.value, length);
  });
}

Summary Summarise(const Timeline& timeline, const WeekGrid& week, const Metric& metric) {
  std::vector<WeightedMean> of_week;
  week.AddToMeans(timeline, of_week);
  WeightedMean whole;
  std::vector<WeightedMean> hours(24);
  std::vector<WeightedMean> weekdays(7);
  for (size_t i = 0; i < of_week.size(); ++i) {
    for (WeightedMean* mean : {&whole, &hours[i % 24], &weekdays[i / 24]}) Merge(of_week[i], *mean);
  }
  Summary summary{.mean = Rounded(whole, metric),
                  .covered = whole.time,
                  .by_hour = RhythmOf(hours, metric),
                  .by_weekday = RhythmOf(weekdays, metric),
                  .by_hour_of_week = RoundAll(of_week, metric)};
  // The only day of a figure that stands still is no busier than it is quiet.
  if (!summary.by_hour.busiest && HasOnlyOne(summary.by_weekday))
    summary.by_weekday.busiest = summary.by_weekday.quietest = std::nullopt;
  // Daily samples say nothing of hours. The period may have cut the first and the last.
  const auto is_long = [](const Span& span) { return span.length() >= 12 * kHourMs; };
  if (timeline.size() > 2 && std::all_of(timeline.begin() + 1, timeline.end() - 1, is_long)) {
    summary.by_hour.busiest = summary.by_hour.quietest = std::nullopt;
  }
  if (const auto highest = std::ranges::max_element(timeline, {}, &Span::peak);
      highest != timeline.end()) {
    summary.peak = metric.Round(highest->peak);
    summary.peak_at = highest->from;
  }
  if (metric.unit == Unit::kPercentOfShare) FindExcesses(timeline, summary);
  return summary;
}

}  // namespace usage_adapter
