#include "api/ops/ops_api.h"
#include "query/current_usage.h"

namespace usage_adapter {

std::vector<Observation> ObserveSources(const World& world) {
  std::vector<Observation> observations;
  for (const auto& source : world.sources) {
    const auto add = [&](const char* name, std::string_view help, double value) {
      observations.push_back({name, help, value, {{"source", source->name}}});
    };
    add("source_up", "1 if the last poll succeeded in full.", source->Health().ok() ? 1 : 0);
    add("source_series", "Series held.", static_cast<double>(source->SeriesCount()));
    add("source_max_age_seconds", "The age at which a sample stops counting.",
        absl::ToDoubleSeconds(source->max_age));
    if (const absl::Time newest = source->NewestSample(); newest != absl::InfinitePast()) {
      add("source_age_seconds", "The age of the newest sample.",
          absl::ToDoubleSeconds(world.now - newest));
    }
  }
  return observations;
}

std::vector<Observation> ObserveUsage(const World& world) {
  constexpr std::string_view kMebibytes = "_mb";
  std::vector<Observation> observations;
  for (UsageSample& sample : CurrentUsage(world)) {
    const Metric& metric = *sample.metric;
    Observation& observed = observations.emplace_back(
        Observation{std::string(metric.name), metric.description, metric.Round(sample.point.value),
                    std::move(sample.labels)});
    if (metric.name.ends_with(kMebibytes)) {
      observed.name.replace(metric.name.size() - kMebibytes.size(), kMebibytes.size(),
                            "_memory_bytes");
      observed.value *= 1 << 20;
    }
    if (metric.IsPercentage()) observed.name += "_percent";
    if (metric.unit == Unit::kTotal) observed.name += "_total";
    if (metric.subject == Subject::kQueues) {
      observed.labels["leaf"] = sample.leaf ? "true" : "false";
    }
  }
  return observations;
}

}  // namespace usage_adapter
