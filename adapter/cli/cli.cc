#include "cli/cli.h"

#include "base/text.h"
#include "os/system.h"

namespace usage_adapter {

absl::StatusOr<HistoryLocation::Found> HistoryLocation::Find(const Clock& clock,
                                                             bool needs_sources) const {
  const std::string path = config.value_or(kDefaultConfig);
  if (file.empty() && !config && !FileExists(path)) {
    return BadRequest("there is no {}; give --config or --history", path);
  }
  ASSIGN_OR_RETURN(Config loaded,
                   file.empty() || needs_sources ? Config::Load(path, clock) : Config());
  if (!file.empty()) loaded.history = HistoryOptions{.path = file};
  if (loaded.history) return Found{*loaded.history, std::move(loaded)};
  return BadRequest(
      "{} keeps no history; add `history: {{path: history.db}}` to it, or give --history", path);
}

void AddConfig(CLI::App& command, std::optional<std::string>& path) {
  command.add_option("--config", path, std::string("The config file [") + kDefaultConfig + "]")
      ->type_name("FILE");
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

ExitCode Print(std::string_view result) {
  if (std::fwrite(result.data(), 1, result.size(), stdout) == result.size() &&
      std::fflush(stdout) == 0) {
    return ExitCode::kFine;
  }
  return Fail(ExitCode::kNoAnswer, Unavailable("cannot write the answer"));
}

ExitCode Fail(ExitCode code, const absl::Status& error) {
  for (const std::string& line : Split(MessageOf(error), '\n')) {
    fmt::print(stderr, "error: {}\n", Excerpt(line, 2000));
  }
  return code;
}

}  // namespace usage_adapter
