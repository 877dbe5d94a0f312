#include "history/history.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "app/config.h"
#include "base/text.h"
#include "cli/cli.h"
#include "history/csv_files.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

struct HistoryFlags {
  HistoryLocation history{};
  // "-" is standard input or output.
  std::string file{};
  std::string source{};
  std::string timezone{};
  std::string date_order{};
  std::optional<Millis> max_gap{};
  bool replace = false;
};

// One line on standard error that is rewritten in place, and only if that is a terminal.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_) fmt::print(stderr, "\r\033[K");
  }

  void Show(std::string_view stage, size_t done, size_t total) {
    shown_ = isatty(STDERR_FILENO) != 0;
    if (shown_) fmt::print(stderr, "\r{} {}%\033[K", stage, 100 * done / total);
  }

 private:
  bool shown_ = false;
};

void Tell(std::string_view line) { fmt::print(stderr, "{}.\n", Excerpt(line, 2000)); }

absl::Status Store(std::vector<HistorySeries> all, const HistoryOptions& options, bool replace,
                   absl::Time now) {
  Millis first = kEndOfTime;
  Millis last = 0;
  std::erase_if(all, [](const HistorySeries& series) { return series.timeline.empty(); });
  if (all.empty()) return NotFound("there is nothing to store");
  for (const HistorySeries& series : all) {
    first = std::min(first, series.timeline.front().from);
    last = std::max(last, series.timeline.back().to);
  }
  const size_t count = all.size();
  const bool has_totals = std::ranges::any_of(all, [](const HistorySeries& series) {
    return series.key.metric->unit == Unit::kTotal && !series.key.estimated;
  });
  const auto store = [&]() -> absl::StatusOr<ImportCounts> {
    ASSIGN_OR_RETURN(HistoryWriter writer, HistoryWriter::Open(options.path));
    Progress progress;
    return writer.Import(std::move(all), replace,
                         [&](size_t done) { progress.Show("Storing", done, count); });
  };
  ASSIGN_OR_RETURN(const ImportCounts counts,
                   WithContext("history " + options.path + " is unchanged", store()));
  Tell(fmt::format("Added {} samples to {} series, from {} to {}", counts.added, count,
                   FormatRfc3339(absl::FromUnixMillis(first)),
                   FormatRfc3339(absl::FromUnixMillis(last))));
  if (counts.already_held > 0) Tell(fmt::format("{} were already there", counts.already_held));
  if (counts.differing > 0) {
    Tell(fmt::format("{} differ from what the history held, {}", counts.differing,
                     replace ? "and replace it" : "which is kept; --replace overwrites it"));
  }
  if (has_totals) {
    Tell(
        "A file's first preemption total is only a baseline, so let consecutive files overlap by "
        "one row");
  }
  if (absl::FromUnixMillis(last) > now + absl::Hours(48)) {
    Tell("Some are in the future; check the file's times");
  }
  if (absl::FromUnixMillis(first) < now - options.retention) {
    Tell(fmt::format("Some are older than the retention of {}, so `serve` will delete them",
                     DescribeDuration(options.retention)));
  }
  return absl::OkStatus();
}

// A measured rise takes in all that happened since the poll before, however long ago that was. An
// estimate for the time between would count it twice.
absl::Status EndEstimatedTotalsAtFirstPoll(std::vector<HistorySeries>& all,
                                           const std::string& source, const std::string& path) {
  const absl::StatusOr<HistoryReader> history = HistoryReader::Open(path);
  if (!history.ok()) {
    return absl::IsNotFound(history.status()) ? absl::OkStatus() : history.status();
  }
  const SeriesKey root{*FindMetric("queue_preempted_containers"),
                       {{"queue", kRootQueue}, {"source", source}}};
  const auto measured = std::ranges::find(history->series(), root, &StoredSeries::key);
  if (measured == history->series().end()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Timeline polls, history->Read(*measured));
  for (HistorySeries& series : all) {
    if (series.key.metric->unit == Unit::kTotal && !polls.empty()) {
      Clip(series.timeline, 0, polls.front().from, Unit::kTotal);
    }
  }
  return absl::OkStatus();
}

ExitCode StoreEstimates(const HistoryFlags& flags, const std::optional<SavedPast>& saved) {
  const SystemClock clock;
  auto found = flags.history.Find(clock, /*needs_sources=*/true);
  const absl::StatusOr<ConfiguredSource*> source =
      found.ok() ? found->config.OneSource(&SourceType::knows_past, flags.source) : found.status();
  if (!source.ok()) {
    return Fail(ExitCode::kBadUsage,
                WithContext("today's capacities come from a yarn source", source.status()));
  }
  const HistoryOptions& options = found->history;
  const auto store = [&, name = (*source)->name]() -> absl::Status {
    ASSIGN_OR_RETURN(Estimates estimates, (*source)->source->EstimatePast(saved));
    for (HistorySeries& series : estimates.series) series.key.labels["source"] = name;
    RETURN_IF_ERROR(EndEstimatedTotalsAtFirstPoll(estimates.series, name, options.path));
    RETURN_IF_ERROR(Store(std::move(estimates.series), options, flags.replace, clock.Wall()));
    Tell("They are estimates, by today's capacities");
    for (const std::string& note : estimates.notes) Tell("Note: " + note);
    return absl::OkStatus();
  };
  const absl::Status stored = store();
  return stored.ok() ? ExitCode::kFine : Fail(ExitCode::kNoAnswer, stored);
}

