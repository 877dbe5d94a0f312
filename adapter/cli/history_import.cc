#include "base/text.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "history/csv_files.h"
#include "history/estimated_totals.h"
#include "report/series_filter.h"

namespace usage_adapter {
namespace {

struct ImportFlags {
  HistoryLocation history{};
  // "-" is standard input.
  std::string file{};
  std::string source{};
  std::string timezone{};
  DateOrder date_order = DateOrder::kUnknown;
  std::optional<Millis> max_gap{};
  bool replace = false;
};

void TellOf(const ImportCounts& counts, const HistoryOptions& options, bool replace,
            absl::Time now) {
  const absl::Time first = absl::FromUnixMillis(counts.first);
  const absl::Time last = absl::FromUnixMillis(counts.last);
  Tell(fmt::format("Added {} sample{} to {} series, from {} to {}", counts.added,
                   counts.added == 1 ? "" : "s", counts.series, FormatRfc3339(first),
                   FormatRfc3339(last)));
  if (counts.already_held > 0) Tell(fmt::format("{} were already there", counts.already_held));
  if (counts.differing > 0) {
    Tell(fmt::format("{} differ from what the history held, {}", counts.differing,
                     replace ? "and replace it" : "which is kept; --replace overwrites it"));
  }
  if (counts.has_measured_totals)
    Tell(
        "A file's first preemption total is only a baseline, so let consecutive files overlap by "
        "one row");
  if (last > now + absl::Hours(48)) Tell("Some are in the future; check the file's times");
  if (first < now - options.retention)
    Tell(fmt::format("Some are older than the retention of {}, so `serve` will delete them",
                     DescribeDuration(options.retention)));
}

absl::Status Store(const ImportedSamples& samples, const HistoryOptions& options, bool replace,
                   const Clock& clock, Progress& progress) {
  // What is wrong with the samples is no fault of the history.
  absl::Status given;
  absl::StatusOr<HistoryWriter> writer = HistoryWriter::Open(options.path, clock);
  const absl::StatusOr<ImportCounts> counts =
      writer.ok()
          ? writer->Import([&](const OnImported& take) { return given = samples(take); }, replace)
          : writer.status();
  progress.Clear();
  if (absl::IsInvalidArgument(given)) return given;
  RETURN_IF_ERROR(WithContext("history " + options.path + " is unchanged", counts.status()));
  if (counts->series == 0) return NotFound("there is nothing to store");
  TellOf(*counts, options, replace, clock.Wall());
  return absl::OkStatus();
}

// Calls `read` with the history, unless there is none yet.
absl::Status IfHeld(const std::string& path,
                    const std::function<absl::Status(const HistoryReader&)>& read) {
  const absl::StatusOr<HistoryReader> history = HistoryReader::Open(path);
  if (absl::IsNotFound(history.status())) return absl::OkStatus();
  return history.ok() ? read(*history) : history.status();
}

absl::Status Estimate(ConfiguredSource& source, const std::optional<SavedPast>& saved,
                      const HistoryOptions& options, bool replace, const Clock& clock) {
  Progress progress;
  progress.Show(saved ? "Reading" : "Asking the ResourceManager for its applications");
  ASSIGN_OR_RETURN(Estimates estimates, source.source->EstimatePast(saved));
  std::vector<HistorySeries>& all = estimates.series;
  for (HistorySeries& series : all) series.key.labels["source"] = source.name;
  RETURN_IF_ERROR(
      IfHeld(options.path, std::bind_front(FitTotalsToPolls, std::ref(estimates), source.name)));
  if (std::ranges::all_of(all, &Timeline::empty, &HistorySeries::timeline))
    return NotFound("there is nothing to store");
  const ImportedSamples samples = [&](const OnImported& take) -> absl::Status {
    for (size_t i = 0; i < all.size(); ++i) {
      progress.Show("Storing", i, all.size());
      RETURN_IF_ERROR(take(std::move(all[i]), /*begins=*/true));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Store(samples, options, replace, clock, progress));
  Tell("They are estimates, by today's capacities");
  for (const std::string& note : estimates.notes) Tell("Note: " + note);
  return absl::OkStatus();
}

ExitCode StoreEstimates(const ImportFlags& flags, const std::optional<SavedPast>& saved) {
  const SystemClock clock;
  auto found = flags.history.Find(clock, /*needs_sources=*/true);
  const absl::StatusOr<ConfiguredSource*> source =
      found.ok() ? found->config.OneSource(&SourceType::knows_past, flags.source) : found.status();
  if (!source.ok())
    return Fail(ExitCode::kBadUsage,
                WithContext("today's capacities come from a yarn source", source.status()));
  const absl::Status stored = Estimate(**source, saved, found->history, flags.replace, clock);
  return stored.ok() ? ExitCode::kFine : Fail(ExitCode::kNoAnswer, stored);
}

ExitCode ImportAmbari(const ImportFlags& flags, Input& input) {
  std::string text;
  for (;;) {
    const absl::StatusOr<std::string_view> block = input.Take();
    if (!block.ok()) return Fail(ExitCode::kBadUsage, block.status());
    if (block->empty()) return StoreEstimates(flags, SavedPast{text, input.name(), flags.max_gap});
    text += *block;
  }
}

absl::Status ImportCsv(const ImportFlags& flags, Input& input, absl::TimeZone zone,
                       const HistoryOptions& history, const Clock& clock) {
  Progress progress;
  CsvImportOptions options{
      .zone = zone,
      .date_order = flags.date_order,
      .max_gap = flags.max_gap,
      .source = flags.source,
      .on_progress = [&](std::string_view stage, size_t done, std::optional<size_t> total) {
        progress.Show(stage, done, total);
      }};
  // Storing says what is wrong with a history that cannot be read.
  QueuesBySource held;
  if (const absl::StatusOr<HistoryReader> reader = HistoryReader::Open(history.path); reader.ok())
    held = QueuesHeld(*reader).value_or(held);
  ASSIGN_OR_RETURN(CsvImport import, CsvImport::Read(input, std::move(options), held));
  RETURN_IF_ERROR(Store(std::bind_front(&CsvImport::ForEachPart, &import), history, flags.replace,
                        clock, progress));
  for (const std::string& note : import.notes()) Tell("Note: " + note);
  return absl::OkStatus();
}

ExitCode ImportHistory(const ImportFlags& flags) {
  const absl::StatusOr<absl::TimeZone> zone = FindTimeZone(flags.timezone);
  if (!zone.ok()) return Fail(ExitCode::kBadUsage, zone.status());
  absl::StatusOr<Input> input = Input::Open(flags.file);
  const absl::StatusOr<std::string_view> start = input.ok() ? input->Peek() : input.status();
  if (!start.ok()) return Fail(ExitCode::kBadUsage, start.status());
  if (Trim(WithoutByteOrderMark(*start)).starts_with('{')) return ImportAmbari(flags, *input);
  if (IsDatabase(*start))
    return Fail(ExitCode::kNoAnswer,
                BadRequest("{} is a database, not CSV; for a backup, use `history restore`",
                           input->name()));

  const SystemClock clock;
  const auto found = flags.history.Find(clock);
  if (!found.ok()) return Fail(ExitCode::kBadUsage, found.status());
  const absl::Status imported = ImportCsv(flags, *input, *zone, found->history, clock);
  if (imported.ok()) return ExitCode::kFine;
  return Fail(ExitCode::kNoAnswer, absl::IsInvalidArgument(imported)
                                       ? BadRequest("{}\nnothing was imported", MessageOf(imported))
                                       : imported);
}

ExitCode BackfillHistory(const ImportFlags& flags) { return StoreEstimates(flags, std::nullopt); }

}  // namespace

void AddHistoryImports(CLI::App& history, Action& action) {
  const auto held = std::make_shared<ImportFlags>();
  ImportFlags& flags = *held;
  CLI::App& in =
      *history.add_subcommand("import", "Add samples from CSV, or from an Ambari Metrics reply");
  CLI::App& backfill =
      *history.add_subcommand("backfill", "Estimate the past from YARN's applications");
  in.add_option("FILE", flags.file, "- is standard input")->type_name("")->required();
  for (CLI::App* command : {&in, &backfill}) {
    AddHistoryLocation(*command, flags.history);
    AddUrl(*command, flags.history.config);
    command->add_option("--source", flags.source, "The source that the samples are of")
        ->type_name("NAME");
    command->add_flag("--replace", flags.replace,
                      "Overwrite what the history holds for those times");
  }
  AddTimeZone(in, flags.timezone);
  AddExamples(in, {"history import samples.csv --history history.db",
                   "history import sheet.csv --timezone Europe/Berlin --date-order dmy"});
  AddExamples(backfill,
              {"history backfill --config config.yaml",
               "history backfill --url http://resourcemanager:8088 --history history.db"});
  AddDateOrder(in, flags.date_order);
  AddDuration(
      in, "--max-gap",
      [&flags](absl::Duration gap) { flags.max_gap = absl::ToInt64Milliseconds(gap); },
      absl::Seconds(1), "The longest that a sample stands [judged from those around it]");
  OnChosen(in, action, held, ImportHistory);
  OnChosen(backfill, action, held, BackfillHistory);
}

}  // namespace usage_adapter
