
#include <csignal>

#include <CLI/CLI.hpp>

#include "app/server.h"
#include "cli/cli.h"
#include "model/selector.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

// CLI11 would give the help of the last command that it knows.
absl::Status CheckCommand(const CLI::App& app, const std::vector<std::string>& words) {
  const CLI::App* command = &app;
  for (const std::string& word : words) {
    const std::vector<const CLI::App*> choices = command->get_subcommands({});
    if (choices.empty() || word.starts_with('-')) break;
    const auto chosen = std::ranges::find(choices, word, &CLI::App::get_name);
    if (chosen == choices.end())
      return BadRequest("{} has no command \"{}\"", command->get_name(), word);
    command = *chosen;
  }
  return absl::OkStatus();
}

ExitCode Run(int argc, char** argv) {
  CLI::App app("GPU and queue usage as whole percentages, for Kubernetes autoscalers.",
               "usage-adapter");
  app.set_version_flag("--version", "usage-adapter " + std::string(Version()));
  app.require_subcommand(0, 1);
  Action action;
  for (const auto add :
       {AddServe, AddGet, AddExplain, AddCheck, AddSimulate, AddReport, AddHistory})
    add(app, action);
  app.add_subcommand("version", "Print the version")->callback([&] {
    action = [&] { return Print(app.version() + "\n"); };
  });
  app.add_subcommand("help", "Print the help of the command that follows");
  AddExamples(app, {"check -f hpa.yaml", "explain web -n ml", "help report gpus"});
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
    if (const absl::Status known = CheckCommand(app, words); !known.ok())
      return Fail(ExitCode::kBadUsage, known);
  }
  try {
    // CLI11 takes them from the back.
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitCode::kFine : ExitCode::kBadUsage;
  }
  if (action) return action();
  std::cerr << app.help();
  return ExitCode::kBadUsage;
}

}  // namespace
}  // namespace usage_adapter

int main(int argc, char** argv) {
  // A file that reaches its size limit then gives an error, as a full disk does.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  usage_adapter::KeepLittleFreedMemory();
  try {
    return static_cast<int>(usage_adapter::Run(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
    return static_cast<int>(usage_adapter::ExitCode::kNoAnswer);
  }
}
