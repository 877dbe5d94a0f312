#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "cli/cli.h"
#include "history/backup.h"
#include "history/csv_files.h"
#include "model/recorded.h"
#include "os/system.h"
#include "report/document.h"
#include "report/series_filter.h"

namespace usage_adapter {
namespace {

struct HistoryFlags {
  HistoryLocation history{};
  // "-" is standard input or output.
  std::string file{};
  PeriodOptions period{};
  std::string selector{};
  bool replace = false;
};

// The history's path, which the command's file may not be, nor one of the files beside it.
absl::StatusOr<std::string> FindPath(const HistoryFlags& flags, const Clock& clock) {
  ASSIGN_OR_RETURN(const HistoryLocation::Found found, flags.history.Find(clock));
  for (const char* suffix : {"", "-wal", "-shm"}) {
    if (std::error_code ignored;
        std::filesystem::equivalent(flags.file, found.history.path + suffix, ignored))
      return BadRequest("{} is the history itself; name another file", flags.file);
  }
  return found.history.path;
}

// Into a new file beside `path`, so that a failure leaves an earlier export as it was.
absl::StatusOr<int64_t> ExportToFile(const HistoryReader& history, const CsvExportOptions& options,
                                     const std::string& path) {
  std::error_code error;
  const bool replaceable = !FileExists(path) || std::filesystem::is_regular_file(
                                                    std::filesystem::symlink_status(path, error));
  const std::string partial = replaceable ? path + ".partial" : path;
  std::ofstream out(partial, std::ios::binary);
  if (!out) return Unavailable("cannot write {}: {}", path, SystemErrorText(errno));
  absl::StatusOr<int64_t> count = WriteCsvSamples(history, options, out);
  if (!replaceable) return count;
  if (count.ok()) std::filesystem::rename(partial, path, error);
  if (count.ok() && error) count = Unavailable("cannot write {}: {}", path, error.message());
  std::filesystem::remove(partial, error);
  return count;
}

// With no flag for an end of the period, the export is open at that end.
absl::StatusOr<CsvExportOptions> TimesOf(PeriodOptions flags, absl::Time now) {
  const bool is_open_ended = flags.to.empty() && !flags.last;
  if (!flags.last) flags.last = absl::InfiniteDuration();
  ASSIGN_OR_RETURN(const Period period,
                   Period::From(flags, is_open_ended ? absl::FromUnixMillis(kEndOfTime) : now));
  return CsvExportOptions{period.from, period.to};
}

absl::StatusOr<SeriesFilter> FilterOf(const std::string& text, const HistoryReader& history) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Parse(text));
  RETURN_IF_ERROR(
      CheckReportKeys(selector, Joined({kLabelColumns.begin(), kLabelColumns.end()},
                                       {"job", "cronjob", std::string(kPodLabelPrefix),
                                        std::string(kResultLabelPrefix), "metric", "by"})));
  ASSIGN_OR_RETURN(const std::vector<std::string> by, GroupingOf(selector, {"queue"}));
  ASSIGN_OR_RETURN(QueuesBySource queues,
                   selector.Mentions("queue") ? QueuesHeld(history) : QueuesBySource());
  return SeriesFilter::Make(selector, std::move(queues), !by.empty());
}

absl::StatusOr<int64_t> Export(const HistoryFlags& flags, const std::string& path, absl::Time now) {
  ASSIGN_OR_RETURN(CsvExportOptions options, TimesOf(flags.period, now));
  ASSIGN_OR_RETURN(const HistoryReader history, HistoryReader::Open(path));
  ASSIGN_OR_RETURN(SeriesFilter filter, FilterOf(flags.selector, history));
  if (!flags.selector.empty()) {
    options.selects = [&](const SeriesKey& key) {
      SeriesKey read = key;
      read.AddDefaultPartition(/*when_read=*/true);
      read.labels["metric"] = key.metric->name;
      return filter.Accepts(read.labels);
    };
    RETURN_IF_ERROR(history.ForEachSeries(nullptr, [&](const StoredSeries& series) {
      options.selects(series.key);
      return absl::OkStatus();
    }));
    RETURN_IF_ERROR(filter.CheckAcceptedAny());
  }
  return flags.file == "-" ? WriteCsvSamples(history, options, std::cout)
                           : ExportToFile(history, options, flags.file);
}

