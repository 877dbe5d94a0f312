#include "cli/cli.h"

#include "base/json.h"
#include "base/text.h"
#include "os/system.h"

namespace usage_adapter {

bool ConfigChoice::Exists() const { return file || !urls.empty() || FileExists(kDefaultConfig); }

absl::StatusOr<Config> ConfigChoice::Load(const Clock& clock) const {
  if (urls.empty()) return Config::Load(path(), clock);
  std::vector<std::string> quoted(urls.size());
  for (size_t i = 0; i < urls.size(); ++i) AppendJsonString(quoted[i], urls[i]);
  return Config::Parse(
      fmt::format("sources: [{{name: yarn, type: yarn, urls: [{}]}}]", Join(quoted)), "--url",
      clock);
}

void HistoryLocation::ApplyTo(Config& loaded) const {
  if (!file.empty()) (loaded.history ? *loaded.history : loaded.history.emplace()).path = file;
}

absl::StatusOr<HistoryLocation::Found> HistoryLocation::Find(const Clock& clock,
                                                             bool needs_sources) const {
  if (file.empty() && !config.urls.empty()) return BadRequest("with --url, give --history too");
  if (file.empty() && !config.Exists())
    return BadRequest("there is no {}; give --config or --history", config.path());
  if (needs_sources && !config.Exists())
    return BadRequest("there is no {}; give --config or --url", config.path());
  ASSIGN_OR_RETURN(Config loaded, file.empty() || needs_sources ? config.Load(clock) : Config());
  ApplyTo(loaded);
  if (loaded.history) return Found{*loaded.history, std::move(loaded)};
  return BadRequest(
      "{} keeps no history; add `history: {{path: history.db}}` to it, or give --history",
      config.path());
}

void AddConfig(CLI::App& command, ConfigChoice& choice) {
  command
      .add_option("--config", choice.file, std::string("The config file [") + kDefaultConfig + "]")
      ->type_name("FILE");
}

void AddUrl(CLI::App& command, ConfigChoice& choice) {
  command
      .add_option("--url", choice.urls,
                  "A YARN ResourceManager, in place of a config; repeat it for a standby")
      ->type_name("URL")
      ->allow_extra_args(false)
      ->excludes("--config");
}

void AddPeriod(CLI::App& command, PeriodOptions& period, const std::string& of_last) {
  AddDuration(
      command, "--last", [&period](absl::Duration length) { period.last = length; },
      absl::Seconds(1), of_last);
  command.add_option("--from", period.from, "Such as 2026-11-01, or 2026-11-01T08:00:00Z")
      ->type_name("TIME")
      ->excludes("--last");
  command.add_option("--to", period.to, "[now]")->type_name("TIME");
  AddTimeZone(command, period.timezone);
}

void AddDateOrder(CLI::App& command, DateOrder& order) {
  const auto set = [&order](const std::string& text) {
    order = text == "dmy" ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  };
  command.add_option_function<std::string>("--date-order", set, "How to read 03/04/2026")
      ->type_name("ORDER")
      ->check(CLI::IsMember({"dmy", "mdy"}));
}

CLI::Option* AddCluster(CLI::App& command, ClusterChoice& choice, std::string_view otherwise) {
  CLI::Option* kubeconfig =
      command
          .add_option("--kubeconfig", choice.kubeconfig, fmt::format("The cluster [{}]", otherwise))
          ->type_name("FILE");
  command.add_option("--context", choice.context, "Of the kubeconfig [its current one]")
      ->type_name("NAME");
  return kubeconfig;
}

void AddOutput(CLI::App& command, std::string& output, const std::vector<std::string>& formats) {
  command.add_option("-o,--output", output, "[table]")
      ->type_name("FORMAT")
      ->check(CLI::IsMember(formats));
}

void AddHistoryLocation(CLI::App& command, HistoryLocation& location) {
  AddConfig(command, location.config);
  command.add_option("--history", location.file, "The history [the config's]")->type_name("FILE");
}

void AddTimeZone(CLI::App& command, std::string& zone) {
  command.add_option("--timezone", zone, "Such as Europe/Berlin [the machine's]")
      ->type_name("ZONE");
}

CLI::Option* AddDuration(CLI::App& command, const std::string& name,
                         const std::function<void(absl::Duration)>& set, absl::Duration least,
                         const std::string& description) {
  const auto parse = [=](const std::string& text) {
    const std::optional<absl::Duration> duration = ParseDuration(text);
    if (!duration) {
      throw CLI::ValidationError(name, "expected a duration such as 90s, 12h or 7d, not " + text);
    }
    if (*duration < least) {
      throw CLI::ValidationError(name, "must be at least " + DescribeDuration(least));
    }
    set(*duration);
  };
  return command.add_option_function<std::string>(name, parse, description)->type_name("DURATION");
}

void AddExamples(CLI::App& command, const std::vector<std::string>& examples) {
  command.footer("Examples:\n  usage-adapter " + Join(examples, "\n  usage-adapter "));
}

ReportRequest RequestFor(const std::string& output) {
  const std::map<std::string, ReportFormat> formats = {{"table", ReportFormat::kTable},
                                                       {"csv", ReportFormat::kCsv},
                                                       {"json", ReportFormat::kJson},
                                                       {"html", ReportFormat::kHtml}};
  return {.format = formats.at(output),
          .on_note = [](const std::string& note) { fmt::print(stderr, "{}", Wrap(note)); }};
}

ExitCode Deliver(const absl::Status& outcome) {
  if (outcome.ok()) return ExitCode::kFine;
  return Fail(absl::IsInvalidArgument(outcome) ? ExitCode::kBadUsage : ExitCode::kNoAnswer,
              outcome);
}

ExitCode Print(std::string_view result) {
  if (std::fwrite(result.data(), 1, result.size(), stdout) == result.size() &&
      std::fflush(stdout) == 0) {
    return ExitCode::kFine;
  }
  return Fail(ExitCode::kNoAnswer, Unavailable("cannot write the answer"));
}

void Tell(std::string_view sentence) { fmt::print(stderr, "{}.\n", Excerpt(sentence, 2000)); }

ExitCode Fail(ExitCode code, const absl::Status& error) {
  for (const std::string& line : Split(MessageOf(error), '\n')) {
    fmt::print(stderr, "error: {}\n", Excerpt(line, 2000));
  }
  return code;
}

}  // namespace usage_adapter
