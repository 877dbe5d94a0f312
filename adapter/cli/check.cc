#include <unistd.h>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "app/backend.h"
#include "check/doctor.h"
#include "cli/cli.h"
#include "model/selector.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

struct CheckFlags {
  ConfigChoice config{};
  ClusterChoice cluster{};
  std::vector<std::string> files{};
  // Empty for all.
  std::string namespace_name{};
  // "install", "hpas", or empty for both.
  std::string only{};
  absl::Duration grace = absl::Minutes(5);
  std::string output = "table";
};

absl::Status CheckFiles(const CheckFlags& flags, const Config* config, Diagnosis& diagnosis) {
  const std::optional<AnswerOptions> options =
      config == nullptr ? std::nullopt : std::optional(config->query);
  for (const std::string& path : flags.files) {
    ASSIGN_OR_RETURN(const std::string text, ReadFileOrInput(path));
    RETURN_IF_ERROR(DiagnoseFile(text, path == "-" ? "standard input" : path, options, diagnosis));
  }
  // This is what a pipe gives when the command before it fails.
  diagnosis.checked_nothing = !flags.files.empty() && diagnosis.objects_read == 0;
  return absl::OkStatus();
}

std::string ForShell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return absl::ascii_isalnum(c) ||
           std::string_view("-_./:@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return std::ranges::all_of(word, is_plain)
             ? word
             : "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
}

// A command that is pasted must reach the cluster that was checked, and not the current context's.
void AimCommands(const ClusterChoice& choice, Diagnosis& diagnosis) {
  std::string flags;
  if (!choice.kubeconfig.empty()) flags += "--kubeconfig " + ForShell(choice.kubeconfig) + " ";
  if (!choice.context.empty()) flags += "--context " + ForShell(choice.context) + " ";
  for (Finding& finding : diagnosis.findings) {
    absl::StrReplaceAll({{"kubectl ", "kubectl " + flags},
                         {"usage-adapter explain ", "usage-adapter explain " + flags}},
                        &finding.fix);
  }
}

absl::Status CheckLive(const CheckFlags& flags, const ClusterAccess& cluster, Config* config,
                       const Clock& clock, Diagnosis& diagnosis) {
  ClusterCheckOptions options{.install = flags.only != "hpas",
                              .hpas = flags.only != "install",
                              .namespace_name = flags.namespace_name,
                              .grace = flags.grace};
  KubeClient api(clock, cluster);
  World polled;
  if (config != nullptr) options.query = config->query;
  if (config != nullptr && options.install) {
    Backend backend(clock, *config, cluster);
    backend.PollOnce();
    polled = backend.router().Now();
    options.polled = &polled;
  }
  RETURN_IF_ERROR(WithContext(cluster.server, DiagnoseCluster(clock, api, options, diagnosis)));
  AimCommands(flags.cluster, diagnosis);
  return absl::OkStatus();
}

ExitCode Check(const CheckFlags& flags) {
  const SystemClock clock;
  const bool live = flags.files.empty();
  const bool configured = flags.config.file || (live && flags.config.Exists());
  absl::StatusOr<Config> config = configured ? flags.config.Load(clock) : Config();
  if (!config.ok()) return Fail(ExitCode::kBadUsage, config.status());

  Diagnosis diagnosis;
  if (const absl::Status read = CheckFiles(flags, configured ? &*config : nullptr, diagnosis);
      !read.ok()) {
    return Fail(ExitCode::kBadUsage, read);
  }
  if (live) {
    const absl::StatusOr<std::optional<ClusterAccess>> cluster = WithContext(
        "without -f, check needs a cluster", FindCluster(flags.cluster, /*required=*/true));
    absl::Status usage = cluster.status();
    if (!flags.namespace_name.empty()) usage.Update(CheckNamespaceName(flags.namespace_name));
    if (!usage.ok()) return Fail(ExitCode::kBadUsage, usage);
    const absl::Status asked = CheckLive(flags, cluster->value_or(ClusterAccess()),
                                         configured ? &*config : nullptr, clock, diagnosis);
    if (!asked.ok()) return Fail(ExitCode::kNoAnswer, asked);
  }
  const ExitCode printed = Print(flags.output == "json" ? diagnosis.ToJson() : diagnosis.ToText());
  const bool fails = diagnosis.HasErrors() || diagnosis.checked_nothing;
  // Whoever sends the output to a file would otherwise see nothing at all.
  if ((fails || !diagnosis.findings.empty() || diagnosis.unchecked > 0) &&
      isatty(STDOUT_FILENO) == 0)
    fmt::print(stderr, "{}\n", diagnosis.Summary());
  return fails ? ExitCode::kNoAnswer : printed;
}

}  // namespace

void AddCheck(CLI::App& app, Action& action) {
  const auto held = std::make_shared<CheckFlags>();
  CheckFlags& flags = *held;
  CLI::App& check =
      *app.add_subcommand("check", "Find what is wrong with HPAs, or with the install");
  CLI::Option* files = check.add_option("-f,--filename", flags.files,
                                        "Check manifests, and no cluster; - is standard input");
  files->type_name("FILE");
  AddConfig(check, flags.config);
  AddCluster(check, flags.cluster);
  check.add_option("-n,--namespace", flags.namespace_name, "Check the HPAs of this one [all]")
      ->type_name("NAMESPACE")
      ->excludes(files);
  check.add_option("--only", flags.only, "[both]")
      ->type_name("PART")
      ->check(CLI::IsMember({"install", "hpas"}))
      ->excludes(files);
  AddDuration(
      check, "--grace", [&flags](absl::Duration grace) { flags.grace = grace; },
      absl::ZeroDuration(), "How long a pod may be Pending, or Ready without a sample [5m]");
  AddOutput(check, flags.output, {"table", "json"});
  AddExamples(check, {"check -f hpa.yaml", "check", "check -n ml --only hpas"});
  OnChosen(check, action, held, Check);
}

}  // namespace usage_adapter
