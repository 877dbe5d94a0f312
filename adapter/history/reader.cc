#include "history/reader.h"

#include <ranges>

#include "history/schema.h"

namespace usage_adapter {

absl::StatusOr<HistoryReader> HistoryReader::Open(const std::string& path) {
  HistoryReader reader;
  reader.name_ = "history " + path;
  ASSIGN_OR_RETURN(Database database, WithContext(reader.name_, OpenHistoryToRead(path)));
  reader.database_ = std::make_unique<Database>(std::move(database));
  return reader;
}

absl::Status HistoryReader::ForEachSeries(const Metric* metric, const OnSeries& visit) const {
  absl::Status visited;
  const absl::Status read = SpanStore(*database_).ForEachSeries(metric, [&](StoredSeries series) {
    return visited = visit(std::move(series));
  });
  return visited.ok() ? WithContext(name_, read) : visited;
}

absl::StatusOr<StoredSeries> HistoryReader::Series(int64_t id) const {
  return WithContext(name_, SpanStore(*database_).Series(id));
}

absl::StatusOr<Timeline> HistoryReader::Read(const StoredSeries& series, Millis from,
                                             Millis to) const {
  return WithContext(name_, SpanStore(*database_).Read(series, from, to));
}

absl::Status HistoryReader::ReadParts(const StoredSeries& series, Millis from, Millis to,
                                      const OnSpans& visit) const {
  absl::Status visited;
  const absl::Status read =
      SpanStore(*database_).ReadParts(series, from, to, [&](const Timeline& part) {
        return visited = visit(part);
      });
  return visited.ok() ? WithContext(name_, read) : visited;
}

absl::StatusOr<std::optional<double>> HistoryReader::LastTotal(const StoredSeries& series) const {
  return WithContext(name_, SpanStore(*database_).LastTotal(series.id));
}

absl::Status HistoryReader::Recall(
    Millis from, Millis now,
    const std::function<std::vector<Point>*(const SeriesKey&)>& place) const {
  SpanStore store(*database_);
  const auto recall = [&](const StoredSeries& series) -> absl::Status {
    std::vector<Point>* points = place(series.key);
    if (points == nullptr) return absl::OkStatus();
    ASSIGN_OR_RETURN(Timeline spans, store.ReadRecent(series.id));
    // If the clock has been set back, what it takes for the last minutes is much older.
    if (spans.empty() || spans.back().from > now || spans.back().from < from)
      return absl::OkStatus();
    if (spans.front().from > from) {
      ASSIGN_OR_RETURN(spans, store.Read(series, from, now + 1));
    }
    ASSIGN_OR_RETURN(std::optional<double> total, store.LastTotal(series.id));
    std::vector<Point> recalled;
    for (const Span& span : spans | std::views::reverse) {
      if (span.from <= from || total.value_or(0) < 0) break;
      recalled.push_back({absl::FromUnixMillis(span.from), total.value_or(span.value)});
      if (total) *total -= span.value;
    }
    points->insert(points->begin(), recalled.rbegin(), recalled.rend());
    return absl::OkStatus();
  };
  return WithContext(name_, store.ForEachRecentSeries(recall));
}

}  // namespace usage_adapter
