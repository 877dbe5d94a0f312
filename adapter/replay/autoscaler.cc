#include "replay/autoscaler.h"

#include <cmath>

#include "base/text.h"
#include "check/rules.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

// A manifest that would not work in a cluster has no result. An old version and a target that is
// too high are among the things that people come to put right.
absl::Status CheckFindings(const Diagnosis& diagnosis, Autoscaler& autoscaler) {
  std::vector<std::string> errors;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.id == "removed-api") autoscaler.is_of_removed_version = true;
    if (finding.id == "removed-api" || finding.id == "unreachable-target") continue;
    if (finding.id == "unserved-metric") {
      errors.push_back(fmt::format(
          "{} A metric that the config defines or passes through needs --config", finding.problem));
    } else if (finding.severity == Finding::Severity::kError) {
      errors.push_back(fmt::format("{} Fix: {}", finding.problem, finding.fix));
    }
  }
  return errors.empty() ? absl::OkStatus() : BadRequest("{}", Join(errors, ". "));
}

absl::Status ReadHpa(const Manifest& written, const HpaContext& context, Autoscaler& autoscaler) {
  Diagnosis diagnosis;
  const CheckedHpa checked = CheckHpa(written, context, diagnosis);
  RETURN_IF_ERROR(CheckFindings(diagnosis, autoscaler));
  if (!checked.hpa.scaled_object.empty())
    return BadRequest("KEDA made this HPA; give its ScaledObject, {}", checked.hpa.scaled_object);
  if (checked.requests.empty())
    return BadRequest("spec.metrics has none of the adapter's metrics, such as gpu_duty_cycle");
  if (checked.hpa.metrics.size() > 1) {
    return BadRequest(
        "spec.metrics has {} metrics, and a load is of one; give a copy with only that",
        checked.hpa.metrics.size());
  }
  const HpaRequest& asked = checked.requests.front();
  if (asked.watches_others)
    return BadRequest("its metric is of another workload's pods, so its replicas do not share it");
  if (checked.hpa.has_resource_metric)
    autoscaler.notes.emplace_back("The HPA's CPU and memory metrics are left out.");
  autoscaler.hpa_name = checked.hpa.name;
  autoscaler.plan = asked.plan;
  autoscaler.scenario.hpa = checked.hpa;
  autoscaler.scenario.hpa.metrics = {asked.listed};
  // The checks have lowered one that is too high.
  autoscaler.scenario.hpa.metrics.front().target = checked.hpa.metrics.front().target;
  autoscaler.manifest = std::make_shared<Manifest>(checked.corrected);
  autoscaler.target_pointer = fmt::format("/spec/metrics/{}/{}/target/{}", asked.index, asked.key,
                                          FieldOf(asked.listed.type));
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CountAt(const Manifest& object, const char* path, int64_t otherwise,
                                int64_t least) {
  const Manifest& count = At(object, path);
  if (count.is_null()) return otherwise;
  if (count.is_number_integer() && count >= least && count <= std::numeric_limits<int32_t>::max())
    return count.get<int64_t>();
  return BadRequest("{} must be a whole number of {} or more", path, least);
}

// Gives the place of the one trigger that is not on CPU or memory.
absl::StatusOr<size_t> FindTrigger(const Manifest& triggers, Autoscaler& autoscaler) {
  std::vector<size_t> places;
  for (size_t i = 0; i < triggers.size(); ++i) {
    const std::string type = TextAt(triggers[i], "type");
    if (type != "cpu" && type != "memory") places.push_back(i);
  }
  if (places.size() < triggers.size())
    autoscaler.notes.emplace_back("The ScaledObject's CPU and memory triggers are left out.");
  if (places.size() > 1) {
    return BadRequest(
        "spec.triggers has {} triggers, and a load is of one; give a copy with only that",
        places.size());
  }
  if (places.empty() || !TextAt(triggers[places[0]], "type").starts_with("external"))
    return BadRequest("spec.triggers has no external trigger on one of the adapter's metrics");
  return places[0];
}

// It stands for the HPA that KEDA would make of it.
absl::Status ReadScaledObject(const Manifest& written, const HpaContext& context,
                              Autoscaler& autoscaler) {
  if (TextAt(written, "kind") == "ScaledJob")
    return BadRequest("a ScaledJob has no replicas to scale; give an HPA or a ScaledObject");
  if (!At(written, "spec.advanced.scalingModifiers.formula").is_null())
    return BadRequest("a formula of scalingModifiers cannot be simulated");
  for (const char* field : {"metadata.name", "spec.scaleTargetRef.name"}) {
    if (TextAt(written, field).empty()) return BadRequest("it has no {}", field);
  }
  Diagnosis diagnosis;
  CheckScaledObject(written, /*owned=*/nullptr, context, diagnosis);
  RETURN_IF_ERROR(CheckFindings(diagnosis, autoscaler));
  ASSIGN_OR_RETURN(const size_t place, FindTrigger(At(written, "spec.triggers"), autoscaler));
  const Manifest& trigger = At(written, "spec.triggers")[place];
  ScaledObject::Metadata metadata;
  for (const auto& [key, value] : At(trigger, "metadata").items())
    metadata[key] = TextAt(value, "");
  ASSIGN_OR_RETURN(const TriggerMetadata read, TriggerMetadata::From(metadata));
  ASSIGN_OR_RETURN(
      autoscaler.plan,
      Plan::Make({autoscaler.namespace_name.empty() ? "default" : autoscaler.namespace_name,
                  read.metric, read.selector},
                 context.options));
  RETURN_IF_ERROR(read.CheckTarget(*autoscaler.plan.metric));

  ASSIGN_OR_RETURN(const int64_t least, CountAt(written, "spec.minReplicaCount", 0, 0));
  ASSIGN_OR_RETURN(const int64_t most,
                   CountAt(written, "spec.maxReplicaCount", 100, std::max<int64_t>(1, least)));
  ASSIGN_OR_RETURN(const int64_t idle, CountAt(written, "spec.idleReplicaCount", least, 0));
  ASSIGN_OR_RETURN(const int64_t polling, CountAt(written, "spec.pollingInterval", 30, 1));
  ASSIGN_OR_RETURN(const int64_t cooldown, CountAt(written, "spec.cooldownPeriod", 300, 0));
  autoscaler.scenario.keda = {read, absl::Seconds(polling), absl::Seconds(cooldown), idle == 0};

  const Manifest& config = At(written, "spec.advanced.horizontalPodAutoscalerConfig");
  autoscaler.hpa_name = TextAt(config, "name");
  if (autoscaler.hpa_name.empty()) autoscaler.hpa_name = "keda-hpa-" + autoscaler.name;
  Hpa& hpa = autoscaler.scenario.hpa;
  hpa = ModelOf({{"spec", {{"behavior", At(config, "behavior")}}}});
  const std::string kind = TextAt(written, "spec.scaleTargetRef.kind");
  hpa.target = {"", kind.empty() ? "Deployment" : kind,
                TextAt(written, "spec.scaleTargetRef.name")};
  hpa.min_replicas = std::max<int64_t>(1, least);
  hpa.max_replicas = most;
  hpa.metrics = {
      {read.metric, autoscaler.plan.selector,
       TextAt(trigger, "metricType") == "Value" ? TargetType::kValue : TargetType::kAverageValue,
       FormatQuantity(read.target)}};
  autoscaler.manifest = std::make_shared<Manifest>(written);
  autoscaler.target_pointer = fmt::format("/spec/triggers/{}/metadata/target", place);
  return absl::OkStatus();
}

// Turns the request into one of the simulated workload, whose pods have none of the real labels.
absl::Status FitToSimulation(Autoscaler& autoscaler) {
  const Metric& metric = *autoscaler.plan.metric;
  Hpa& hpa = autoscaler.scenario.hpa;
  HpaMetric& listed = hpa.metrics.front();
  if (metric.signal == Signal::kNone &&
      (metric.IsPercentage() || listed.source != MetricType::kExternal))
    return BadRequest("how replicas share {} is not known, so it cannot be simulated", listed.name);
  if (const int64_t limit = autoscaler.scenario.options.max_replicas; hpa.max_replicas > limit) {
    return BadRequest("{} is {}, and the limit is {} (limits.replicas)", autoscaler.MaxField(),
                      hpa.max_replicas, limit);
  }
  autoscaler.workload = hpa.target;
  autoscaler.metric_name = listed.name;
  autoscaler.target = Goal::Of(hpa, listed).target;
  hpa.name = autoscaler.name;
  hpa.last_scale_time = Instant::InfinitePast();

  std::vector<Requirement> terms = listed.selector.requirements();
  std::erase_if(terms, [&](const Requirement& term) {
    // A total's increase in its window is the load already.
    return term.key != "window" || metric.unit == Unit::kTotal || metric.scope == Scope::kGoogle;
  });
  listed.selector = Selector(std::move(terms));
  if (listed.source == MetricType::kObject) {
    listed.object = {"", "Namespace"};
    if (!metric.IsPerPod()) listed = {listed.name, listed.selector, listed.type, listed.target};
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Autoscaler> Autoscaler::Read(const std::string& text, const std::string& path,
                                            const std::optional<AnswerOptions>& options) {
  ASSIGN_OR_RETURN(const ManifestFile file, ReadManifests(text, path));
  if (const size_t count = file.hpas.size() + file.scaled.size(); count != 1) {
    return count == 0 ? BadRequest("{} holds no HorizontalPodAutoscaler or ScaledObject", path)
                      : BadRequest("{} holds {} HPAs or ScaledObjects; give one", path, count);
  }
  const HpaContext context = HpaContext::With(options);
  const Manifest& written = file.hpas.empty() ? file.scaled.front() : file.hpas.front();
  Autoscaler autoscaler{.namespace_name = TextAt(written, "metadata.namespace"),
                        .name = TextAt(written, "metadata.name"),
                        .scenario = {.options = context.options}};
  RETURN_IF_ERROR(WithContext(
      path, (file.hpas.empty() ? ReadScaledObject : ReadHpa)(written, context, autoscaler)));
  RETURN_IF_ERROR(WithContext(path, FitToSimulation(autoscaler)));
  return autoscaler;
}

std::string Autoscaler::YamlOf(const Change& change) const {
  Manifest changed = *manifest;
  Manifest patch = Manifest::object();
  const auto set = [&](const char* field, std::optional<int64_t> count) {
    if (count) patch[field] = changed["spec"][field] = *count;
  };
  set(MinField(), change.min_replicas);
  set(MaxField(), change.max_replicas);
  if (change.target) {
    changed[Manifest::json_pointer(target_pointer)] = FormatQuantity(*change.target);
    const char* list = scenario.keda ? "triggers" : "metrics";
    patch[list] = changed["spec"][list];
  }
  return ToApplicableYaml(is_of_removed_version ? changed : Manifest{{"spec", patch}});
}

}  // namespace usage_adapter
