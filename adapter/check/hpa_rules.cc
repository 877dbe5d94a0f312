#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "check/rules.h"
#include "hpa/controller.h"
#include "kube/watch/decode.h"

namespace usage_adapter {
namespace {

std::string FixForUnserved(const HpaMetric& listed, const Metric& nearest) {
  const std::string& name = listed.name;
  if (const auto of_pods = Catalogue().Find(name, Subject::EachPod({})); of_pods.ok())
    return fmt::format("write name: {}", (*of_pods)->feed);
  if (name.find('/') != std::string::npos) {
    return "write | for each /, since Kubernetes allows no / in a metric's name";
  }
  if (name.find('|') != std::string::npos) {
    return fmt::format(
        "add {} to passthrough.prefixes, or leave the APIService with the adapter that serves it",
        GooglePrefixOf(name));
  }
  if (IsConfigurable(name)) {
    return "define it under metrics in the adapter's config, and give check that --config";
  }
  if (listed.source != MetricType::kExternal) {
    return "for the GPUs' load write name: gpu_duty_cycle. Otherwise define it under metrics with "
           "perPod, pass it through, or leave the APIServices with the adapter that serves it "
           "(docs/migrating.md)";
  }
  return fmt::format(
      "use one of ours (the nearest is {}), or leave the APIService with the adapter "
      "that serves it",
      nearest.name);
}

// Null if the name is another adapter's, or only the running one knows it.
const Metric* CheckName(MetricSource source, const std::string& namespace_name,
                        const HpaContext& context, std::vector<Finding>& findings) {
  const Catalogue& catalogue = context.options.catalogue;
  const HpaMetric listed = source.Model();
  const std::string& name = listed.name;
  const absl::StatusOr<const Metric*> known = catalogue.Find(name, listed.subject());
  if (known.ok()) return *known;
  if (!IsOfUnknownName(known.status())) {
    findings.push_back({"bad-field", fmt::format("{}.", MessageOf(known.status())),
                        "The adapter answers with a 404, so the HPA shows <unknown> and holds.",
                        "change the metric's type, or its describedObject"});
    return nullptr;
  }
  if (context.is_served({namespace_name, name, listed.selector.ToString(), listed.subject()}))
    return nullptr;
  const Metric& nearest = catalogue.Nearest(name);
  const std::string problem = fmt::format("usage-adapter has no metric \"{}\".", name);
  if (IsMisspellingOf(name, nearest)) {
    source.fields["metric"]["name"] = nearest.name;
    findings.push_back({"misspelt-metric", problem, "The HPA shows <unknown> and holds.",
                        fmt::format("write name: {}", nearest.name)});
    return &nearest;
  }
  findings.push_back(
      {"unserved-metric", problem,
       "While usage-adapter has the APIService, the HPA shows <unknown> and does not scale down.",
       FixForUnserved(listed, nearest),
       context.install.For(source.type).ours ? Finding::Severity::kError
                                             : Finding::Severity::kWarning});
  return nullptr;
}

// Whether a cluster's HPA gets this metric from elsewhere, so that our rules do not apply.
bool IsAnothers(const HpaMetric& listed, const HpaContext& context) {
  if (IsGkesOwn(listed.name)) return true;
  const GroupHolder& holder = context.install.For(listed.source);
  // Whoever has not installed us for the custom group may be about to move the external one.
  const bool stays = listed.source != MetricType::kExternal || context.install.custom.ours;
  const bool ours_alone = listed.name.find('|') == std::string::npos &&
                          context.options.catalogue.Find(listed.name).ok();
  return holder.exists && !holder.ours && !holder.kedas && stays && !ours_alone;
}

std::optional<HpaRequest> CheckMetric(MetricSource source, const std::string& namespace_name,
                                      const Hpa& hpa, const HpaContext& context,
                                      std::vector<Finding>& findings) {
  const Metric* metric = CheckName(source, namespace_name, context, findings);
  std::optional<HpaRequest> asked = CheckSelector(source, namespace_name, context, findings);
  CheckTarget(source, metric, hpa.scale_up.tolerance, findings);
  if (!asked) return std::nullopt;
  CheckAnswerShape(source, *asked, findings);
  CheckFollowsLoad(*metric, findings);
  asked->listed = source.Model();
  // A custom resource may well own a Deployment.
  if (asked->IsOwn() && hpa.target.IsWatched() && !CouldSelect(asked->plan, hpa.target)) {
    findings.push_back(OtherWorkloadFinding(*asked));
    asked->bound = false;
    // Where that is an error, the only cure is to select its own pods.
    asked->watches_others = findings.back().severity == Finding::Severity::kWarning;
  }
  return asked;
}

void CheckCanWake(const CheckedHpa& checked, std::vector<Finding>& findings) {
  const Hpa& hpa = checked.hpa;
  if (hpa.min_replicas > 0 || checked.requests.empty()) return;
  constexpr const char* kStaysAtZero = "Once it has scaled the workload to zero, it stays there.";
  const auto per_pod = std::ranges::count_if(checked.requests, [](const HpaRequest& asked) {
    return asked.IsOwn() && asked.listed.source != MetricType::kPods;
  });
  const auto of_pods = std::ranges::count(hpa.metrics, MetricType::kPods, &HpaMetric::source);
  if (per_pod + of_pods == std::ssize(hpa.metrics)) {
    findings.push_back(
        {"cannot-wake", "minReplicas is 0, but its metrics are measured on its own pods.",
         kStaysAtZero,
         "write minReplicas: 1, or add a metric of the waiting work, such as queue_pending_mb"});
  } else if (Controller().Limit(hpa, 0, 1, {}) == 0) {
    findings.push_back({"cannot-wake",
                        "minReplicas is 0, but behavior.scaleUp allows no step from 0.",
                        kStaysAtZero, "add a scaleUp policy of type Pods"});
  }
}

// A file's bound requests and their HPAs, by namespace, metric, selector and object.
using FileAsker = std::pair<const CheckedHpa*, const HpaRequest*>;
using Askers = std::map<std::tuple<std::string, std::string, Selector, MetricType, WorkloadRef>,
                        std::vector<FileAsker>>;

Askers::key_type KeyOf(const CheckedHpa& checked, const HpaRequest& asked) {
  // A Pods request has its workload's selector.
  const MetricType type = asked.listed.source;
  return {checked.namespace_name, asked.name, asked.plan.selector, type,
          type == MetricType::kPods ? checked.hpa.target : asked.plan.subject.object};
}

// Reports each request of `checked` that clashes with another HPA's, and adds its term to it.
void CheckClashes(CheckedHpa& checked, const Askers& askers, std::vector<Finding>& findings) {
  for (const HpaRequest& asked : checked.requests) {
    const auto same = askers.find(KeyOf(checked, asked));
    if (same == askers.end() || !(asked.bound || asked.watches_others)) continue;
    const auto clash = std::ranges::find_if(same->second, [&](const FileAsker& theirs) {
      return theirs.first != &checked &&
             (asked.watches_others || Clash(*asked.plan.metric, {&checked.hpa, &asked.listed},
                                            {&theirs.first->hpa, &theirs.second->listed}));
    });
    // A manifest of the same name replaces this one, as in another environment.
    if (clash == same->second.end() || clash->first->hpa.name == checked.hpa.name) continue;
    const CheckedHpa* other = clash->first;
    const Requirement term = TermFor(asked.plan, checked.hpa, other->hpa);
    Manifest& metric = checked.corrected["spec"]["metrics"][asked.index][asked.key]["metric"];
    if (!At(metric, "selector").is_object()) metric["selector"] = Manifest::object();
    metric["selector"]["matchLabels"][term.key] = term.values[0];
    findings.push_back(
        {"same-request",
         fmt::format("HPA {} asks for {} in the same words.", other->hpa.name, asked.name),
         "In one namespace, the adapter cannot tell whose pods to count, and answers neither.",
         fmt::format("add matchLabels: {{{}: {}}} to its metric's selector", term.key,
                     term.values[0])});
  }
}

}  // namespace

void CheckFollowsLoad(const Metric& metric, std::vector<Finding>& findings) {
  if (const absl::Status scalable = CheckScalable(metric); !scalable.ok()) {
    findings.push_back({"unserved-metric", fmt::format("{}.", MessageOf(scalable)),
                        "It would add up other HPAs' counts.",
                        "use a metric of the load, such as gpu_duty_cycle"});
  }
  if (metric.follows_load) return;
  findings.push_back(
      {"memory-metric", fmt::format("the HPA scales on {}.", metric.name),
       "Servers that reserve GPU memory at start, such as vLLM and TGI, never lower it, so the "
       "HPA would not scale down.",
       "use gpu_duty_cycle, unless this workload's memory follows its load",
       Finding::Severity::kWarning});
}

std::string SubjectOf(std::string_view kind, const Manifest& object, const HpaContext& context) {
  const std::string namespace_name = TextAt(object, "metadata.namespace");
  return fmt::format("{} {}{}{}", kind, namespace_name.empty() ? "" : namespace_name + "/",
                     TextAt(object, "metadata.name"),
                     context.file.empty() ? "" : " in " + context.file);
}

Finding OtherWorkloadFinding(const HpaRequest& asked) {
  // A total is just what AverageValue expects.
  const bool is_total = asked.plan.reducer == kSum;
  const bool average = asked.listed.type == TargetType::kAverageValue && !is_total;
  const char* rightly =
      is_total ? "It scales on the total of the selected pods, and holds if there are none."
               : "It scales on the plain mean of the selected GPUs, which its own replicas may not "
                 "change.";
  return {"other-workload",
          asked.listed.source == MetricType::kObject && asked.plan.selector.requirements().empty()
              ? fmt::format("it describes {}, which has none of its own pods.",
                            asked.listed.object.ToString())
              : fmt::format("its selector, \"{}\", does not bind to its own pods.",
                            asked.plan.selector.ToString()),
          average ? "It gets the plain mean of the selected GPUs, which AverageValue "
                    "divides again, so it scales down under load."
                  : rightly,
          "select or describe the HPA's own workload, or remove the selector",
          average ? Finding::Severity::kError : Finding::Severity::kWarning};
}

CheckedHpa CheckHpa(const Manifest& written, const HpaContext& context, Diagnosis& diagnosis) {
  ++diagnosis.hpas_checked;
  const std::string namespace_name = TextAt(written, "metadata.namespace");
  CheckedHpa checked{SubjectOf("HPA", written, context),
                     namespace_name.empty() ? "default" : namespace_name};
  Manifest hpa = written;
  std::vector<Finding> findings;
  CheckSchema(hpa, findings);
  checked.hpa = ModelOf(hpa);
  ListMetricsOf(checked, context, diagnosis);
  // Its ScaledObject is what its owner writes.
  if (!checked.hpa.scaled_object.empty()) return checked;
  for (size_t i = 0; At(hpa, "spec.metrics").is_array() && i < hpa["spec"]["metrics"].size(); ++i) {
    Manifest& entry = hpa["spec"]["metrics"][i];
    for (const auto& [key, type] : kMetricSources) {
      if (TextAt(At(entry, key), "metric.name").empty()) continue;
      const MetricSource source{entry[key], type};
      if (IsAnothers(source.Model(), context)) continue;
      if (auto request =
              CheckMetric(source, checked.namespace_name, checked.hpa, context, findings)) {
        request->index = i;
        request->key = key;
        checked.requests.push_back(*std::move(request));
      }
    }
  }
  CheckCanWake(checked, findings);
  checked.corrected = hpa;
  checked.faulty = std::ranges::count(findings, Finding::Severity::kError, &Finding::severity) > 0;
  const std::string correction = findings.empty() || hpa == written ? "" : ToApplicableYaml(hpa);
  for (Finding& finding : findings) {
    finding.manifest = correction;
    diagnosis.Add(checked.subject, std::move(finding));
  }
  return checked;
}

void SuggestRequestsInFlight(const CheckedHpa& checked, Diagnosis& diagnosis) {
  const auto has = [&](auto is_such) {
    return std::ranges::any_of(checked.requests, [&](const HpaRequest& asked) {
      return asked.IsOwn() && is_such(*asked.plan.metric);
    });
  };
  if (!has([](const Metric& metric) { return metric.keys.Has(Field::kGpu); }) ||
      has(std::mem_fn(&Metric::asks_pods)))
    return;
  diagnosis.notes.push_back(fmt::format(
      "The pods of {} look like model servers. One request can keep a GPU as busy as fifty, so "
      "inference_requests follows their load better; see docs/model-servers.md.",
      checked.subject));
}

void CheckHpasOfFile(const std::vector<Manifest>& hpas, const HpaContext& context,
                     Diagnosis& diagnosis) {
  std::vector<CheckedHpa> all;
  std::vector<Diagnosis> of_each(hpas.size());
  all.reserve(hpas.size());
  for (size_t i = 0; i < hpas.size(); ++i) all.push_back(CheckHpa(hpas[i], context, of_each[i]));
  Askers askers;
  std::map<std::pair<std::string, WorkloadRef>, std::string> scalers;
  for (size_t i = 0; i < all.size(); ++i) {
    const CheckedHpa& checked = all[i];
    if (context.model_servers.contains({TextAt(hpas[i], "metadata.namespace"), checked.hpa.target}))
      SuggestRequestsInFlight(checked, diagnosis);
    const std::string& first =
        scalers.try_emplace({checked.namespace_name, checked.hpa.target}, checked.hpa.name)
            .first->second;
    if (first != checked.hpa.name && !checked.hpa.target.name.empty()) {
      of_each[i].findings.push_back(
          {"same-target",
           fmt::format("HPA {} scales {} too.", first, checked.hpa.target.ToString()),
           "In one namespace, the HPA controller runs neither and reports AmbiguousSelector.",
           "list all the metrics in one HPA", Finding::Severity::kWarning});
    }
    for (const HpaRequest& asked : checked.requests) {
      if (asked.bound) askers[KeyOf(checked, asked)].emplace_back(&checked, &asked);
    }
  }
  for (size_t i = 0; i < hpas.size(); ++i) {
    std::vector<Finding>& findings = of_each[i].findings;
    const size_t before = findings.size();
    CheckClashes(all[i], askers, findings);
    // One correction holds every fix.
    const bool gained_terms = findings.size() > before;
    for (Finding& finding : findings) {
      if (gained_terms) finding.manifest = ToApplicableYaml(all[i].corrected);
      diagnosis.Add(all[i].subject, std::move(finding));
    }
    std::ranges::move(of_each[i].metrics, std::back_inserter(diagnosis.metrics));
    ++diagnosis.hpas_checked;
  }
}

}  // namespace usage_adapter
