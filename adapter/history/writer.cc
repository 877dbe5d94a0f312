#include "history/writer.h"

#include <cmath>
#include <set>

#include "history/schema.h"
#include "history/uptime.h"

namespace usage_adapter {
namespace {

// No more fits the thousandths in which values are kept.
constexpr double kLargest = 1e15;

size_t HashOf(std::string_view checkpoint) { return std::hash<std::string_view>()(checkpoint); }

// The metrics whose totals go on from those that the history has of this source. Any other total
// may be of any age, so it is a baseline.
absl::StatusOr<std::set<const Metric*>> TotalsUnderWay(Database& database, const PollRecord& poll) {
  SpanStore store(database);
  std::set<const Metric*> metrics;
  for (const PollRecord::Sample& sample : poll.samples) {
    if (sample.metric->unit != Unit::kTotal || metrics.contains(sample.metric)) continue;
    ASSIGN_OR_RETURN(const int64_t id,
                     store.FindOrAdd(*sample.metric, sample.labels, /*estimated=*/false));
    ASSIGN_OR_RETURN(const std::optional<double> before, store.LastTotal(id));
    if (before) metrics.insert(sample.metric);
  }
  return metrics;
}

absl::StatusOr<double> TakeRise(Database& database, int64_t id, const PollRecord::Sample& sample,
                                bool carries_on) {
  const double total = sample.value.value_or(0);
  ASSIGN_OR_RETURN(const std::optional<double> before, SpanStore(database).LastTotal(id));
  if (before != total)
    RETURN_IF_ERROR(database.Run("UPDATE series SET last_total = ?2 WHERE id = ?1", {id, total}));
  // A new queue began at 0, but what a former leaf begins with is booked already, under its queue.
  const bool is_booked = !before && sample.labels.find(kFormerLeaf) != std::string::npos;
  return carries_on && !is_booked ? std::max(0.0, total - before.value_or(0)) : 0;
}

absl::Status AppendSample(Database& database, const PollRecord& poll,
                          const PollRecord::Sample& sample, bool carries_on) {
  SpanStore store(database);
  const Unit unit = sample.metric->unit;
  ASSIGN_OR_RETURN(const int64_t id,
                   store.FindOrAdd(*sample.metric, sample.labels, /*estimated=*/false));
  ASSIGN_OR_RETURN(Timeline recent, store.ReadRecent(id));
  // Without their jitter, the samples of a figure that stands still are one run.
  const Millis time = sample.time - (poll.interval >= absl::Seconds(2) ? sample.time % 1000 : 0);
  const Millis interval = absl::ToInt64Milliseconds(poll.interval);
  // The clock has been set back, whether to a wrong time or from one.
  if (!recent.empty() && time < recent.back().from - interval) {
    RETURN_IF_ERROR(store.Settle(id, unit, std::exchange(recent, {}), 0));
  }
  const bool is_new = recent.empty() || time > recent.back().from;
  if (is_new && !recent.empty()) {
    Span& last = recent.back();
    const bool reaches = absl::Milliseconds(time - last.from) <= poll.max_age;
    last = Span::Sample(last.from, reaches ? time : std::min(last.to, time), last.value);
  }
  if (!sample.value) {
    if (!is_new) recent.pop_back();
    return store.Settle(id, unit, std::move(recent), 0);
  }

  double value = *sample.value;
  if (unit == Unit::kTotal && (is_new || !carries_on)) {
    ASSIGN_OR_RETURN(value, TakeRise(database, id, sample, carries_on));
  }
  if (!is_new) return absl::OkStatus();
  recent.push_back(Span::Sample(time, time + interval, value));
  if (time - recent.front().from < kHourMs) return store.WriteRecent(id, recent);
  return store.Settle(id, unit, std::move(recent), 1);
}

// The days that `given` may change. The rise that ends a gap may be any time later.
absl::StatusOr<Timeline> HeldAround(Database& database, int64_t id, Unit unit,
                                    const Timeline& given) {
  int64_t last_day = given.back().to / kDayMs;
  if (unit == Unit::kTotal) {
    ASSIGN_OR_RETURN(last_day,
                     database.Integer("SELECT min(day) FROM days WHERE series = ? AND day > ?",
                                      {id, last_day}, last_day));
  }
  return SpanStore(database).ReadDays(id, given.front().from, last_day * kDayMs + kDayMs - 1);
}

absl::Status ImportPart(Database& database, HistorySeries given, bool begins, bool replace,
                        ImportCounts& counts) {
  SpanStore store(database);
  const Unit unit = given.key.metric->unit;
  given.key.AddDefaultPartition();
  ASSIGN_OR_RETURN(
      const int64_t id,
      store.FindOrAdd(*given.key.metric, EncodeLabels(given.key.labels), given.key.estimated));
  ASSIGN_OR_RETURN(Timeline recent, store.ReadRecent(id));
  if (!recent.empty()) RETURN_IF_ERROR(store.Settle(id, unit, std::move(recent), 0));
  ASSIGN_OR_RETURN(const Timeline held, HeldAround(database, id, unit, given.timeline));

  const Millis first = given.timeline.front().from;
  counts.series += begins ? 1 : 0;
  counts.first = std::min(counts.first, first);
  counts.last = std::max(counts.last, given.timeline.back().to);
  if (unit == Unit::kTotal && !given.key.estimated) counts.has_measured_totals = true;
  std::erase_if(given.timeline, [&](const Span& span) {
    const Span* known =
        held.empty() || held.back().to <= span.from ? nullptr : SpanAt(held, span.from);
    if (known == nullptr) {
      ++counts.added;
      return false;
    }
    // A file's first total says nothing of the rise up to it.
    const bool is_baseline =
        unit == Unit::kTotal && begins && span.from == first && span.value == 0;
    const bool rolled_in = known->length() > span.length() && known->peak >= span.value &&
                           (unit == Unit::kTotal || known->IsRolledUp());
    ++(is_baseline || (rolled_in && !replace) || std::abs(known->value - span.value) < 0.001
           ? counts.already_held
           : counts.differing);
    return is_baseline;
  });
  const Timeline filled = FillGaps(held, given.timeline, unit);
  if (!replace) return store.ReplaceDays(id, held, filled);
  return store.ReplaceDays(id, held, Overlay(given.timeline, filled, unit));
}

}  // namespace

void PollRecord::Add(SeriesKey key, absl::Time time, std::optional<double> value) {
  if (time < absl::UnixEpoch() || !(value.value_or(0) < kLargest)) return;
  key.AddDefaultPartition();
  samples.push_back({key.metric, EncodeLabels(key.labels), absl::ToUnixMillis(time), value});
  samples.back().labels.shrink_to_fit();
}

size_t PollRecord::Bytes() const {
  size_t bytes =
      sizeof(*this) + samples.capacity() * sizeof(Sample) + (checkpoint ? checkpoint->size() : 0);
  for (const Sample& sample : samples) bytes += sample.labels.capacity();
  return bytes;
}

absl::StatusOr<HistoryWriter> HistoryWriter::Open(const std::string& path, const Clock& clock) {
  ASSIGN_OR_RETURN(Database database, OpenHistoryToWrite(path, clock.Wall()));
  return HistoryWriter(std::move(database), clock);
}

absl::Status HistoryWriter::Restore(
    const std::function<bool(const std::string& source, const std::string& checkpoint)>& restore) {
  return database_.Run("SELECT source, state FROM checkpoints", {}, [&](const Database::Row& row) {
    const std::string source(row.Bytes(0));
    if (restore(source, std::string(row.Bytes(1)))) carried_[source] = HashOf(row.Bytes(1));
    return absl::OkStatus();
  });
}

absl::StatusOr<bool> HistoryWriter::CarriesOn(const std::string& source) {
  const auto carried = carried_.find(source);
  bool same = false;
  if (carried == carried_.end()) return same;
  RETURN_IF_ERROR(database_.Run("SELECT state FROM checkpoints WHERE source = ?", {source},
                                [&](const Database::Row& row) {
                                  same = HashOf(row.Bytes(0)) == carried->second;
                                  return absl::OkStatus();
                                }));
  return same;
}

absl::Status HistoryWriter::Change(const std::function<absl::Status()>& change) {
  RETURN_IF_ERROR(damage_);
  absl::Status outcome = prepared_ ? absl::OkStatus() : PrepareToWrite(database_, clock_->Wall());
  prepared_ = outcome.ok();
  if (prepared_) outcome = database_.InTransaction(change);
  if (absl::IsDataLoss(outcome)) {
    damage_ = outcome;
    database_.SetCheckpointOnClose(false);
  } else if (prepared_ && absl::IsUnavailable(outcome)) {
    // On a full disk this frees the log for the next change, and gives back what was deleted.
    database_.Run("PRAGMA wal_checkpoint(PASSIVE)").IgnoreError();
  }
  return outcome;
}

absl::Status HistoryWriter::Append(const PollRecord& poll) {
  const auto append = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const bool carries_on, CarriesOn(poll.source));
    std::set<const Metric*> under_way;
    if (carries_on && poll.checkpoint) {
      ASSIGN_OR_RETURN(under_way, TotalsUnderWay(database_, poll));
    }
    for (const PollRecord::Sample& sample : poll.samples) {
      // Without a checkpoint, a total is left over from an earlier poll.
      if (sample.metric->unit == Unit::kTotal && !poll.checkpoint) continue;
      RETURN_IF_ERROR(AppendSample(database_, poll, sample, under_way.contains(sample.metric)));
    }
    if (!poll.checkpoint) return absl::OkStatus();
    return database_.Run("REPLACE INTO checkpoints VALUES (?, ?)", {poll.source, *poll.checkpoint});
  };
  RETURN_IF_ERROR(Change(append));
  if (poll.checkpoint) carried_[poll.source] = HashOf(*poll.checkpoint);
  return absl::OkStatus();
}

absl::StatusOr<ImportCounts> HistoryWriter::Import(const ImportedSamples& samples, bool replace) {
  ImportCounts counts;
  const OnImported take = [&](HistorySeries part, bool begins) {
    return part.timeline.empty() ? absl::OkStatus()
                                 : ImportPart(database_, std::move(part), begins, replace, counts);
  };
  RETURN_IF_ERROR(Change([&] { return samples(take); }));
  return counts;
}

absl::Status HistoryWriter::CountUptime() {
  const Moment now = clock_->Read();
  RETURN_IF_ERROR(
      Change([&] { return AddUptime(database_, now.instant - counted_until_, now.wall); }));
  counted_until_ = now.instant;
  return absl::OkStatus();
}

}  // namespace usage_adapter
