#include "history/history.h"

#include <cmath>

#include "history/database.h"

namespace usage_adapter {
namespace {

absl::Status ImportSeries(SpanStore& store, HistorySeries& given, bool replace,
                          ImportCounts& counts) {
  if (given.timeline.empty()) return absl::OkStatus();
  const Unit unit = given.key.metric->unit;
  ASSIGN_OR_RETURN(const StoredSeries series, store.FindOrAdd(given.key));
  ASSIGN_OR_RETURN(Timeline recent, store.ReadRecent(series.id));
  RETURN_IF_ERROR(store.Settle(series, std::move(recent), 0));
  // The rise that ends a gap may be any time later.
  const Millis first = given.timeline.front().from;
  ASSIGN_OR_RETURN(const Timeline held,
                   store.ReadDays(series.id, first,
                                  unit == Unit::kTotal ? kEndOfTime : given.timeline.back().to));
  std::erase_if(given.timeline, [&](const Span& span) {
    const Span* known = SpanAt(held, span.from);
    if (known == nullptr) {
      ++counts.added;
      return false;
    }
    // A file's first total says nothing of the rise up to it.
    const bool is_baseline = unit == Unit::kTotal && span.from == first && span.value == 0;
    const bool rolled_in = known->length() > span.length() && known->peak >= span.value &&
                           (unit == Unit::kTotal || known->IsRolledUp());
    ++(is_baseline || (rolled_in && !replace) || std::abs(known->value - span.value) < 0.001
           ? counts.already_held
           : counts.differing);
    return is_baseline || (!replace && known->from == span.from);
  });
  const Timeline filled = FillGaps(held, given.timeline, unit);
  return store.ReplaceDays(series.id, held,
                           replace ? Overlay(given.timeline, filled, unit) : filled);
}

}  // namespace

absl::StatusOr<HistoryWriter> HistoryWriter::Open(const std::string& path) {
  ASSIGN_OR_RETURN(Database database, OpenHistoryFile(path, /*writable=*/true));
  return HistoryWriter(std::move(database));
}

absl::StatusOr<std::map<std::string, std::string>> HistoryWriter::Checkpoints() {
  std::map<std::string, std::string> checkpoints;
  RETURN_IF_ERROR(
      database_.Run("SELECT source, state FROM checkpoints", {}, [&](const Database::Row& row) {
        checkpoints.emplace(row.Bytes(0), row.Bytes(1));
        return absl::OkStatus();
      }));
  return checkpoints;
}

absl::Status HistoryWriter::Change(const std::function<absl::Status(SpanStore&)>& change) {
  RETURN_IF_ERROR(damage_);
  absl::Status outcome = prepared_ ? absl::OkStatus() : PrepareToWrite(database_);
  prepared_ = outcome.ok();
  SpanStore store(database_);
  if (prepared_) outcome = database_.InTransaction([&] { return change(store); });
  if (absl::IsDataLoss(outcome)) {
    damage_ = outcome;
    database_.SetCheckpointOnClose(false);
  }
  return outcome;
}

absl::Status HistoryWriter::Append(const PollRecord& poll) {
  return Change([&](SpanStore& store) {
    for (const UsageSample& sample : poll.samples) {
      // Without a checkpoint, a total is left over from an earlier poll.
      if (sample.metric->unit == Unit::kTotal && !poll.checkpoint) continue;
      RETURN_IF_ERROR(AppendSample(store, poll, sample));
    }
    if (!poll.checkpoint) return absl::OkStatus();
    return database_.Run("REPLACE INTO checkpoints VALUES (?, ?)", {poll.source, *poll.checkpoint});
  });
}

absl::Status HistoryWriter::AppendSample(SpanStore& store, const PollRecord& poll,
                                         const UsageSample& sample) {
  ASSIGN_OR_RETURN(const StoredSeries series, store.FindOrAdd({sample.metric, sample.labels}));
  ASSIGN_OR_RETURN(Timeline recent, store.ReadRecent(series.id));
  Millis time = absl::ToUnixMillis(sample.point.time);
  // Without their jitter, the samples of a figure that stands still are one run.
  if (poll.interval >= absl::Seconds(2)) time -= time % 1000;
  const bool is_new = recent.empty() || time > recent.back().from;

  double value = sample.point.value;
  if (sample.metric->unit == Unit::kTotal && (is_new || !poll.continues_totals)) {
    ASSIGN_OR_RETURN(value, TakeRise(series.id, value, poll.continues_totals));
  }
  if (!is_new) return absl::OkStatus();
  if (!recent.empty()) {
    Span& last = recent.back();
    const bool reaches = absl::Milliseconds(time - last.from) <= poll.max_age;
    last = Span::Sample(last.from, reaches ? time : std::min(last.to, time), last.value);
  }
  recent.push_back(Span::Sample(time, time + absl::ToInt64Milliseconds(poll.interval), value));
  if (time - recent.front().from < kHourMs) return store.WriteRecent(series.id, recent);
  return store.Settle(series, std::move(recent), 1);
}

// A total that is new to the history may be of any age, so it is a baseline.
absl::StatusOr<double> HistoryWriter::TakeRise(int64_t id, double total, bool continues) {
  double rise = 0;
  RETURN_IF_ERROR(database_.Run("SELECT last_total FROM series WHERE id = ?", {id},
                                [&](const Database::Row& row) {
                                  if (continues && !row.IsNull(0)) {
                                    rise = std::max(0.0, total - row.Real(0));
                                  }
                                  return absl::OkStatus();
                                }));
  RETURN_IF_ERROR(database_.Run(
      "UPDATE series SET last_total = ?2 WHERE id = ?1 AND last_total IS NOT ?2", {id, total}));
  return rise;
}

absl::StatusOr<ImportCounts> HistoryWriter::Import(std::vector<HistorySeries> all, bool replace,
                                                   const std::function<void(size_t)>& on_series) {
  ImportCounts counts;
  const auto import_all = [&](SpanStore& store) {
    for (size_t i = 0; i < all.size(); ++i) {
      RETURN_IF_ERROR(ImportSeries(store, all[i], replace, counts));
      all[i] = {};
      if (on_series) on_series(i + 1);
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Change(import_all));
  return counts;
}

absl::Status HistoryWriter::Tidy(absl::Time now, absl::Duration retention) {
  const auto day_of = [](absl::Time time) { return absl::ToUnixMillis(time) / kDayMs; };
  return Change([&](SpanStore& store) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<StoredSeries> all, store.AllSeries());
    for (const StoredSeries& series : all) {
      ASSIGN_OR_RETURN(Timeline recent, store.ReadRecent(series.id));
      const bool ended = !recent.empty() && recent.back().to < absl::ToUnixMillis(now) - kDayMs;
      if (ended) RETURN_IF_ERROR(store.Settle(series, std::move(recent), 0));
    }
    RETURN_IF_ERROR(database_.Run("DELETE FROM days WHERE rolled_up IN (0, 1) AND day < ?",
                                  {day_of(now - retention)}));
    for (const StoredSeries& series : all) {
      RETURN_IF_ERROR(RollUpDays(series, day_of(now - kRawFor)));
    }
    return database_.Run(R"(DELETE FROM series WHERE id NOT IN (SELECT series FROM recent)
                              AND NOT EXISTS (SELECT 1 FROM days WHERE series = id))");
  });
}

