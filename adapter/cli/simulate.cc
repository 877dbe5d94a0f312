#include <iostream>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "model/quantity.h"
#include "os/system.h"
#include "replay/replay.h"

namespace usage_adapter {
namespace {

struct SimulateFlags {
  std::string file{};
  std::string load{};
  HistoryLocation history{};
  PeriodOptions period{};
  DateOrder date_order = DateOrder::kUnknown;
  std::optional<std::string> targets{};
  absl::Duration startup = absl::Minutes(2);
  std::optional<absl::Duration> interval{};
  std::optional<double> capacity{};
  std::optional<double> max_overload{};
  std::optional<double> price{};
  std::string output = "table";
};

std::optional<double> ReadNumber(std::string_view text, bool is_percentage) {
  text = Trim(text);
  if (is_percentage && text.ends_with('%')) text.remove_suffix(1);
  return ParseQuantity(text);
}

absl::StatusOr<std::vector<double>> ReadTargets(const std::string& list,
                                                const Autoscaler& autoscaler) {
  const Metric& metric = *autoscaler.plan.metric;
  constexpr size_t kMostTargets = 100;
  std::vector<double> targets;
  for (const std::string& text : Split(list, ',')) {
    const double target = ReadNumber(text, metric.IsPercentage()).value_or(0);
    if (IsInvalid(JudgeTarget(target, &metric)) || target != FloorToThousandths(target) ||
        target > kLargestQuantity) {
      return BadRequest("\"{}\" is not a target for {}, which takes {}", Excerpt(text, 60),
                        metric.name,
                        metric.IsPercentage() ? "a whole percentage such as 50"
                                              : "a number above 0, with at most three decimals");
    }
    if (autoscaler.IsUnreachable(target) && target != autoscaler.target) {
      return BadRequest(
          "at {} the HPA could never scale up, because 100 is within its tolerance; give {} or "
          "less",
          target, HighestReachableTarget(autoscaler.scenario.hpa.scale_up.tolerance));
    }
    targets.push_back(target);
  }
  if (targets.empty() || targets.size() > kMostTargets)
    return BadRequest("give from 1 to {} targets, as in 40,50,60", kMostTargets);
  return targets;
}

absl::Status ApplyFlags(const SimulateFlags& flags, const Config& config, Autoscaler& autoscaler) {
  const Metric& metric = *autoscaler.plan.metric;
  if (!flags.capacity && !metric.IsPercentage()) {
    return BadRequest("{} is a count, so give --capacity: how much of it one replica can carry",
                      autoscaler.metric_name);
  }
  Scenario& scenario = autoscaler.scenario;
  scenario.capacity = flags.capacity.value_or(100);
  scenario.pods.startup = flags.startup;
  scenario.interval = flags.interval.value_or(absl::Seconds(15));
  scenario.max_age = 4 * scenario.interval;
  const auto source = std::ranges::find_if(config.sources, [&](const ConfiguredSource& one) {
    return std::ranges::count(one.metrics, metric.feed) > 0 &&
           autoscaler.plan.Admits(Field::kSource, one.name);
  });
  if (!flags.interval && source != config.sources.end()) {
    scenario.interval = source->timing.interval;
    scenario.max_age = source->timing.max_age;
  }
  return absl::OkStatus();
}

// A file that cannot be opened is bad usage.
template <typename T>
absl::StatusOr<T> AsUsage(absl::StatusOr<T> outcome) {
  if (outcome.ok()) return outcome;
  return BadRequest("{}", MessageOf(outcome.status()));
}

absl::StatusOr<HistoryLocation::Found> FindConfig(const SimulateFlags& flags, const Clock& clock) {
  const bool is_given = flags.history.config.file.has_value();
  if (flags.load.empty()) {
    if (flags.period.last || !flags.period.from.empty()) return flags.history.Find(clock, is_given);
    return BadRequest(
        "give the load: --load FILE.csv, or --last or --from to read it from the history");
  }
  if (flags.load == "-" && flags.file == "-")
    return BadRequest("only one of -f and --load can be standard input");
  ASSIGN_OR_RETURN(Config config, is_given ? flags.history.config.Load(clock) : Config());
  return HistoryLocation::Found{{}, std::move(config)};
}

absl::StatusOr<Load> ReadLoad(const SimulateFlags& flags, const HistoryOptions& history,
                              const Autoscaler& autoscaler, const Period& period) {
  if (!flags.load.empty()) {
    ASSIGN_OR_RETURN(Input input, AsUsage(Input::Open(flags.load)));
    return AsUsage(Load::ReadCsv(input, period.zone, flags.date_order));
  }
  ASSIGN_OR_RETURN(const HistoryReader reader, HistoryReader::Open(history.path));
  return Load::ReadHistory(reader, autoscaler, period);
}

absl::Status Simulate(const SimulateFlags& flags) {
  const SystemClock clock;
  ASSIGN_OR_RETURN(const HistoryLocation::Found found, AsUsage(FindConfig(flags, clock)));
  ASSIGN_OR_RETURN(const std::string text, AsUsage(ReadFileOrInput(flags.file)));
  const bool configured = flags.history.config.file || !found.config.sources.empty();
  ASSIGN_OR_RETURN(
      Autoscaler autoscaler,
      AsUsage(Autoscaler::Read(text, flags.file == "-" ? "standard input" : flags.file,
                               configured ? std::optional(found.config.query) : std::nullopt)));
  RETURN_IF_ERROR(ApplyFlags(flags, found.config, autoscaler));

  Progress progress;
  ReplayOptions options{
      .max_overload = flags.max_overload.value_or(1),
      .price = flags.price,
      .on_progress = [&](size_t done, size_t total) { progress.Show("Simulating", done, total); }};
  if (flags.targets) {
    ASSIGN_OR_RETURN(options.targets,
                     WithContext("--targets", ReadTargets(*flags.targets, autoscaler)));
  }
  ReportRequest request = RequestFor(flags.output);
  ASSIGN_OR_RETURN(request.period, AsUsage(Period::From(flags.period, clock.Wall())));
  progress.Show("Reading");
  ASSIGN_OR_RETURN(const Load load, ReadLoad(flags, found.history, autoscaler, request.period));
  if (!flags.capacity && !flags.load.empty() &&
      std::ranges::max(load.steps, {}, &Load::Step::value).value < 100) {
    autoscaler.notes.emplace_back(
        "The load never fills one replica. If it is not in percent of one, give --capacity.");
  }
  request.period.from = load.from();
  request.period.to = load.to();
  ASSIGN_OR_RETURN(const Comparison comparison, Compare(autoscaler, load, options));
  progress.Clear();
  return WriteComparison(comparison, autoscaler, load, options, request, std::cout);
}

ExitCode RunSimulate(const SimulateFlags& flags) { return Deliver(Simulate(flags)); }

// A number from `least` to `most`, which `expected` describes. One of at most 100 is a percentage.
CLI::Option* AddNumber(CLI::App& command, const std::string& name, std::optional<double>& number,
                       std::pair<double, double> range, const std::string& expected,
                       const std::string& description) {
  const auto parse = [&number, name, range, expected](const std::string& text) {
    number = ReadNumber(text, /*is_percentage=*/range.second == 100);
    if (!number || *number < range.first || *number > range.second)
      throw CLI::ValidationError(name,
                                 fmt::format("expected {}, not {}", expected, Excerpt(text, 60)));
  };
  return command.add_option_function<std::string>(name, parse, description)->type_name("N");
}

}  // namespace

void AddSimulate(CLI::App& app, Action& action) {
  const auto held = std::make_shared<SimulateFlags>();
  SimulateFlags& flags = *held;
  CLI::App& command =
      *app.add_subcommand("simulate", "Replay a load under an HPA, to find its cheapest target");
  command.add_option("-f,--filename", flags.file, "The HPA or ScaledObject; - is standard input")
      ->type_name("FILE")
      ->required();
  CLI::Option* load =
      command.add_option("--load", flags.load, "CSV rows of time,load; each holds until the next");
  AddPeriod(command, flags.period, "Read the load of this long from the history, such as 7d");
  AddHistoryLocation(command, flags.history);
  load->type_name("FILE")->excludes("--last", "--from", "--to", "--history");
  AddDateOrder(command, flags.date_order);
  command
      .add_option("--targets", flags.targets, "Such as 40,50,60 [a sweep], beside the HPA's own")
      ->type_name("LIST");
  AddDuration(
      command, "--startup", [&flags](absl::Duration startup) { flags.startup = startup; },
      absl::ZeroDuration(), "From a scale-up to Ready [2m]");
  AddDuration(
      command, "--interval", [&flags](absl::Duration interval) { flags.interval = interval; },
      absl::Seconds(1), "Between samples [the configured source's, else 15s]");
  AddNumber(command, "--capacity", flags.capacity, {0.001, 1e15}, "a number above 0",
            "The load that fills one replica [100 for a percentage]");
  AddNumber(command, "--max-overload", flags.max_overload, {0, 100}, "a percentage such as 1%",
            "How much of the load may exceed the Ready replicas' capacity [1%]")
      ->type_name("PERCENT");
  AddNumber(command, "--price", flags.price, {0, 1e15}, "a number such as 2.5",
            "Of a replica-hour");
  AddOutput(command, flags.output, {"table", "csv", "json", "html"});
  AddExamples(command,
              {"simulate -f hpa.yaml --last 7d --startup 5m --price 2.5",
               "simulate -f hpa.yaml --load requests.csv --capacity 40 -o html > targets.html"});
  OnChosen(command, action, held, RunSimulate);
}

}  // namespace usage_adapter
