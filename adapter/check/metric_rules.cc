#include <algorithm>

#include "base/text.h"
#include "check/rules.h"

namespace usage_adapter {
namespace {

size_t EditsTo(std::string_view name, const Metric* metric) {
  return EditDistance(Lowercase(name.substr(0, 200)), metric->name);
}

}  // namespace

bool IsConfigurable(std::string_view name) {
  return name.starts_with("custom_") || name.find('|') != std::string_view::npos;
}

const Metric& NearestMetric(std::string_view name, const Catalogue& catalogue) {
  return *std::ranges::min(catalogue.Listed(), {}, std::bind_front(EditsTo, name));
}

bool IsMisspellingOf(std::string_view name, const Metric& metric) {
  const std::string lower = Lowercase(name);
  // Its target would be in the wrong unit.
  const bool other_unit =
      lower.ends_with("_gb") || lower.ends_with("_gib") || lower.ends_with("_kb");
  return !other_unit && EditsTo(name, &metric) <= 3;
}

void CheckFollowsLoad(const Metric& metric, std::vector<Finding>& findings) {
  if (metric.follows_load) return;
  findings.push_back(
      {"memory-metric", fmt::format("the HPA scales on {}.", metric.name),
       "Servers that reserve GPU memory at start, such as vLLM and TGI, never lower it, so the "
       "HPA would not scale down.",
       "use gpu_duty_cycle, unless this workload's memory follows its load",
       Finding::Severity::kWarning});
}

}  // namespace usage_adapter
