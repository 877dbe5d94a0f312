#include <algorithm>

#include "base/text.h"
#include "hpa/status.h"
#include "hpa/steering.h"

namespace usage_adapter {
namespace {

absl::Status CheckSendable(const Selector& selector) {
  for (const Requirement& term : selector.requirements()) {
    const auto is_sendable = [](const std::string& value) {
      return value.empty() || IsLabelValue(value);
    };
    if (IsLabelKey(term.key) && std::ranges::all_of(term.values, is_sendable)) continue;
    return BadRequest(
        "the HPA controller cannot send the selector term {}, and so never asks. Keys and values "
        "have up to 63 letters, digits, dots, dashes and underscores",
        Excerpt(term.ToString(), 100));
  }
  return absl::OkStatus();
}

absl::StatusOr<MetricRequest> RequestOf(const std::string& namespace_name,
                                        const NamespaceView& view, const Hpa& hpa,
                                        const HpaMetric& metric) {
  RETURN_IF_ERROR(CheckSendable(metric.selector));
  std::optional<Subject> subject = view.SubjectOf(hpa, metric);
  if (!subject) return WorkloadOf(view, hpa).status();
  // The controller lower-cases only an external name, which matters where Google has one in both
  // cases.
  return MetricRequest{namespace_name, subject->Exists() ? metric.name : Lowercase(metric.name),
                       metric.selector.ToString(), *std::move(subject)};
}

HpaQuestion QuestionOfTrigger(const std::string& namespace_name, const Hpa& hpa, size_t index,
                              const ScaledObject::Metadata& metadata) {
  const absl::StatusOr<TriggerMetadata> read = TriggerMetadata::From(metadata);
  HpaQuestion question{.metric = metadata.contains("metric") ? metadata.at("metric") : "",
                       .index = index,
                       .trigger = ScalerTrigger{hpa.scaled_object, read.ok() ? read->target : 0}};
  if (!read.ok()) {
    question.request = read.status();
    return question;
  }
  question.request = MetricRequest{namespace_name, read->metric, read->selector};
  const auto listed = std::ranges::find(
      hpa.metrics, fmt::format("s{}-{}", index, ScalerName(read->metric)), &HpaMetric::name);
  if (listed != hpa.metrics.end()) question.listed = &*listed;
  return question;
}

// Without the ScaledObject the selectors are unknown, and a guess could give another figure than
// KEDA gets.
std::vector<HpaQuestion> QuestionsOfUnread(const Hpa& hpa, const absl::Status& watch,
                                           const Catalogue& catalogue) {
  std::vector<HpaQuestion> questions;
  for (const HpaMetric& listed : hpa.metrics) {
    for (const Metric* metric : catalogue.Known()) {
      if (watch.ok() || !IsScalerNameOf(listed.name, metric->name)) continue;
      questions.push_back({std::string(metric->name), questions.size(), &listed,
                           WithContext("its ScaledObject cannot be read", watch), ScalerTrigger()});
    }
  }
  return questions;
}

void AppendPodsOf(const MetricRequest& request, const Hpa& hpa, const World& world,
                  std::vector<const Pod*>& pods) {
  const absl::StatusOr<Plan> plan = Plan::Make(request, QueryOptions());
  const absl::StatusOr<DescribedPods> described =
      plan.ok() ? DescribedPods::Of(*plan, world) : plan.status();
  if (!plan.ok() || !described.ok()) return;
  const NamespaceView& view = world.cluster->Namespace(request.namespace_name);
  const auto is_picked = [&](const Pod* pod) {
    return described->Has(*pod) && SelectsPod(*plan, *view.FindPod(pod->name));
  };
  const Workload* own = view.FindWorkload(hpa.target);
  if (own != nullptr && std::ranges::any_of(own->pods, is_picked)) {
    std::ranges::copy(own->pods, std::back_inserter(pods));
  } else if ((own != nullptr && !own->pods.empty()) || !CouldSelect(*plan, hpa.target)) {
    for (const NamespaceView::PodEntry& entry : view.pods()) {
      if (is_picked(entry.pod.get())) pods.push_back(entry.pod.get());
    }
  }
}

}  // namespace

std::vector<HpaQuestion> QuestionsOf(const std::string& namespace_name, const Hpa& hpa,
                                     const World& world, const Catalogue& catalogue) {
  const NamespaceView& view = world.cluster->Namespace(namespace_name);
  std::vector<HpaQuestion> questions;
  if (hpa.scaled_object.empty()) {
    for (size_t i = 0; i < hpa.metrics.size(); ++i) {
      const HpaMetric& listed = hpa.metrics[i];
      if (!IsGkesOwn(listed.name))
        questions.push_back(
            {listed.name, i, &listed, RequestOf(namespace_name, view, hpa, listed)});
    }
    return questions;
  }
  const ScaledObject* owner = view.FindScaledObject(hpa.scaled_object);
  if (owner == nullptr)
    return QuestionsOfUnread(hpa, world.cluster->scaled_objects_health.At(world.now.instant),
                             catalogue);
  for (const auto& [index, metadata] : owner->triggers) {
    if (IsOurTrigger(metadata, catalogue))
      questions.push_back(QuestionOfTrigger(namespace_name, hpa, index, metadata));
  }
  return questions;
}

std::vector<const Pod*> PodsAskedAbout(const std::string& namespace_name, const Hpa& hpa,
                                       std::span<const std::string_view> metrics,
                                       const World& world) {
  const NamespaceView& view = world.cluster->Namespace(namespace_name);
  const bool is_kedas = !hpa.scaled_object.empty();
  const auto is_wanted = [&](std::string_view name) {
    return std::ranges::any_of(metrics, [&](std::string_view metric) {
      return EqualsIgnoringCase(name, metric) || (is_kedas && IsScalerNameOf(name, metric));
    });
  };
  const bool is_listed = std::ranges::any_of(hpa.metrics, is_wanted, &HpaMetric::name);
  // Without the ScaledObject the selector is unknown, and its own pods are the likeliest.
  if (is_kedas && view.FindScaledObject(hpa.scaled_object) == nullptr) {
    const Workload* own = view.FindWorkload(hpa.target);
    return is_listed && own != nullptr ? own->pods : std::vector<const Pod*>();
  }
  std::vector<const Pod*> pods;
  // Under a formula, KEDA's HPA lists none of its triggers.
  if (!is_listed && !is_kedas) return pods;
  for (const HpaQuestion& question : QuestionsOf(namespace_name, hpa, world, Catalogue())) {
    if (is_wanted(question.metric) && question.request.ok())
      AppendPodsOf(*question.request, hpa, world, pods);
  }
  return pods;
}

}  // namespace usage_adapter
