// Keeps a history to its retention.

#include "history/uptime.h"
#include "history/writer.h"

namespace usage_adapter {
namespace {

constexpr int64_t kLargestBatch = 256;

// One row of `days` or of `recent`.
struct HeldSpans {
  int64_t series = 0;
  int64_t day = 0;
  // Null for one that only a later version knows.
  const Metric* metric = nullptr;
  std::string bytes{};
};

// `sql` gives series, day, metric and samples.
absl::StatusOr<std::vector<HeldSpans>> Select(Database& database, const char* sql, int64_t bound,
                                              int64_t most) {
  std::vector<HeldSpans> rows;
  RETURN_IF_ERROR(database.Run(sql, {bound, most}, [&](const Database::Row& row) {
    rows.push_back(
        {row.Integer(0), row.Integer(1), RecordedMetric(row.Bytes(2)), std::string(row.Bytes(3))});
    return absl::OkStatus();
  }));
  return rows;
}

absl::Status ExpireDay(Database& database, const HeldSpans& row, Millis before) {
  Timeline spans;
  RETURN_IF_ERROR(DecodeSpans(row.bytes, spans));
  RETURN_IF_ERROR(
      database.Run("DELETE FROM days WHERE series = ? AND day = ?", {row.series, row.day}));
  // An imported sample may stand for weeks, and reach into the time that is kept.
  if (row.metric != nullptr && !spans.empty() && spans.back().to > before) {
    Clip(spans, before - before % kDayMs, kEndOfTime, row.metric->unit);
    return SpanStore(database).AddToDays(row.series, row.metric->unit, spans);
  }
  return database.Run(
      R"(DELETE FROM series WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM days WHERE series = ?1)
                           AND NOT EXISTS (SELECT 1 FROM recent WHERE series = ?1))",
      {row.series});
}

absl::StatusOr<bool> RollUpDays(Database& database, int64_t before_day, int64_t most) {
  ASSIGN_OR_RETURN(
      std::vector<HeldSpans> rows,
      Select(database,
             R"(SELECT series, day, metric, samples FROM days CROSS JOIN series ON id = series
           WHERE rolled_up = 0 AND day < ? LIMIT ?)",
             before_day, most));
  for (HeldSpans& row : rows) {
    Timeline spans;
    RETURN_IF_ERROR(DecodeSpans(row.bytes, spans));
    if (row.metric != nullptr)
      row.bytes = EncodeSpans(row.metric->keeps_changes ? JoinEqual(spans)
                                                        : RollUp(spans, row.metric->unit));
    RETURN_IF_ERROR(database.Run("REPLACE INTO days VALUES (?, ?, 1, ?)",
                                 {row.series, row.day, Database::Blob{row.bytes}}));
  }
  return std::ssize(rows) == most;
}

// The file shrinks at the next checkpoint.
absl::StatusOr<bool> GiveBackPages(Database& database, int64_t most) {
  ASSIGN_OR_RETURN(const int64_t can_shrink, database.Integer("PRAGMA auto_vacuum"));
  ASSIGN_OR_RETURN(const int64_t unused, database.Integer("PRAGMA freelist_count"));
  if (can_shrink == 0) return false;
  for (int64_t i = 0; i < std::min(unused, most); ++i)
    RETURN_IF_ERROR(database.Run("PRAGMA incremental_vacuum(1)"));
  return unused > most;
}

}  // namespace

// Batches grow while they fit on the disk, and start again from one row when they do not.
absl::StatusOr<bool> HistoryWriter::RunBatch(const Batch& batch) {
  bool more = false;
  const auto run = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(more, batch(batch_size_));
    return absl::OkStatus();
  };
  if (const absl::Status outcome = Change(run); absl::IsUnavailable(outcome)) {
    batch_size_ = 1;
    RETURN_IF_ERROR(Change(run));
  } else {
    RETURN_IF_ERROR(outcome);
  }
  batch_size_ = std::min(2 * batch_size_, kLargestBatch);
  return more;
}

