#include "app/refill.h"

#include <algorithm>
#include <map>

#include "query/current_usage.h"

namespace usage_adapter {
namespace {

// Where one series' earlier samples go.
struct Place {
  std::vector<Point>* points = nullptr;
  // The source has the time from here on itself.
  absl::Time until{};
  std::vector<Point> recalled{};
};

// By metric and encoded labels.
using Places = std::map<std::pair<std::string_view, std::string>, Place>;

void AddPlaces(const Metric& metric, SeriesReading& reading, Places& places) {
  for (Series& series : reading.series) {
    if (series.points.empty()) continue;
    places.try_emplace(
        {metric.name, EncodeLabels(RecordedIdentity(metric, series))},
        Place{&series.points, std::ranges::min(series.points, {}, &Point::time).time});
  }
}

void AddPlaces(const Metric& metric, QueueReading& reading, Places& places) {
  for (QueueValue& value : reading.values) {
    SeriesKey key{&metric, value.key.ToLabels()};
    key.AddDefaultPartition();
    places.try_emplace({metric.name, EncodeLabels(key.labels)},
                       Place{&value.earlier, reading.time});
  }
}

}  // namespace

void Refill::Amend(PollResult& poll, absl::Time now) {
  Places places;
  for (auto& [name, reading] : poll.readings) {
    const absl::StatusOr<const Metric*> metric = catalogue_->Find(name);
    if (!reading.ok() || !metric.ok() || filled_.contains(name) ||
        ((*metric)->unit == Unit::kTotal && !options_.carries_totals))
      continue;
    const size_t others = places.size();
    std::visit([&](auto& read) { AddPlaces(**metric, read, places); }, *reading);
    if (places.size() > others) filled_.insert(name);
  }
  if (places.empty()) return;

  const auto place_of = [&](const SeriesKey& key) -> std::vector<Point>* {
    if (key.estimated || LabelIn(key.labels, "source") != options_.source) return nullptr;
    const auto place = places.find({key.metric->name, EncodeLabels(RecordedIdentity(key.labels))});
    return place == places.end() ? nullptr : &place->second.recalled;
  };
  const absl::StatusOr<HistoryReader> history = HistoryReader::Open(options_.history);
  const absl::Time from = now - options_.longest_window - options_.interval;
  if (!history.ok() ||
      !history->Recall(absl::ToUnixMillis(from), absl::ToUnixMillis(now), place_of).ok())
    return;
  for (auto& [series, place] : places) {
    // A stored time is cut to its second, so a point that the source still has seems a little
    // older.
    const absl::Time until = place.until - std::min(options_.interval / 2, absl::Seconds(1));
    std::erase_if(place.recalled, [&](const Point& point) { return point.time >= until; });
    place.points->insert(place.points->begin(), place.recalled.begin(), place.recalled.end());
    place.recalled = std::vector<Point>();
  }
}

}  // namespace usage_adapter
