#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>

#include "api/common/explanation.h"
#include "api/common/hpa_status.h"
#include "api/custom_metrics/custom_metrics.h"
#include "api/external_metrics/external_metrics.h"
#include "app/backend.h"
#include "base/text.h"
#include "cli/cli.h"
#include "model/selector.h"

namespace usage_adapter {
namespace {

struct GetFlags {
  ConfigChoice config{};
  ClusterChoice cluster{};
  std::string metric{};
  std::optional<std::string> namespace_name{};
  std::string selector{};
  std::optional<std::string> hpa{};
  bool all_namespaces = false;
  bool explain = false;
  std::string output = "table";
};

struct Question {
  Config config;
  std::optional<ClusterAccess> cluster;
  MetricRequest request;
};

// All that can be found wrong before anything is contacted.
absl::StatusOr<Question> Prepare(const GetFlags& flags, const Clock& clock) {
  Question question{
      .config = {}, .cluster = {}, .request = {"default", flags.metric, flags.selector}};
  auto& [config, cluster, request] = question;
  ASSIGN_OR_RETURN(config, flags.config.Load(clock));
  const bool about_hpas = flags.hpa || EqualsIgnoringCase(flags.metric, kHpaStatus.name);
  ASSIGN_OR_RETURN(cluster, FindCluster(flags.cluster, /*required=*/about_hpas));
  config.watch.scaled_objects = about_hpas;
  if (cluster && !cluster->default_namespace.empty()) {
    request.namespace_name = cluster->default_namespace;
  }
  request.namespace_name = flags.namespace_name.value_or(request.namespace_name);
  RETURN_IF_ERROR(CheckNamespaceName(request.namespace_name));
  if (flags.all_namespaces) request.namespace_name.clear();
  // Someone who may read only their own namespace can still ask about it.
  if (std::ranges::count(config.query.cross_namespace_readers, request.namespace_name) == 0) {
    config.watch.namespace_name = request.namespace_name;
  }
  return question;
}

// What is asked for that metric on the HPA's behalf.
absl::StatusOr<HpaQuestion> AskedBy(const Router& router, const std::string& name,
                                    const MetricRequest& request) {
  const World world = router.Now();
  std::vector<std::string> others;
  for (const auto& hpa : world.cluster->Namespace(request.namespace_name).hpas()) {
    others.push_back(hpa->name);
    if (hpa->name != name) continue;
    std::vector<std::string> metrics;
    for (const HpaQuestion& question :
         QuestionsOf(request.namespace_name, *hpa, world, router.catalogue())) {
      const bool as_listed = question.listed != nullptr && question.listed->name == request.metric;
      if (as_listed || EqualsIgnoringCase(question.metric, request.metric)) return question;
      metrics.push_back(question.metric);
    }
    return NotFound("HPA {} does not list {}; its metrics are: {}", name, request.metric,
                    metrics.empty() ? "none" : ListSome(metrics));
  }
  return NotFound("namespace {} has no HPA {}; its HPAs are: {}", request.namespace_name, name,
                  others.empty() ? "none" : ListSome(others));
}

// Sets `metric` once the request is found to be sound.
absl::StatusOr<Answer> Ask(Question& question, const GetFlags& flags, const Clock& clock,
                           Trace* trace, const Metric*& metric) {
  auto& [config, cluster, request] = question;
  // A misspelling need not wait for the cluster or a poll.
  if (!flags.hpa) {
    ASSIGN_OR_RETURN(const Plan early, Plan::Make(request, config.query));
    metric = early.metric;
  }
  Backend backend(clock, config, cluster);
  if (cluster) RETURN_IF_ERROR(WithContext(cluster->server, backend.ListCluster()));
  std::optional<ScalerTrigger> trigger;
  if (flags.hpa) {
    ASSIGN_OR_RETURN(HpaQuestion asked, AskedBy(backend.router(), *flags.hpa, request));
    ASSIGN_OR_RETURN(request, asked.request);
    trigger = asked.trigger;
  }
  ASSIGN_OR_RETURN(const Plan plan, Plan::Make(request, config.query));
  metric = plan.metric;
  const bool of_hpas = metric->scope == Scope::kHpa;
  if (of_hpas)
    backend.statuses()->SetClientele(
        {{kExternalMetrics, kCustomMetrics}, /*keda=*/true, /*only_our_metrics=*/true});
  backend.PollOnce(of_hpas ? nullptr : metric);
  return backend.router().Ask(plan, trace, trigger ? &*trigger : nullptr);
}

// In kubectl's style: a column for each label, then the value and its age.
std::string AnswerTable(const Metric& metric, const Answer& answer) {
  std::set<std::string> keys;
  for (const Item& item : answer.items) {
    for (const auto& [key, value] : item.labels) keys.insert(key);
  }
  std::vector<TextRow> rows(1);
  for (const std::string& key : keys) rows[0].push_back(absl::AsciiStrToUpper(key));
  rows[0].emplace_back(metric.IsPercentage() ? "PERCENT" : "VALUE");
  if (!answer.hpa.empty()) rows[0].emplace_back("SENT");
  rows[0].emplace_back("AGE");
  for (const Item& item : answer.items) {
    TextRow& row = rows.emplace_back();
    for (const std::string& key : keys) {
      row.push_back(item.labels.contains(key) ? item.labels.at(key) : "<none>");
    }
    std::ranges::move(ValueCells(answer, item), std::back_inserter(row));
  }
  return AlignColumns(rows);
}

std::string StatusText(const Answer& answer, bool all_namespaces, const Trace& trace) {
  std::vector<TextRow> rows = StatusTable(answer);
  for (size_t i = 0; all_namespaces && i < rows.size(); ++i)
    rows[i].insert(rows[i].begin(),
                   i == 0 ? "NAMESPACE" : answer.items[i - 1].labels.at("namespace"));
  std::string text = AlignColumns(rows);
  for (const Trace::Behind& behind : trace.behind) text += "\n" + ExplanationText(*behind.trace);
  return text;
}

ExitCode Get(const GetFlags& flags) {
  const SystemClock clock;
  absl::StatusOr<Question> question = Prepare(flags, clock);
  if (!question.ok()) return Fail(ExitCode::kBadUsage, question.status());
  Trace trace;
  Trace* wanted = flags.explain ? &trace : nullptr;
  const Metric* metric = nullptr;
  const absl::StatusOr<Answer> answer = Ask(*question, flags, clock, wanted, metric);
  const bool json = flags.output == "json";
  if (!answer.ok()) {
    if (flags.explain && metric != nullptr) {
      Print(json ? ExplainedErrorResponse(answer.status(), trace).body : ExplanationText(trace));
    }
    return Fail(ExitCode::kNoAnswer, answer.status());
  }

  for (const std::string& warning : answer->warnings) {
    fmt::print(stderr, "Warning: {}\n", Excerpt(warning, 2000));
  }
  if (metric->scope == Scope::kHpa) {
    return Print(
        json ? WriteStatuses({question->request, {kExternalMetrics}}, *metric, *answer, wanted)
             : StatusText(*answer, flags.all_namespaces, trace));
  }
  if (json) {
    const MetricsGroup group =
        question->request.subject.Exists() ? CustomMetricsGroup() : ExternalMetricsGroup();
    return Print(group.write({question->request, {group.group}}, *metric, *answer, wanted));
  }
  return Print(AnswerTable(*metric, *answer) +
               (flags.explain ? "\n" + ExplanationText(trace) : ""));
}

}  // namespace

void AddGet(CLI::App& app, Action& action) {
  const auto held = std::make_shared<GetFlags>();
  GetFlags& flags = *held;
  CLI::App& get = *app.add_subcommand("get", "Poll once and print a metric, with no server");
  get.add_option("METRIC", flags.metric,
                 "gpu_duty_cycle, queue_usage, queue_preempted_containers, ...")
      ->type_name("")
      ->required();
  AddConfig(get, flags.config);
  AddUrl(get, flags.config);
  get.add_option("-n,--namespace", flags.namespace_name, "[the kubeconfig's, else default]")
      ->type_name("NAMESPACE");
  CLI::Option* selector =
      get.add_option("-l,--selector", flags.selector, "Such as deployment=web,by=pod");
  selector->type_name("SELECTOR");
  AddCluster(get, flags.cluster, "in a pod, the one that kubectl uses; else none");
  get.add_option("--hpa", flags.hpa, "Ask as this HPA does")->type_name("NAME")->excludes(selector);
  get.add_flag("-A,--all-namespaces", flags.all_namespaces, "Each namespace's answer")
      ->excludes("--hpa", "--namespace");
  get.add_flag("--explain", flags.explain, "Show what counted, what did not, and the arithmetic");
  AddOutput(get, flags.output, {"table", "json"});
  AddExamples(get, {"get gpu_duty_cycle --config config.yaml -n ml -l by=pod",
                    "get queue_usage --url http://resourcemanager:8088 -l by=queue --explain"});
  OnChosen(get, action, held, Get);
}

}  // namespace usage_adapter