absl::StatusOr<std::vector<HistorySeries>> ReadCsv(const std::string& text, const std::string& name,
                                                   const HistoryFlags& flags, absl::TimeZone zone) {
  Progress progress;
  CsvImportOptions options{
      .zone = zone,
      .max_gap = flags.max_gap,
      .source = flags.source,
      .on_progress = [&](size_t done) { progress.Show("Reading", done, text.size()); }};
  if (!flags.date_order.empty()) {
    options.date_order = flags.date_order == "dmy" ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  return ReadCsvSamples(text, name, options);
}

// Into a new file beside `path`, so that a failure leaves an earlier export as it was.
absl::StatusOr<int64_t> ExportToFile(const HistoryReader& history, const std::string& path) {
  std::error_code error;
  const bool replaceable = !FileExists(path) || std::filesystem::is_regular_file(
                                                    std::filesystem::symlink_status(path, error));
  const std::string partial = replaceable ? path + ".partial" : path;
  std::ofstream out(partial, std::ios::binary);
  if (!out) return Unavailable("cannot write {}: {}", path, SystemErrorText(errno));
  absl::StatusOr<int64_t> count = WriteCsvSamples(history, out);
  if (!replaceable) return count;
  if (count.ok()) std::filesystem::rename(partial, path, error);
  if (count.ok() && error) count = Unavailable("cannot write {}: {}", path, error.message());
  std::filesystem::remove(partial, error);
  return count;
}

ExitCode ImportHistory(const HistoryFlags& flags) {
  const absl::StatusOr<absl::TimeZone> zone = FindTimeZone(flags.timezone);
  if (!zone.ok()) return Fail(ExitCode::kBadUsage, zone.status());
  const absl::StatusOr<std::string> text = ReadFileOrInput(flags.file);
  if (!text.ok()) return Fail(ExitCode::kBadUsage, text.status());

  const std::string name = flags.file == "-" ? "standard input" : flags.file;
  if (Trim(WithoutByteOrderMark(*text)).starts_with('{')) {
    return StoreEstimates(flags, SavedPast{*text, name, flags.max_gap});
  }
  const SystemClock clock;
  const auto found = flags.history.Find(clock);
  if (!found.ok()) return Fail(ExitCode::kBadUsage, found.status());
  absl::StatusOr<std::vector<HistorySeries>> all = ReadCsv(*text, name, flags, *zone);
  if (!all.ok()) {
    return Fail(ExitCode::kNoAnswer,
                BadRequest("{}\nnothing was imported", MessageOf(all.status())));
  }
  const absl::Status stored = Store(*std::move(all), found->history, flags.replace, clock.Wall());
  return stored.ok() ? ExitCode::kFine : Fail(ExitCode::kNoAnswer, stored);
}

ExitCode BackfillHistory(const HistoryFlags& flags) { return StoreEstimates(flags, std::nullopt); }

ExitCode ExportHistory(const HistoryFlags& flags) {
  const SystemClock clock;
  const auto found = flags.history.Find(clock);
  if (!found.ok()) return Fail(ExitCode::kBadUsage, found.status());
  if (std::error_code ignored;
      std::filesystem::equivalent(flags.file, found->history.path, ignored)) {
    return Fail(ExitCode::kBadUsage,
                BadRequest("{} is the history itself; export to another file", flags.file));
  }
  const absl::StatusOr<HistoryReader> history = HistoryReader::Open(found->history.path);
  if (!history.ok()) return Fail(ExitCode::kNoAnswer, history.status());
  const absl::StatusOr<int64_t> count =
      flags.file == "-" ? WriteCsvSamples(*history, std::cout) : ExportToFile(*history, flags.file);
  if (!count.ok()) return Fail(ExitCode::kNoAnswer, count.status());
  Tell(fmt::format("Exported {} samples", *count));
  return ExitCode::kFine;
}

}  // namespace

void AddHistory(CLI::App& app, Action& action) {
  const auto held = std::make_shared<HistoryFlags>();
  HistoryFlags& flags = *held;
  CLI::App& history =
      *app.add_subcommand("history", "Put samples into the history, or take them out");
  history.require_subcommand(0, 1);
  CLI::App& in =
      *history.add_subcommand("import", "Add samples from CSV, or from an Ambari Metrics reply");
  CLI::App& out = *history.add_subcommand("export", "Write every sample as CSV");
  CLI::App& backfill =
      *history.add_subcommand("backfill", "Estimate the past from YARN's applications");
  for (CLI::App* command : {&in, &out, &backfill}) AddHistoryLocation(*command, flags.history);
  for (CLI::App* command : {&in, &out}) {
    command->add_option("FILE", flags.file, "- is the standard stream")->type_name("")->required();
  }
  for (CLI::App* command : {&in, &backfill}) {
    command->add_option("--source", flags.source, "The source that the samples are of")
        ->type_name("NAME");
    command->add_flag("--replace", flags.replace,
                      "Overwrite what the history holds for those times");
  }
  AddTimeZone(in, flags.timezone);
  in.add_option("--date-order", flags.date_order, "How to read 03/04/2026")
      ->type_name("ORDER")
      ->check(CLI::IsMember({"dmy", "mdy"}));
  AddDuration(
      in, "--max-gap",
      [&flags](absl::Duration gap) { flags.max_gap = absl::ToInt64Milliseconds(gap); },
      absl::Seconds(1), "The longest that a sample stands [judged from those around it]");
  OnChosen(in, action, held, ImportHistory);
  OnChosen(out, action, held, ExportHistory);
  OnChosen(backfill, action, held, BackfillHistory);
}

}  // namespace usage_adapter
