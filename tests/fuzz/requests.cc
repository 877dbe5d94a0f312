// What callers type: selectors, quantities, times, and KEDA's triggers.

#include <cmath>

#include "base/json.h"
#include "base/time.h"
#include "fuzz/targets.h"
#include "hpa/hpa.h"
#include "http/client/http_client.h"
#include "model/quantity.h"
#include "model/selector.h"
#include "model/share_usage.h"
#include "query/plan.h"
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

}  // namespace

void FuzzRequests(std::string_view input) {
  const std::string text(input);
  if (const auto selector = Selector::Parse(input); selector.ok()) {
    CheckSelector(*selector);
    CheckAnswer(text);
  }
  GoogleQuery::From(input, {}).IgnoreError();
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
