#include "history/span_store.h"

#include <map>

#include "base/json.h"
#include "base/mutex.h"
#include "model/recorded.h"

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

// For rows of id, metric, labels and estimated.
Database::OnRow AsSeries(const OnSeries& visit) {
  return [&visit](const Database::Row& row) -> absl::Status {
    ASSIGN_OR_RETURN(ItemLabels labels, DecodeLabels(row.Bytes(2)));
    const Metric* metric = RecordedMetric(row.Bytes(1));
    if (metric == nullptr) return absl::OkStatus();
    return visit({row.Integer(0), {metric, std::move(labels), row.Integer(3) != 0}});
  };
}

}  // namespace

std::string EncodeLabels(const ItemLabels& labels) {
  std::string text = "{";
  for (const auto& [name, value] : labels) {
    if (text.size() > 1) text += ',';
    AppendJsonString(text, name);
    text += ':';
    AppendJsonString(text, value);
  }
  return text += '}';
}

absl::StatusOr<ItemLabels> DecodeLabels(std::string_view text) {
  const absl::StatusOr<JsonDocument> json = JsonDocument::Parse(text);
  if (!json.ok()) return absl::DataLossError("the labels of a series are damaged");
  ItemLabels labels;
  for (const auto& [name, value] : json->root().Members())
    labels.emplace_hint(labels.end(), name, value.String());
  return labels;
}

const Metric* RecordedMetric(std::string_view name) {
  if (const auto served = std::ranges::find(AllMetrics(), name, &Metric::name);
      served != AllMetrics().end())
    return &*served;
  if (const auto* own = std::ranges::find(kHpaRecords, name, &Metric::name);
      own != kHpaRecords.end())
    return *own;
  if (name == kGpusWithoutData.name) return &kGpusWithoutData;
  if (!IsUserMetricName(name)) return nullptr;
  static Mutex mutex;
  static auto& users = *new std::map<std::string, Metric>();
  const MutexLock lock(mutex);
  auto& [kept_name, metric] = *users.try_emplace(std::string(name)).first;
  if (metric.name.empty())
    metric = {.name = kept_name, .unit = Unit::kCount, .scope = Scope::kNamespace};
  return &metric;
}

absl::Status SpanStore::ForEachSeries(const Metric* metric, const OnSeries& visit) {
  if (metric == nullptr)
    return database_.Run(
        "SELECT id, metric, labels, estimated FROM series ORDER BY metric, labels, estimated", {},
        AsSeries(visit));
  return database_.Run(
      "SELECT id, metric, labels, estimated FROM series WHERE metric = ? ORDER BY labels, "
      "estimated",
      {metric->name}, AsSeries(visit));
}

absl::Status SpanStore::ForEachRecentSeries(const OnSeries& visit) {
  return database_.Run(
      "SELECT id, metric, labels, estimated FROM recent CROSS JOIN series ON id = series", {},
      AsSeries(visit));
}

absl::StatusOr<StoredSeries> SpanStore::Series(int64_t id) {
  absl::StatusOr<StoredSeries> found = absl::DataLossError("a series is missing");
  const OnSeries keep = [&](StoredSeries series) {
    found = std::move(series);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(database_.Run("SELECT id, metric, labels, estimated FROM series WHERE id = ?",
                                {id}, AsSeries(keep)));
  return found;
}

absl::StatusOr<int64_t> SpanStore::FindOrAdd(const Metric& metric, std::string_view labels,
                                             bool estimated) {
  const std::initializer_list<Database::Argument> identity = {metric.name, labels,
                                                              int64_t{estimated}};
  ASSIGN_OR_RETURN(
      const int64_t id,
      database_.Integer("SELECT id FROM series WHERE metric = ? AND labels = ? AND estimated = ?",
                        identity));
  if (id != 0) return id;
  RETURN_IF_ERROR(
      database_.Run("INSERT INTO series (metric, labels, estimated) VALUES (?, ?, ?)", identity));
  return database_.Integer("SELECT last_insert_rowid()");
}

absl::StatusOr<Timeline> SpanStore::Read(const StoredSeries& series, Millis from, Millis to) {
  const Unit unit = series.key.metric->unit;
  ASSIGN_OR_RETURN(Timeline timeline, ReadDays(series.id, from, to));
  ASSIGN_OR_RETURN(const Timeline recent, ReadRecent(series.id));
  timeline = Underlay(std::move(timeline), recent, unit);
  Clip(timeline, from, to, unit);
  return timeline;
}

absl::Status SpanStore::ReadParts(const StoredSeries& series, Millis from, Millis to,
                                  const OnSpans& visit) {
  const Unit unit = series.key.metric->unit;
  ASSIGN_OR_RETURN(Timeline recent, ReadRecent(series.id));
  const auto give = [&](Timeline& part) {
    Clip(part, from, to, unit);
    return part.empty() ? absl::OkStatus() : visit(part);
  };
  Timeline part;
  const auto give_day = [&](const Database::Row& row) {
    part.clear();
    RETURN_IF_ERROR(DecodeSpans(row.Bytes(0), part));
    if (!part.empty() && !recent.empty() && recent.front().from < part.back().to) {
      Timeline beneath = recent;
      Clip(beneath, 0, part.back().to, unit);
      Clip(recent, part.back().to, kEndOfTime, unit);
      part = Underlay(std::move(part), beneath, unit);
    }
    return give(part);
  };
  RETURN_IF_ERROR(ForEachDay(series.id, from, to, give_day));
  return give(recent);
}

absl::StatusOr<std::optional<double>> SpanStore::LastTotal(int64_t id) {
  std::optional<double> total;
  RETURN_IF_ERROR(database_.Run("SELECT last_total FROM series WHERE id = ?", {id},
                                [&](const Database::Row& row) {
                                  if (!row.IsNull(0)) total = row.Real(0);
                                  return absl::OkStatus();
                                }));
  return total;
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

absl::Status SpanStore::Settle(int64_t id, Unit unit, Timeline recent, size_t keep) {
  if (recent.size() <= keep) return WriteRecent(id, recent);
  const Timeline kept(recent.end() - static_cast<ptrdiff_t>(keep), recent.end());
  recent.resize(recent.size() - keep);
  RETURN_IF_ERROR(AddToDays(id, unit, recent));
  return WriteRecent(id, kept);
}

absl::Status SpanStore::AddToDays(int64_t id, Unit unit, const Timeline& spans) {
  ASSIGN_OR_RETURN(const Timeline days, ReadDays(id, spans.front().from, spans.back().to));
  return ReplaceDays(id, days, Underlay(days, spans, unit));
}

absl::Status SpanStore::ForEachDay(int64_t id, Millis from, Millis to,
                                   const Database::OnRow& visit) {
  // The last day before `from` may end with a long span.
  return database_.Run(
      R"(SELECT samples FROM days WHERE series = ?1 AND day <= ?3
           AND day >= coalesce((SELECT max(day) FROM days WHERE series = ?1 AND day < ?2), ?2) ORDER BY day)",
      {id, from / kDayMs, to / kDayMs}, visit);
}

absl::StatusOr<Timeline> SpanStore::ReadDays(int64_t id, Millis from, Millis to) {
  Timeline timeline;
  RETURN_IF_ERROR(ForEachDay(id, from, to, [&](const Database::Row& row) {
    // Spares a month of samples being copied as the vector grows.
    if (timeline.size() > 100)
      timeline.reserve(
          static_cast<size_t>(std::min(to - from + 2 * kDayMs, 40 * kDayMs) / kMinuteMs));
    return DecodeSpans(row.Bytes(0), timeline);
  }));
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
