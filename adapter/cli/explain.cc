#include "base/text.h"
#include "check/cluster_rules.h"
#include "cli/cli.h"
#include "kube/client/kube_client.h"

namespace usage_adapter {
namespace {

struct ExplainFlags {
  std::string hpa{};
  std::optional<std::string> namespace_name{};
  ClusterChoice cluster{};
  std::string output = "table";
};

// Says which of the things that leave an HPA without a row it is.
absl::Status WhyNoRow(const ClusterReader& cluster, const ObjectKey& hpa) {
  const absl::StatusOr<std::vector<Manifest>> all = cluster.Hpas(hpa.namespace_name);
  std::vector<std::string> names;
  for (const Manifest& manifest : all.value_or(std::vector<Manifest>()))
    names.push_back(TextAt(manifest, "metadata.name"));
  if (all.ok() && std::ranges::count(names, hpa.name) == 0) {
    return NotFound("namespace {} has no HPA {}; its HPAs are: {}", hpa.namespace_name, hpa.name,
                    names.empty() ? "none" : ListSome(names));
  }
  return NotFound(
      "the adapter serves no metric of HPA {0}/{1}; `usage-adapter check -n {0}` lists what it "
      "asks for",
      hpa.namespace_name, hpa.name);
}

std::string TextOf(Json item) {
  const Json labels = item["metricLabels"];
  const auto label = [&](const char* key) {
    return labels[key].Exists() ? labels[key].String() : "-";
  };
  std::string text =
      Wrap(fmt::format("HPA {}/{}: {} is {}, since {}", label("namespace"), label("hpa"),
                       label("metric"), label("state"), label("since")));
  text += Wrap(label("why"), "  ");
  text += AlignColumns({{"MEASURED", "TARGET", "SENT", "READY", "WANTED", "MAX"},
                        {label("measured"), label("target"), label("sent"),
                         label("ready") + "/" + label("replicas"), label("wanted"), label("max")}},
                       "  ");
  text += "\n";
  for (const std::string& line : Split(item["explanation"]["text"].String(), '\n'))
    text += (line.starts_with(' ') ? "  " : "") + Excerpt(line, 2000) + "\n";
  std::vector<TextRow> changes;
  for (const Json change : item["changes"].Items())
    changes.push_back({change["time"].String(), change["state"].String(), change["why"].String()});
  return text + "Recent changes of state:\n" + AlignColumns(changes, "  ");
}

absl::StatusOr<std::string> AskAdapter(const ClusterReader& cluster, const std::string& server,
                                       const ObjectKey& hpa, bool json) {
  ASSIGN_OR_RETURN(const ApiGroup group, WithContext(server, cluster.FindAdapter()));

  const std::string selector = Requirement{"hpa", Operator::kIn, {hpa.name}}.ToString();
  ASSIGN_OR_RETURN(const JsonDocument list,
                   cluster.Statuses(group, hpa.namespace_name, selector, /*explain=*/true));
  std::vector<std::string> texts;
  for (const Json item : list["items"].Items()) texts.push_back(TextOf(item));
  if (texts.empty()) return WhyNoRow(cluster, hpa);
  return json ? list.ToString() + "\n" : Join(texts, "\n");
}

ExitCode Explain(const ExplainFlags& flags) {
  const absl::StatusOr<std::optional<ClusterAccess>> found =
      FindCluster(flags.cluster, /*required=*/true);
  if (!found.ok()) return Fail(ExitCode::kBadUsage, found.status());
  const ClusterAccess access = found->value_or(ClusterAccess());
  // kubectl prints a name after its kind.
  const ObjectKey hpa{flags.namespace_name.value_or(
                          access.default_namespace.empty() ? "default" : access.default_namespace),
                      flags.hpa.substr(flags.hpa.find('/') + 1)};
  if (const absl::Status usage = CheckNamespaceName(hpa.namespace_name); !usage.ok())
    return Fail(ExitCode::kBadUsage, usage);
  if (hpa.name.empty() ||
      hpa.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != std::string::npos) {
    return Fail(ExitCode::kBadUsage, BadRequest("\"{}\" cannot be the name of an HPA", flags.hpa));
  }
  const SystemClock clock;
  KubeClient api(clock, access);
  const absl::StatusOr<std::string> text =
      AskAdapter(ClusterReader(api), access.server, hpa, flags.output == "json");
  return text.ok() ? Print(*text) : Fail(ExitCode::kNoAnswer, text.status());
}

}  // namespace

void AddExplain(CLI::App& app, Action& action) {
  const auto held = std::make_shared<ExplainFlags>();
  ExplainFlags& flags = *held;
  CLI::App& explain =
      *app.add_subcommand("explain", "Ask the running adapter what state an HPA is in, and why");
  explain.add_option("HPA", flags.hpa, "Its name; KEDA's are keda-hpa-SCALEDOBJECT")
      ->type_name("")
      ->required();
  explain.add_option("-n,--namespace", flags.namespace_name, "[the kubeconfig's, else default]")
      ->type_name("NAMESPACE");
  AddCluster(explain, flags.cluster);
  AddOutput(explain, flags.output, {"table", "json"});
  AddExamples(explain, {"explain web -n ml", "explain keda-hpa-web -o json"});
  OnChosen(explain, action, held, Explain);
}

}  // namespace usage_adapter
