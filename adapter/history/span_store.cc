#include "history/span_store.h"

#include <map>

#include <nlohmann/json.hpp>

#include "base/json.h"

namespace usage_adapter {
namespace {

std::map<int64_t, std::string> EncodeByDay(std::span<const Span> spans) {
  std::map<int64_t, std::string> days;
  while (!spans.empty()) {
    const int64_t day = spans.front().from / kDayMs;
    const auto end = std::ranges::lower_bound(spans, (day + 1) * kDayMs, {}, &Span::from);
    days[day] = EncodeSpans({spans.begin(), end});
    spans = {end, spans.end()};
  }
  return days;
}

Database::OnRow DecodingInto(Timeline& timeline) {
  return [&timeline](const Database::Row& row) { return DecodeSpans(row.Bytes(0), timeline); };
}

}  // namespace

absl::StatusOr<std::vector<StoredSeries>> SpanStore::AllSeries() {
  std::vector<StoredSeries> all;
  RETURN_IF_ERROR(database_.Run(
      "SELECT id, metric, labels, estimated FROM series", {}, [&](const Database::Row& row) {
        const absl::StatusOr<const Metric*> metric = FindMetric(row.Bytes(1));
        const absl::StatusOr<JsonDocument> labels = JsonDocument::Parse(row.Bytes(2));
        if (!labels.ok()) return absl::DataLossError("the labels of a series are damaged");
        if (!metric.ok()) return absl::OkStatus();
        all.push_back({row.Integer(0), {*metric, {}, row.Integer(3) != 0}});
        for (const auto& [name, value] : labels->root().Members()) {
          all.back().key.labels[name] = value.String();
        }
        return absl::OkStatus();
      }));
  std::ranges::sort(all, {}, &StoredSeries::key);
  return all;
}

absl::StatusOr<StoredSeries> SpanStore::FindOrAdd(SeriesKey key) {
  key.AddDefaultPartition();
  const std::string labels = DumpJson(key.labels);
  const std::initializer_list<Database::Argument> identity = {key.metric->name, labels,
                                                              int64_t{key.estimated}};
  ASSIGN_OR_RETURN(
      int64_t id,
      database_.Integer("SELECT id FROM series WHERE metric = ? AND labels = ? AND estimated = ?",
                        identity));
  if (id == 0) {
    ASSIGN_OR_RETURN(
        id, database_.Integer(
                "INSERT INTO series (metric, labels, estimated) VALUES (?, ?, ?) RETURNING id",
                identity));
  }
  return StoredSeries{id, std::move(key)};
}

absl::StatusOr<Timeline> SpanStore::Read(const StoredSeries& series, Millis from, Millis to) {
  const Unit unit = series.key.metric->unit;
  ASSIGN_OR_RETURN(Timeline timeline, ReadDays(series.id, from, to));
  ASSIGN_OR_RETURN(const Timeline recent, ReadRecent(series.id));
  if (!recent.empty()) timeline = Overlay(recent, timeline, unit);
  Clip(timeline, from, to, unit);
  return timeline;
}

absl::StatusOr<Timeline> SpanStore::ReadRecent(int64_t id) {
  Timeline timeline;
  RETURN_IF_ERROR(
      database_.Run("SELECT samples FROM recent WHERE series = ?", {id}, DecodingInto(timeline)));
  return timeline;
}

absl::Status SpanStore::WriteRecent(int64_t id, const Timeline& spans) {
  if (spans.empty()) return database_.Run("DELETE FROM recent WHERE series = ?", {id});
  return database_.Run("REPLACE INTO recent VALUES (?, ?)",
                       {id, Database::Blob{EncodeSpans(spans)}});
}

absl::Status SpanStore::Settle(const StoredSeries& series, Timeline recent, size_t keep) {
  if (recent.size() <= keep) return WriteRecent(series.id, recent);
  const Timeline kept(recent.end() - static_cast<ptrdiff_t>(keep), recent.end());
  recent.resize(recent.size() - keep);
  ASSIGN_OR_RETURN(const Timeline days, ReadDays(series.id, recent.front().from, recent.back().to));
  RETURN_IF_ERROR(ReplaceDays(series.id, days, Overlay(recent, days, series.key.metric->unit)));
  return WriteRecent(series.id, kept);
}

absl::StatusOr<Timeline> SpanStore::ReadDays(int64_t id, Millis from, Millis to) {
  Timeline timeline;
  // Spares a month of samples being copied as the vector grows. Pages never touched cost nothing.
  timeline.reserve(static_cast<size_t>(std::min(to - from + 2 * kDayMs, 40 * kDayMs) / kMinuteMs));
  // The last day before `from` may end with a long span.
  RETURN_IF_ERROR(database_.Run(
      R"(SELECT samples FROM days WHERE series = ?1 AND day <= ?3
           AND day >= coalesce((SELECT max(day) FROM days WHERE series = ?1 AND day < ?2), ?2) ORDER BY day)",
      {id, from / kDayMs, to / kDayMs}, DecodingInto(timeline)));
  return timeline;
}

absl::Status SpanStore::ReplaceDays(int64_t id, const Timeline& before, const Timeline& after) {
  std::map<int64_t, std::string> old_days = EncodeByDay(before);
  for (const auto& [day, bytes] : EncodeByDay(after)) {
    if (const auto old = old_days.extract(day); old && old.mapped() == bytes) continue;
    RETURN_IF_ERROR(
        database_.Run("REPLACE INTO days VALUES (?, ?, 0, ?)", {id, day, Database::Blob{bytes}}));
  }
  for (const auto& [day, bytes] : old_days) {
    RETURN_IF_ERROR(database_.Run("DELETE FROM days WHERE series = ? AND day = ?", {id, day}));
  }
  return absl::OkStatus();
}

}  // namespace usage_adapter