absl::Status HistoryWriter::RollUpDays(const StoredSeries& series, int64_t before_day) {
  std::map<int64_t, std::string> rolled;
  const auto roll_up = [&](const Database::Row& row) {
    Timeline spans;
    RETURN_IF_ERROR(DecodeSpans(row.Bytes(1), spans));
    rolled[row.Integer(0)] = EncodeSpans(RollUp(spans, series.key.metric->unit));
    return absl::OkStatus();
  };
  // The + keeps SQLite to the primary key.
  RETURN_IF_ERROR(
      database_.Run("SELECT day, samples FROM days WHERE series = ? AND day < ? AND +rolled_up = 0",
                    {series.id, before_day}, roll_up));
  for (const auto& [day, bytes] : rolled) {
    RETURN_IF_ERROR(database_.Run("REPLACE INTO days VALUES (?, ?, 1, ?)",
                                  {series.id, day, Database::Blob{bytes}}));
  }
  return absl::OkStatus();
}

absl::StatusOr<HistoryReader> HistoryReader::Open(const std::string& path) {
  HistoryReader reader;
  reader.name_ = "history " + path;
  ASSIGN_OR_RETURN(Database database,
                   WithContext(reader.name_, OpenHistoryFile(path, /*writable=*/false)));
  reader.database_ = std::make_unique<Database>(std::move(database));
  RETURN_IF_ERROR(WithContext(reader.name_, reader.database_->Run("BEGIN")));
  ASSIGN_OR_RETURN(reader.series_,
                   WithContext(reader.name_, SpanStore(*reader.database_).AllSeries()));
  return reader;
}

absl::StatusOr<Timeline> HistoryReader::Read(const StoredSeries& series, Millis from,
                                             Millis to) const {
  return WithContext(name_, SpanStore(*database_).Read(series, from, to));
}

}  // namespace usage_adapter
