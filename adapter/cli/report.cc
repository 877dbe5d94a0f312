#include <iostream>

#include <absl/strings/numbers.h>

#include "base/text.h"
#include "cli/cli.h"
#include "os/system.h"
#include "report/accounting.h"
#include "report/reports.h"
#include "report/shares.h"

namespace usage_adapter {
namespace {

struct ReportFlags {
  HistoryLocation history{};
  PeriodOptions period{};
  std::string selector{};
  std::vector<std::string> metrics{};
  std::vector<std::string> prices{};
  std::optional<size_t> top{};
  std::string output = "table";
  // For shares.
  std::vector<std::string> accounting{};
  std::optional<absl::Duration> half_life{};
  std::string weights{};
  std::string source{};
};

absl::StatusOr<ReportRequest> RequestOf(const ReportFlags& flags, absl::Time now) {
  ReportRequest request = RequestFor(flags.output);
  request.top = flags.top;
  ASSIGN_OR_RETURN(request.prices, WithContext("--price", GpuPrices::Parse(flags.prices)));
  ASSIGN_OR_RETURN(request.period, Period::From(flags.period, now));
  ASSIGN_OR_RETURN(request.selector, Selector::Parse(flags.selector));
  for (const std::string& name : flags.metrics) {
    ASSIGN_OR_RETURN(const Metric* metric, FindMetric(name));
    if (std::ranges::count(request.metrics, metric) == 0) request.metrics.push_back(metric);
  }
  return request;
}

struct Cell {
  ShareSettings settings;
  std::vector<std::string> accounting;
};

absl::StatusOr<Cell> FindCell(const ReportFlags& flags, const Clock& clock) {
  SettingsOverrides given{.half_life = flags.half_life};
  if (!flags.weights.empty()) {
    ASSIGN_OR_RETURN(given.weights, WithContext("--weights", ParseUsageWeights(flags.weights)));
  }
  Cell cell{
      {given.weights.value_or(UsageWeights()), given.half_life.value_or(absl::ZeroDuration())},
      flags.accounting};
  if (given.Whole() && !cell.accounting.empty()) return cell;

  const std::string ask = cell.accounting.empty()
                              ? "give --accounting, or a config with a gridengine source"
                              : "without the cell's settings, give --half-life and --weights, as "
                                "in --half-life 7d --weights cpu=1,mem=0,io=0; qconf -ssconf shows "
                                "them as halftime and usage_weight_list";
  if (!flags.history.config.Exists()) return BadRequest("{}", ask);
  ASSIGN_OR_RETURN(Config config, flags.history.config.Load(clock));
  const absl::StatusOr<ConfiguredSource*> source =
      config.OneSource(&SourceType::keeps_shares, flags.source);
  if (absl::IsNotFound(source.status())) {
    return BadRequest("{}: {}", MessageOf(source.status()), ask);
  }
  RETURN_IF_ERROR(source.status());
  const ConfiguredSource& grid = **source;
  if (cell.accounting.empty()) {
    if (grid.accounting.empty()) {
      return BadRequest("source {} lists no accounting files; add them, or give --accounting",
                        grid.name);
    }
    cell.accounting = RotatedBeside(grid.accounting);
    // Just after a rotation there is no current file.
    const bool rotated = !cell.accounting.empty();
    std::ranges::copy_if(grid.accounting, std::back_inserter(cell.accounting),
                         [&](const std::string& path) {
                           return FileExists(path) || !rotated || RotatedBeside({path}).empty();
                         });
  }
  ASSIGN_OR_RETURN(cell.settings, grid.source->ReadShareSettings(given));
  return cell;
}

// Bad usage is a BadRequest.
absl::Status ReportShares(const ReportFlags& flags, const ReportRequest& request,
                          const Clock& clock) {
  RETURN_IF_ERROR(CheckShareSelector(request.selector));
  const absl::StatusOr<Cell> cell = FindCell(flags, clock);
  if (!cell.ok()) return BadRequest("{}", MessageOf(cell.status()));
  ShareReportInput input{.settings = cell->settings};
  ASSIGN_OR_RETURN(input.edges, request.period.Steps(request.period.step.value_or(absl::Hours(24)),
                                                     /*backwards=*/true));

  ShareLedger ledger(input.settings, input.edges);
  ASSIGN_OR_RETURN(const AccountingCounts counts,
                   ReadAccounting(cell->accounting, input.settings.cpu,
                                  [&](const JobUsage& job) { ledger.Add(job); }));
  input.accounts = ledger.TakeAccounts();
  input.jobs = counts.jobs;
  input.skipped_lines = counts.skipped_lines;
  input.notes.push_back(fmt::format("{} job{} read from {}.", counts.jobs,
                                    counts.jobs == 1 ? " was" : "s were",
                                    ListSome(cell->accounting)));
  if (counts.repeated > 0) {
    input.notes.push_back(fmt::format("The files overlap by {} record{}, counted once.",
                                      counts.repeated, counts.repeated == 1 ? "" : "s"));
  }
  if (counts.skipped_lines > 0) {
    input.notes.push_back(
        fmt::format("{} bad line{} skipped; the first is {}.", counts.skipped_lines,
                    counts.skipped_lines == 1 ? " was" : "s were", counts.first_skipped));
  }
  if (const std::vector<std::string> unread = RotatedBeside(cell->accounting); !unread.empty()) {
    input.notes.push_back(
        fmt::format("These rotated files were not given, and so not read: {}.", ListSome(unread)));
  }
  return WriteSharesReport(input, request, std::cout);
}

ExitCode FromAccounting(const ReportFlags& flags) {
  const SystemClock clock;
  const absl::StatusOr<ReportRequest> request = RequestOf(flags, clock.Wall());
  if (!request.ok()) return Fail(ExitCode::kBadUsage, request.status());
  return Deliver(ReportShares(flags, *request, clock));
}

template <auto kWriteReport>
ExitCode FromHistory(const ReportFlags& flags) {
  const SystemClock clock;
  const absl::StatusOr<ReportRequest> request = RequestOf(flags, clock.Wall());
  if (!request.ok()) return Fail(ExitCode::kBadUsage, request.status());
  const auto found = flags.history.Find(clock);
  if (!found.ok()) return Fail(ExitCode::kBadUsage, found.status());
  const absl::StatusOr<HistoryReader> history = HistoryReader::Open(found->history.path);
  if (!history.ok()) return Fail(ExitCode::kNoAnswer, history.status());
  KeepFreedMemory();
  return Deliver(kWriteReport(*history, *request, std::cout));
}

CLI::App& AddOneReport(CLI::App& report, const std::string& name, const std::string& description,
                       const std::string& selectors, const std::string& example,
                       ReportFlags& flags) {
  CLI::App& command = *report.add_subcommand(name, description);
  PeriodOptions& period = flags.period;
  if (name == "shares") {
    AddConfig(command, flags.history.config);
  } else {
    AddHistoryLocation(command, flags.history);
  }
  AddPeriod(command, period, "[30d]");
  AddDuration(
      command, "--step", [&period](absl::Duration step) { period.step = step; }, absl::Seconds(1),
      "Give a figure for each step, such as 1h or 1d");
  const auto set_top = [&flags](const std::string& text) {
    size_t count = 0;
    if (!absl::SimpleAtoi(text, &count) || count == 0)
      throw CLI::ValidationError("--top", "expected a whole number above 0, not " + text);
    flags.top = count;
  };
  command
      .add_option_function<std::string>("--top", set_top, "Only the rows that matter most, first")
      ->type_name("N");
  command.add_option("-l,--selector", flags.selector, "Such as " + selectors)
      ->type_name("SELECTOR");
  AddOutput(command, flags.output, {"table", "csv", "json", "html"});
  AddExamples(command, {fmt::format("report {} {}", name, example),
                        fmt::format("report {0} --last 7d -o html > {0}.html", name)});
  return command;
}

}  // namespace

void AddReport(CLI::App& app, Action& action) {
  const auto held = std::make_shared<ReportFlags>();
  ReportFlags& flags = *held;
  CLI::App& report = *app.add_subcommand("report", "Past usage of queues, GPUs, HPAs and shares");
  report.require_subcommand(0, 1);
  AddExamples(report, {"report gpus --price 2.5 --top 10", "report hpas --last 1d"});
  CLI::App& queues = AddOneReport(report, "queues", "Means, peaks, busy hours and borrowing",
                                  "queue=root.a,by=queue", "-l by=queue --top 10", flags);
  OnChosen(queues, action, held, FromHistory<WriteQueuesReport>);
  queues.add_option("--at", flags.period.at, "Give the values at one time")
      ->type_name("TIME")
      ->excludes("--last", "--from", "--to", "--step");
  queues.add_option("--metric", flags.metrics, "A queue or share metric [the three percentages]")
      ->type_name("METRIC");
  OnChosen(
      AddOneReport(report, "preemptions", "Containers, memory and vCores preempted in each queue",
                   "queue=root.a", "-l by=queue --step 1d", flags),
      action, held, FromHistory<WritePreemptionsReport>);
  CLI::App& gpus =
      AddOneReport(report, "gpus", "Duty cycle, idle GPU-hours and cost, by workload or team",
                   "namespace=ml or by=label.team", "-l by=label.team --price 2.5", flags);
  OnChosen(gpus, action, held, FromHistory<WriteGpusReport>);
  gpus.add_option("--price", flags.prices,
                  "Of a GPU-hour, such as 2.5 or A100=2.5; it may be repeated")
      ->type_name("[MODEL=]P");
  OnChosen(AddOneReport(report, "hpas", "Each HPA's replicas, states and spells of trouble",
                        "namespace=chat,hpa=llama", "-l namespace=chat --last 1d", flags),
           action, held, FromHistory<WriteHpasReport>);

  CLI::App& shares =
      AddOneReport(report, "shares", "Grid Engine usage, decay and shares, from accounting",
                   "user=ann or by=project", "-l by=project", flags);
  OnChosen(shares, action, held, FromAccounting);
  shares
      .add_option("--at", flags.period.at,
                  "The time of the shares, and the last window's end [now]")
      ->type_name("TIME")
      ->excludes("--to");
  shares.add_option("--accounting", flags.accounting, "Plain or gzipped [the config's]")
      ->type_name("FILE");
  AddDuration(
      shares, "--half-life", [&flags](absl::Duration half_life) { flags.half_life = half_life; },
      absl::ZeroDuration(), "0 for no decay [the cell's]");
  shares.add_option("--weights", flags.weights, "Such as cpu=1,mem=1,io=0 [the cell's]")
      ->type_name("LIST");
  shares.add_option("--source", flags.source, "Which gridengine source, if there are several")
      ->type_name("NAME");
}

}  // namespace usage_adapter
