// The command line. Each command has one file, which holds its flags and what it does with them;
// main() only parses and runs the one that was chosen. This header has what they share. Results go
// to standard output, and everything else to standard error.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "app/config.h"
#include "kube/client/cluster_access.h"
#include "report/reports.h"

namespace usage_adapter {

inline constexpr const char* kDefaultConfig = "/etc/usage-adapter/config.yaml";

enum class ExitCode { kFine = 0, kNoAnswer = 1, kBadUsage = 2 };

using Action = std::function<ExitCode()>;

// Each adds a command and its flags to `app`. If the user chooses it, parsing sets `action`.
void AddServe(CLI::App& app, Action& action);
void AddGet(CLI::App& app, Action& action);
void AddCheck(CLI::App& app, Action& action);
void AddExplain(CLI::App& app, Action& action);
void AddReport(CLI::App& app, Action& action);
void AddSimulate(CLI::App& app, Action& action);
void AddHistory(CLI::App& app, Action& action);
// These are the commands of `history` that add samples.
void AddHistoryImports(CLI::App& history, Action& action);

// Has `run` called with the flags if `command` is chosen. The command keeps them alive.
template <typename Flags>
void OnChosen(CLI::App& command, Action& action, const std::shared_ptr<Flags>& flags,
              ExitCode (*run)(const Flags&)) {
  command.callback([&action, flags, run] { action = [flags, run] { return run(*flags); }; });
}

// Where a command finds its config: in a file, or else in the URLs of one YARN cluster.
struct ConfigChoice {
  // False if nothing was given, and the default file is absent.
  bool Exists() const;
  std::string path() const { return file.value_or(kDefaultConfig); }
  absl::StatusOr<Config> Load(const Clock& clock) const;

  std::optional<std::string> file{};
  std::vector<std::string> urls{};
};

// Where a command finds the history: in the file given, or else through the config.
struct HistoryLocation {
  struct Found {
    HistoryOptions history;
    Config config;
  };

  // The config is read only if no file is given, or if the command `needs_sources`.
  absl::StatusOr<Found> Find(const Clock& clock, bool needs_sources = false) const;
  // Has `loaded` keep its history in the file, if one is given.
  void ApplyTo(Config& loaded) const;

  ConfigChoice config{};
  std::string file{};
};

// These add the flags that several commands have.
void AddConfig(CLI::App& command, ConfigChoice& choice);
// It comes after AddConfig().
void AddUrl(CLI::App& command, ConfigChoice& choice);
// `of_last` describes --last.
void AddPeriod(CLI::App& command, PeriodOptions& period, const std::string& of_last);
void AddDateOrder(CLI::App& command, DateOrder& order);
// Returns --kubeconfig, whose default is `otherwise`.
CLI::Option* AddCluster(CLI::App& command, ClusterChoice& choice,
                        std::string_view otherwise = "the one that kubectl uses");
void AddOutput(CLI::App& command, std::string& output, const std::vector<std::string>& formats);
void AddHistoryLocation(CLI::App& command, HistoryLocation& location);
void AddTimeZone(CLI::App& command, std::string& zone);
CLI::Option* AddDuration(CLI::App& command, const std::string& name,
                         const std::function<void(absl::Duration)>& set, absl::Duration least,
                         const std::string& description);

// Ends its --help with these command lines, each without the program's name.
void AddExamples(CLI::App& command, const std::vector<std::string>& examples);

// A report in one of the formats of --output. The notes of a CSV one go to standard error.
ReportRequest RequestFor(const std::string& output);
// Prints the error, if it is one. A BadRequest is bad usage.
ExitCode Deliver(const absl::Status& outcome);

// Writes to standard output. It is an error if that fails.
ExitCode Print(std::string_view result);

// Writes one sentence to standard error.
void Tell(std::string_view sentence);

// Prints each line of the error, and returns `code`.
ExitCode Fail(ExitCode code, const absl::Status& error);

}  // namespace usage_adapter
