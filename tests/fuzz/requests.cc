// What callers type: paths, selectors, quantities, times, prices, queries, and KEDA's triggers.

#include <cmath>

#include "api/common/hpa_status.h"
#include "api/custom_metrics/custom_metrics.h"
#include "api/external_metrics/external_metrics.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "fuzz/targets.h"
#include "hpa/hpa.h"
#include "http/client/http_client.h"
#include "model/quantity.h"
#include "model/selector.h"
#include "model/share_usage.h"
#include "query/plan.h"
#include "report/prices.h"
#include "sources/common/query_names.h"
#include "support/fleet.h"

namespace usage_adapter {
namespace {

// The filter without what it quotes.
std::string StructureOf(std::string_view filter) {
  std::string structure;
  bool quoted = false;
  for (size_t i = 0; i < filter.size(); ++i) {
    if (filter[i] == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      structure += filter[i];
    } else if (filter[i] == '\\') {
      ++i;
    }
  }
  Require(!quoted, "a filter's quotes are closed");
  return structure;
}

void CheckSelector(const Selector& selector) {
  const absl::StatusOr<Selector> again = Selector::Parse(selector.ToString());
  Require(again.ok() && *again == selector, "a selector reads back as itself");
  if (const auto query = GoogleQuery::From("custom.googleapis.com|depth", selector); query.ok()) {
    Require(StructureOf(query->Filter(query->type)).find(" OR ") == std::string::npos,
            "a selector only narrows a filter");
  }
}

void CheckAnswer(const std::string& selector) {
  Fleet fleet;
  fleet.AddDeployment("web", {12.5, 99.9, std::nullopt});
  fleet.AddHpa("web", TargetType::kAverageValue, "50", "deployment=web");
  Trace trace;
  const absl::StatusOr<Answer> answer = fleet.Ask(selector, "gpu_duty_cycle", &trace);
  if (!answer.ok()) return;
  Require(!answer->items.empty(), "no data is an error");
  for (const Item& item : answer->items) {
    Require(item.value >= 0 && item.value <= 100 && item.value == std::floor(item.value),
            "a percentage is whole, from 0 to 100");
  }
}

// A target is what follows a group's version, such as /namespaces/ml/pods/*/gpu_duty_cycle.
void CheckTarget(std::string_view target) {
  HttpRequest request;
  if (!target.starts_with('/') || !request.SetTarget(target).ok() || request.path.empty()) return;
  static const AnswerOptions options;
  static const World world = [] {
    Fleet fleet;
    fleet.AddDeployment("web", {12.5, 99.9, std::nullopt});
    fleet.AddHpa("web", TargetType::kAverageValue).metrics[0].source = MetricType::kPods;
    return fleet.Snapshot();
  }();
  for (const MetricsGroup& group : {ExternalMetricsGroup(), CustomMetricsGroup()}) {
    for (const ApiGroup& version : VersionsOf(group.group)) {
      ParseStatusPath(version, request.path, request).IgnoreError();
      const absl::StatusOr<Reading> reading = group.parse(version, request.path, request);
      if (!reading.ok()) continue;
      const std::string& name = reading->request.namespace_name;
      Require(reading->access.namespace_name == name, "the namespace read is the one reviewed");
      if (!name.empty() && !CheckNamespaceName(name).ok()) continue;
      const absl::StatusOr<Plan> plan = Plan::Make(reading->request, options);
      // The router answers for hpa_status itself.
      if (!plan.ok() || plan->metric->scope == Scope::kHpa) continue;
      Trace trace;
      const absl::StatusOr<Answer> answer = AnswerPlan(*plan, world, options, &trace);
      if (!answer.ok()) continue;
      Require(JsonDocument::Parse(group.write(*reading, *plan->metric, *answer, &trace)).ok(),
              "an answer is valid JSON");
    }
  }
}

// Each line is KEY:VALUE.
void CheckTrigger(std::string_view input) {
  ScaledObject::Metadata metadata;
  for (const std::string& line : Split(input, '\n')) {
    if (const size_t colon = line.find(':'); colon != std::string::npos)
      metadata[line.substr(0, colon)] = line.substr(colon + 1);
  }
  const absl::StatusOr<TriggerMetadata> trigger = TriggerMetadata::From(metadata);
  if (!trigger.ok()) return;
  Require(trigger->target >= 0 && trigger->activation_threshold >= 0 &&
              std::isfinite(trigger->target + trigger->activation_threshold),
          "a trigger's numbers are finite, and not negative");
  Require(IsScalerNameOf("s0-" + ScalerName(trigger->metric), trigger->metric),
          "a metric is known again by the name that KEDA lists");
  Fleet fleet;
  IsOurTrigger(metadata, fleet.options.catalogue);
  const auto plan = Plan::Make({"ml", trigger->metric, trigger->selector}, fleet.options);
  if (!plan.ok() || plan->metric->scope == Scope::kHpa) return;
  trigger->CheckTarget(*plan->metric).IgnoreError();
  fleet.AddDeployment("web", {12.5, 99.9, std::nullopt});
  fleet.AddHpa("web", TargetType::kAverageValue, "50", "", "s0-gpu-duty-cycle").scaled_object =
      "web";
  const ScalerTrigger asker{"web", trigger->target};
  AnswerPlan(*plan, fleet.Snapshot(), fleet.options, nullptr, &asker).IgnoreError();
}

}  // namespace

void FuzzRequests(std::string_view input) {
  const std::string text(input);
  if (const auto selector = Selector::Parse(input); selector.ok()) {
    CheckSelector(*selector);
    CheckAnswer(text);
  }
  CheckTarget(input);
  CheckTrigger(input);
  GoogleQuery::From(input, {}).IgnoreError();
  ReadsOnlyDcgm(input);
  if (const auto prices = GpuPrices::Parse(Split(input, '\n')); prices.ok()) {
    const GpuPrices::Price* price = prices->For("NVIDIA A100-SXM4-80GB");
    Require(price == nullptr || (std::isfinite(price->amount) && price->amount >= 0),
            "a price is finite, and not negative");
  }
  if (const auto quantity = ParseQuantity(input);
      quantity && std::abs(*quantity) <= kLargestQuantity) {
    const std::optional<double> again = ParseQuantity(FormatQuantity(*quantity));
    Require(again && std::abs(*again - *quantity) <= 1e-9 + std::abs(*quantity) * 1e-12,
            "a quantity reads back as itself");
  }
  if (const auto duration = ParseDuration(input)) {
    Require(*duration >= absl::ZeroDuration() && *duration < absl::InfiniteDuration(),
            "a duration is finite, and not negative");
    DescribeDuration(*duration);
  }
  static const absl::TimeZone berlin = FindTimeZone("Europe/Berlin").value();
  ParseLocalTime(input, berlin).IgnoreError();
  ParseLocalTime(input, berlin, DateOrder::kDayFirst).IgnoreError();
  ParseUsageWeights(input).IgnoreError();
  TriggerMetadata::From({{"metric", "gpu_duty_cycle"}, {"target", text}}).IgnoreError();
  Require(UrlUnescape(UrlEscape(input)) == input, "escaped text reads back as itself");
  std::string quoted;
  AppendJsonString(quoted, input);
  Require(JsonDocument::Parse(quoted).ok(), "any text is written as valid JSON");
}

}  // namespace usage_adapter