absl::Status HistoryWriter::RunAll(const Batch& batch, const std::stop_token& stop) {
  for (bool more = true; more && !stop.stop_requested();) {
    ASSIGN_OR_RETURN(more, RunBatch(batch));
  }
  return absl::OkStatus();
}

absl::Status HistoryWriter::Expire(Millis before, Tidied& tidied, const std::stop_token& stop) {
  std::vector<HeldSpans> rows;
  const Batch expire = [&](int64_t most) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(
        rows,
        Select(database_,
               R"(SELECT series, day, metric, samples FROM days CROSS JOIN series ON id = series
             WHERE rolled_up IN (0, 1) AND day < ? LIMIT ?)",
               before / kDayMs, most));
    for (const HeldSpans& row : rows) RETURN_IF_ERROR(ExpireDay(database_, row, before));
    return std::ssize(rows) == most;
  };
  for (bool more = true; more && !stop.stop_requested();) {
    ASSIGN_OR_RETURN(more, RunBatch(expire));
    for (const HeldSpans& row : rows) {
      const auto [first, last] = tidied.expired.value_or(std::pair(row.day, row.day));
      tidied.expired = {std::min(first, row.day), std::max(last, row.day)};
    }
    // Moving a page may take more room than there is yet, and deleting goes on without it.
    RunAll(std::bind_front(GiveBackPages, std::ref(database_)), stop).IgnoreError();
  }
  return absl::OkStatus();
}

absl::Status HistoryWriter::SettleEnded(const std::stop_token& stop) {
  const Millis ended_before = absl::ToUnixMillis(clock_->Wall()) - kDayMs;
  int64_t done = 0;
  std::vector<HeldSpans> rows;
  const Batch settle = [&](int64_t most) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(
        rows,
        Select(database_,
               R"(SELECT series, 0, metric, samples FROM recent CROSS JOIN series ON id = series
             WHERE series > ? ORDER BY series LIMIT ?)",
               done, most));
    for (const HeldSpans& row : rows) {
      Timeline recent;
      RETURN_IF_ERROR(DecodeSpans(row.bytes, recent));
      if (row.metric == nullptr || recent.empty() || recent.back().to >= ended_before) continue;
      RETURN_IF_ERROR(
          SpanStore(database_).Settle(row.series, row.metric->unit, std::move(recent), 0));
    }
    return std::ssize(rows) == most;
  };
  for (bool more = true; more && !stop.stop_requested();) {
    ASSIGN_OR_RETURN(more, RunBatch(settle));
    if (more) done = rows.back().series;
  }
  return absl::OkStatus();
}

absl::Status HistoryWriter::Tidy(absl::Duration retention, Tidied& tidied,
                                 const std::stop_token& stop) {
  const absl::Time wall = clock_->Wall();
  Millis expire_before = 0;
  Millis roll_up_before = 0;
  RETURN_IF_ERROR(Change([&]() -> absl::Status {
    ASSIGN_OR_RETURN(expire_before, SurelyOlderThan(database_, retention, wall));
    ASSIGN_OR_RETURN(roll_up_before, SurelyOlderThan(database_, kRawFor, wall));
    return absl::OkStatus();
  }));
  tidied.delay = wall - retention - absl::FromUnixMillis(expire_before);
  // This comes first, since it may free the room that the rest needs.
  absl::Status expired = Expire(expire_before, tidied, stop);
  // The log's index takes 32 KiB, which a journal of the older kind can use instead. The next
  // change goes back to the log.
  if (absl::IsUnavailable(expired) && database_.Run("PRAGMA journal_mode = DELETE").ok()) {
    expired = Expire(expire_before, tidied, stop);
    prepared_ = false;
  }
  RETURN_IF_ERROR(expired);
  RETURN_IF_ERROR(SettleEnded(stop));
  RETURN_IF_ERROR(
      RunAll(std::bind_front(RollUpDays, std::ref(database_), roll_up_before / kDayMs), stop));
  RETURN_IF_ERROR(Expire(expire_before, tidied, stop));
  return Change([&] { return ForgetUptime(database_, std::max(retention, kRawFor)); });
}

}  // namespace usage_adapter
