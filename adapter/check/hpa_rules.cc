#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "check/rules.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

std::string FixForUnserved(const std::string& name, const Metric& nearest) {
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
  return fmt::format(
      "use one of ours (the nearest is {}), or leave the APIService with the adapter "
      "that serves it",
      nearest.name);
}

// Null if the name is another adapter's, or only the running one knows it.
const Metric* CheckName(Manifest& metric, const std::string& namespace_name,
                        const HpaContext& context, std::vector<Finding>& findings) {
  const Catalogue& catalogue = context.options.catalogue;
  const std::string name = TextAt(metric, "name");
  if (const absl::StatusOr<const Metric*> known = catalogue.Find(name); known.ok()) return *known;
  if (context.is_served(RequestOf(metric, namespace_name))) return nullptr;
  const Metric& nearest = NearestMetric(name, catalogue);
  const std::string problem = fmt::format("usage-adapter has no metric \"{}\".", name);
  if (IsMisspellingOf(name, nearest)) {
    metric["name"] = nearest.name;
    findings.push_back({"misspelt-metric", problem, "The HPA shows <unknown> and holds.",
                        fmt::format("write name: {}", nearest.name)});
    return &nearest;
  }
  findings.push_back(
      {"unserved-metric", problem,
       "While usage-adapter has the APIService, the HPA shows <unknown> and does not scale down.",
       FixForUnserved(name, nearest),
       context.owns_group ? Finding::Severity::kError : Finding::Severity::kWarning});
  return nullptr;
}

std::optional<HpaRequest> CheckExternal(Manifest& external, const std::string& namespace_name,
                                        double tolerance, const HpaContext& context,
                                        std::vector<Finding>& findings) {
  const size_t before = findings.size();
  const Metric* metric = CheckName(external["metric"], namespace_name, context, findings);
  const std::optional<ParsedRequest> parsed =
      CheckSelector(external["metric"], namespace_name, context.options, findings);
  CheckTarget(external, metric, tolerance, findings);
  if (!parsed) return std::nullopt;
  CheckAnswerShape(external, *parsed, context.options, findings);
  CheckFollowsLoad(*metric, findings);
  const auto is_error = [](const Finding& finding) {
    return finding.severity == Finding::Severity::kError;
  };
  return HpaRequest{.request = {namespace_name, Lowercase(TextAt(external, "metric.name")),
                                parsed->selector.ToString()},
                    .metric = metric,
                    .bound = IsBound(*parsed, context.options),
                    .average_value = !At(external, "target.averageValue").is_null(),
                    .sound = std::ranges::none_of(std::span(findings).subspan(before), is_error)};
}

bool NamesWorkload(const std::string& selector) {
  return std::ranges::any_of(
      std::array{"deployment", "statefulset", "container", "label", "controller"},
      [&](const char* key) { return selector.find(key) != std::string::npos; });
}

bool NamesAnotherWorkload(const HpaRequest& asked, const Manifest& hpa) {
  const std::string kind = Lowercase(TextAt(hpa, "spec.scaleTargetRef.kind"));
  const std::string name = TextAt(hpa, "spec.scaleTargetRef.name");
  // A custom resource may well own a Deployment.
  if (!asked.bound || (kind != "deployment" && kind != "statefulset")) return false;
  const Selector selector = Selector::Parse(asked.request.selector).value_or(Selector());
  return std::ranges::any_of(selector.requirements(), [&](const Requirement& term) {
    if (term.key != "deployment" && term.key != "statefulset") return false;
    return !term.Matches(term.key == kind ? std::optional<std::string_view>(name) : std::nullopt);
  });
}

}  // namespace

std::string SubjectOf(std::string_view kind, const Manifest& object, const HpaContext& context) {
  const std::string namespace_name = TextAt(object, "metadata.namespace");
  return fmt::format("{} {}{}{}", kind, namespace_name.empty() ? "" : namespace_name + "/",
                     TextAt(object, "metadata.name"),
                     context.file.empty() ? "" : " in " + context.file);
}

Finding OtherWorkloadFinding(const HpaRequest& asked) {
  return {
      "other-workload",
      fmt::format("its selector, \"{}\", does not bind to its own pods.", asked.request.selector),
      asked.average_value ? "It gets the plain mean of the selected GPUs, which AverageValue "
                            "divides again, so it scales down under load."
                          : "It scales on the plain mean of the selected GPUs, which its own "
                            "replicas may not change.",
      "select the HPA's own workload, or remove the selector",
      asked.average_value ? Finding::Severity::kError : Finding::Severity::kWarning};
}

CheckedHpa CheckHpa(const Manifest& written, const HpaContext& context, Diagnosis& diagnosis) {
  ++diagnosis.hpas_checked;
  const std::string namespace_name = TextAt(written, "metadata.namespace");
  CheckedHpa checked{SubjectOf("HPA", written, context), TextAt(written, "metadata.name")};
  // Version 1 scales on CPU alone, and is still served.
  if (TextAt(written, "apiVersion") == "autoscaling/v1" && At(written, "spec.metrics").is_null()) {
    return checked;
  }

  Manifest hpa = written;
  std::vector<Finding> findings;
  CheckSchema(hpa, findings);
  ListMetricsOf(hpa, context, diagnosis);
  // Its ScaledObject is what its owner writes.
  if (IsKedas(hpa)) return checked;
  const double tolerance = ParseQuantity(TextAt(hpa, "spec.behavior.scaleUp.tolerance"))
                               .value_or(Hpa::kDefaultTolerance);
  for (size_t i = 0; At(hpa, "spec.metrics").is_array() && i < hpa["spec"]["metrics"].size(); ++i) {
    Manifest& entry = hpa["spec"]["metrics"][i];
    if (TextAt(entry, "external.metric.name").empty()) continue;
    if (auto request =
            CheckExternal(entry["external"], namespace_name.empty() ? "default" : namespace_name,
                          tolerance, context, findings)) {
      if (NamesAnotherWorkload(*request, hpa)) {
        findings.push_back(OtherWorkloadFinding(*request));
        request->sound = false;
      }
      checked.requests.push_back(*std::move(request));
    }
  }
  for (Finding& finding : findings) {
    if (hpa != written) finding.manifest = ToApplicableYaml(hpa);
    diagnosis.Add(checked.subject, std::move(finding));
  }
  return checked;
}

void CheckHpasOfFile(const std::vector<Manifest>& hpas, const HpaContext& context,
                     Diagnosis& diagnosis) {
  std::map<std::tuple<std::string, std::string, std::string>, const Manifest*> askers;
  for (const Manifest& hpa : hpas) {
    const CheckedHpa checked = CheckHpa(hpa, context, diagnosis);
    for (const auto& [request, metric, bound, average_value, sound] : checked.requests) {
      if (!bound || NamesWorkload(request.selector)) continue;
      const Manifest& first =
          *askers.try_emplace({request.namespace_name, request.metric, request.selector}, &hpa)
               .first->second;
      const std::string workload = TextAt(hpa, "spec.scaleTargetRef.name");
      if (TextAt(first, "spec.scaleTargetRef.name") == workload) continue;
      diagnosis.Add(
          checked.subject,
          {"same-request",
           fmt::format("HPA {} asks for {} in the same words.", TextAt(first, "metadata.name"),
                       request.metric),
           "If both run in one namespace, the adapter cannot tell whose pods to count, and answers "
           "neither.",
           fmt::format(
               "give each a selector for its own workload, such as matchLabels: {{deployment: {}}}",
               workload),
           Finding::Severity::kWarning});
    }
  }
}

}  // namespace usage_adapter