ExitCode ExportHistory(const HistoryFlags& flags) {
  const SystemClock clock;
  const absl::StatusOr<std::string> path = FindPath(flags, clock);
  if (!path.ok()) return Fail(ExitCode::kBadUsage, path.status());
  const absl::StatusOr<int64_t> count = Export(flags, *path, clock.Wall());
  if (!count.ok())
    return Fail(absl::IsInvalidArgument(count.status()) ? ExitCode::kBadUsage : ExitCode::kNoAnswer,
                count.status());
  Tell(fmt::format("Exported {} sample{}", *count, *count == 1 ? "" : "s"));
  return ExitCode::kFine;
}

ExitCode BackUp(const HistoryFlags& flags) {
  const absl::StatusOr<std::string> path = FindPath(flags, SystemClock());
  if (!path.ok()) return Fail(ExitCode::kBadUsage, path.status());
  if (flags.file == "-" && isatty(STDOUT_FILENO) != 0)
    return Fail(ExitCode::kBadUsage, BadRequest("a terminal would garble the backup; redirect it "
                                                "to a file, and give `kubectl exec` no -t"));
  const absl::Status copied =
      flags.file == "-" ? BackUpHistory(*path, std::cout) : BackUpHistory(*path, flags.file);
  if (!copied.ok()) return Fail(ExitCode::kNoAnswer, copied);
  Tell(
      fmt::format("Backed up {} to {}", *path, flags.file == "-" ? "standard output" : flags.file));
  return ExitCode::kFine;
}

ExitCode Restore(const HistoryFlags& flags) {
  const SystemClock clock;
  const absl::StatusOr<std::string> path = FindPath(flags, clock);
  absl::StatusOr<Input> backup = path.ok() ? Input::Open(flags.file) : path.status();
  if (!backup.ok()) return Fail(ExitCode::kBadUsage, backup.status());
  const absl::StatusOr<Restored> restored =
      RestoreHistory(*backup, *path, flags.replace, clock.Wall());
  if (!restored.ok()) return Fail(ExitCode::kNoAnswer, restored.status());
  Tell("Restored " + *path);
  if (*restored == Restored::kBesideDamaged)
    Tell(fmt::format("The damaged file is now {}{}. Restart `serve` to record again", *path,
                     kDamagedSuffix));
  return ExitCode::kFine;
}

}  // namespace

void AddHistory(CLI::App& app, Action& action) {
  const auto held = std::make_shared<HistoryFlags>();
  HistoryFlags& flags = *held;
  CLI::App& history =
      *app.add_subcommand("history", "Import, export, back up or restore the history");
  history.require_subcommand(0, 1);
  AddExamples(history, {"history backup backup.db", "history export samples.csv --last 7d"});
  AddHistoryImports(history, action);
  const auto add = [&](const std::string& name, const std::string& description,
                       const std::string& stream,
                       ExitCode (*run)(const HistoryFlags&)) -> CLI::App& {
    CLI::App& command = *history.add_subcommand(name, description);
    command.add_option("FILE", flags.file, "- is standard " + stream)->type_name("")->required();
    AddHistoryLocation(command, flags.history);
    OnChosen(command, action, held, run);
    return command;
  };
  CLI::App& out = add("export", "Write samples as CSV", "output", ExportHistory);
  AddPeriod(out, flags.period, "[all]");
  out.get_option("--to")->description("[the last sample]");
  out.add_option("-l,--selector", flags.selector, "On any label column, or on metric")
      ->type_name("SELECTOR");
  AddExamples(out,
              {"history export samples.csv --last 7d", "history export - -l metric=queue_usage"});
  AddExamples(
      add("backup", "Copy all of it into one file, even while `serve` runs", "output", BackUp),
      {"history backup backup.db", "history backup - --history history.db > backup.db"});
  CLI::App& restore = add("restore", "Make it what a backup is", "input", Restore);
  restore.add_flag("--replace", flags.replace, "Discard the samples that it holds now");
  AddExamples(restore, {"history restore backup.db --history new.db",
                        "history restore backup.db --replace"});
}

}  // namespace usage_adapter
