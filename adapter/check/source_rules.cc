#include <set>

#include "base/time.h"
#include "check/cluster_rules.h"

namespace usage_adapter {
namespace {

constexpr const char* kHoldsPastMaxAge =
    "Once its samples pass maxAge, the HPAs that use them show <unknown> and hold.";

Finding Failing(std::string_view cause) {
  return {"source-fails", fmt::format("{}.", cause), kHoldsPastMaxAge,
          "check its address, credentials and rights; "
          "see docs/troubleshooting.md"};
}

Finding Stale(std::string_view cause) {
  return {"source-stale", fmt::format("{}.", cause), kHoldsPastMaxAge,
          "check that whatever feeds the source still reports, or raise its maxAge"};
}

Finding FindingOf(const absl::Status& failure) {
  return (ReasonOf(failure) == Reason::kStale ? Stale : Failing)(MessageForLog(failure));
}

}  // namespace

void CheckPolledSources(const World& world, Diagnosis& diagnosis) {
  if (world.sources.empty()) diagnosis.Add("the config", Failing("it has no source"));
  for (const auto& source : world.sources) {
    const std::string subject = "source " + source->name;
    const Instant newest = source->NewestSample();
    if (const absl::Status health = source->Health(); !health.ok()) {
      diagnosis.Add(subject, FindingOf(health));
    } else if (newest == Instant::InfinitePast()) {
      diagnosis.notes.push_back(
          subject +
          " answers, but has no samples. That is right if it has nothing to measure yet.");
    } else if (world.now.instant - newest > source->MaxAge()) {
      diagnosis.Add(subject, Stale(fmt::format("its newest sample is {} old, and maxAge is {}",
                                               DescribeDuration(world.now.instant - newest),
                                               DescribeDuration(source->MaxAge()))));
    }
  }
}

absl::Status CheckServedSources(const ClusterReader& cluster, const Install& install,
                                Diagnosis& diagnosis) {
  std::set<std::string> failing;
  std::vector<MetricRequest> requests = {
      {"default", "node_gpu_duty_cycle", "", {{.kind = "Node"}}}};
  if (install.external.answers) {
    requests.clear();
    for (const char* metric : {"node_gpu_duty_cycle", "queue_usage", "share_usage"})
      requests.push_back({"default", metric, "by=source"});
  }
  for (const MetricRequest& request : requests) {
    const absl::Status refusal = cluster.ReadMetric(request).status();

    if (absl::IsPermissionDenied(refusal)) return refusal;
    if (absl::IsUnavailable(refusal) && ReasonOf(refusal) != Reason::kNoSource) {
      diagnosis.Add(fmt::format("the source of {}", request.metric), FindingOf(refusal));
    }
    if (!refusal.ok()) continue;
    // An answer may still rest on samples from before a failure.
    const absl::StatusOr<JsonDocument> explained = cluster.ReadMetric(request, /*explain=*/true);
    if (!explained.ok()) continue;
    for (const Json source : (*explained)["explanation"]["sources"].Items()) {
      if (!source["problem"].Exists() || !failing.insert(source["name"].String()).second) continue;
      diagnosis.Add("source " + source["name"].String(), Failing(source["problem"].String()));
    }
  }
  return absl::OkStatus();
}

}  // namespace usage_adapter
