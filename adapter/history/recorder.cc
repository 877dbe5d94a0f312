#include "history/recorder.h"

namespace usage_adapter {

Recorder::Recorder(const Clock& clock, HistoryOptions options)
    : clock_(clock), options_(std::move(options)), log_("writing history " + options_.path) {}

void Recorder::Restore(const std::function<absl::Status(const std::string& source,
                                                        const std::string& checkpoint)>& restore) {
  // The first write says what is wrong with the file.
  const absl::StatusOr<HistoryWriter*> writer = Writer();
  if (!writer.ok()) return;
  for (const auto& [source, checkpoint] :
       (*writer)->Checkpoints().value_or(std::map<std::string, std::string>())) {
    if (const absl::Status restored = restore(source, checkpoint); restored.ok()) {
      continuing_.insert(source);
    } else if (!absl::IsNotFound(restored)) {
      LogWarning("the totals of source {} start afresh: {}", source, MessageOf(restored));
    }
  }
}

void Recorder::Submit(PollRecord poll) {
  const bool taken =
      worker_.TrySubmit([this, poll = std::move(poll)](const std::stop_token& stop) mutable {
        absl::Status outcome = Write(poll);
        // An import holds the file for a while.
        while (absl::IsAborted(outcome) && SleepFor(absl::Seconds(1), stop)) outcome = Write(poll);
        if (absl::IsDataLoss(outcome) || absl::IsFailedPrecondition(outcome)) {
          refusal_ = outcome;
          outcome = Unavailable(
              "{}. It is left as it is, and nothing is recorded until it is replaced and the "
              "adapter restarts",
              MessageOf(outcome));
        }
        if (!outcome.ok()) ++errors_;
        log_.Record(outcome);
      });
  if (!taken) ++errors_;
  if (const bool was_behind = behind_.exchange(!taken); !taken && !was_behind) {
    LogWarning("history {} is being written too slowly, so polls are left out", options_.path);
  }
}

absl::StatusOr<HistoryWriter*> Recorder::Writer() {
  RETURN_IF_ERROR(refusal_);
  if (writer_) return &*writer_;
  ASSIGN_OR_RETURN(HistoryWriter opened, HistoryWriter::Open(options_.path));
  return &writer_.emplace(std::move(opened));
}

absl::Status Recorder::Write(PollRecord& poll) {
  ASSIGN_OR_RETURN(HistoryWriter * writer, Writer());
  // First, since it may free the room that the poll needs.
  absl::Status outcome;
  if (const Instant now = clock_.Now(); now - tidied_ >= absl::Hours(1)) {
    outcome = writer->Tidy(clock_.Wall(), options_.retention);
    if (!absl::IsAborted(outcome)) tidied_ = now;
  }
  poll.continues_totals = continuing_.contains(poll.source);
  RETURN_IF_ERROR(writer->Append(poll));
  if (poll.checkpoint) continuing_.insert(poll.source);
  return absl::IsAborted(outcome) ? absl::OkStatus() : outcome;
}

}  // namespace usage_adapter
