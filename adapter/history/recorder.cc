#include "history/recorder.h"

#include "base/text.h"
#include "model/selector.h"

namespace usage_adapter {
namespace {

std::string DayName(int64_t day) { return absl::FormatCivilTime(absl::CivilDay() + day); }

}  // namespace

HistoryOptions HistoryOptions::Read(ConfigSection section) {
  HistoryOptions options;
  section.Read("path", options.path);
  if (options.path.empty()) section.Refuse("path", "name a file, such as history.db");
  options.path = section.PathTo(options.path);
  section.Read("retention", options.retention, absl::Hours(24));
  section.Read("labels", options.labels);
  for (const std::string& key : options.labels) {
    if (!IsLabelKey(key))
      section.Refuse("labels",
                     fmt::format("\"{}\" is not the key of a pod label", Excerpt(key, 100)));
  }
  return options;
}

Recorder::Recorder(const Clock& clock, HistoryOptions options)
    : clock_(clock),
      options_(std::move(options)),
      log_("writing history " + options_.path),
      tidy_log_("tidying history " + options_.path) {}

void Recorder::Restore(const std::function<absl::Status(const std::string& source,
                                                        const std::string& checkpoint)>& restore) {
  // The first write says what is wrong with the file.
  const absl::StatusOr<HistoryWriter*> writer = Writer();
  if (!writer.ok()) return;
  const auto takes = [&](const std::string& source, const std::string& checkpoint) {
    const absl::Status restored = restore(source, checkpoint);
    if (!restored.ok() && !absl::IsNotFound(restored))
      LogWarning("the totals of source {} start afresh: {}", source, MessageOf(restored));
    return restored.ok();
  };
  (*writer)->Restore(takes).IgnoreError();
}

void Recorder::Submit(PollRecord poll) {
  poll.samples.shrink_to_fit();
  const size_t bytes = poll.Bytes();
  const size_t before = waiting_bytes_.fetch_add(bytes);
  const bool taken =
      (before == 0 || before + bytes <= kMostWaitingBytes) &&
      worker_.TrySubmit([this, bytes, poll = std::move(poll)](const std::stop_token& stop) {
        Record(poll, stop);
        waiting_bytes_ -= bytes;
      });
  if (!taken) {
    waiting_bytes_ -= bytes;
    ++errors_;
  }
  // A small poll may fit where a large one does not, so only an empty queue ends the spell.
  if (before == 0) behind_ = false;
  if (!taken && !behind_.exchange(true))
    LogWarning("history {} is being written too slowly, so polls are left out", options_.path);
}

void Recorder::Record(const PollRecord& poll, const std::stop_token& stop) {
  absl::Status outcome = Write(poll, stop);
  // An import holds the file for a while.
  while (absl::IsAborted(outcome) && SleepFor(absl::Seconds(1), stop)) outcome = Write(poll, stop);
  if (absl::IsDataLoss(outcome) || absl::IsFailedPrecondition(outcome)) {
    refusal_ = outcome;
    outcome = Unavailable(
        "{}. It is left as it is, and nothing is recorded until it is replaced and the adapter "
        "restarts",
        MessageOf(outcome));
  }
  if (!outcome.ok()) ++errors_;
  log_.Record(outcome);
}

absl::StatusOr<HistoryWriter*> Recorder::Writer() {
  RETURN_IF_ERROR(refusal_);
  if (writer_) return &*writer_;
  ASSIGN_OR_RETURN(HistoryWriter opened, HistoryWriter::Open(options_.path, clock_));
  return &writer_.emplace(std::move(opened));
}

absl::Status Recorder::Write(const PollRecord& poll, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(HistoryWriter * writer, Writer());
  // This comes first, since it may free the room that the poll needs.
  if (const Instant now = clock_.Now(); now >= next_count_) {
    const absl::Status outcome = KeepHouse(*writer, stop);
    if (!outcome.ok() && !absl::IsUnavailable(outcome)) return outcome;
    if (!outcome.ok()) ++errors_;
    tidy_log_.Record(outcome);
    next_count_ = now + absl::Minutes(1);
  }
  return writer->Append(poll);
}

absl::Status Recorder::KeepHouse(HistoryWriter& writer, const std::stop_token& stop) {
  absl::Status counted = writer.CountUptime();
  if (clock_.Now() < next_tidy_ || absl::IsAborted(counted)) return counted;
  Tidied tidied;
  absl::Status outcome = writer.Tidy(options_.retention, tidied, stop);
  if (outcome.ok()) next_tidy_ = clock_.Now() + absl::Hours(1);
  if (tidied.expired) {
    const auto [first, last] = *tidied.expired;
    LogInfo(
        "history {}: deleted {} day{} of samples, {} to {}, which the retention of {} no longer "
        "keeps",
        options_.path, last - first + 1, first == last ? "" : "s", DayName(first), DayName(last),
        DescribeDuration(options_.retention));
  }
  if (const bool is_late = tidied.delay > absl::Hours(48);
      std::exchange(told_of_delay_, is_late) != is_late && is_late) {
    LogInfo(
        "history {}: samples expire {} later than the clock says, since the adapter did not see "
        "that time pass",
        options_.path, DescribeDuration(tidied.delay));
  }
  return outcome;
}

}  // namespace usage_adapter
