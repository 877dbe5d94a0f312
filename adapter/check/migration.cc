#include "check/rules.h"

namespace usage_adapter {
namespace {

void Judge(const Manifest& metric, const HpaContext& context, ListedMetric& listed) {
  QueryOptions allowing_all = context.options;
  allowing_all.catalogue.PassThrough({""});
  const MetricRequest request = RequestOf(metric, listed.namespace_name);
  const absl::StatusOr<const Metric*> known = allowing_all.catalogue.Find(request.metric);
  const bool configured =
      context.options.catalogue.Find(request.metric).ok() || context.is_served(request);
  if (!known.ok()) {
    listed.served = configured;
    listed.note = configured ? "defined in the running adapter's config"
                             : "another adapter's, or one to define under metrics";
    return;
  }

  const bool googles = request.metric.find('|') != std::string::npos;
  const absl::Status refusal = RefusalOf(request, allowing_all);
  listed.served = configured && refusal.ok();
  listed.changes = googles && (*known)->subject == Subject::kGpus;
  if (!configured) listed.prefix = GooglePrefixOf(request.metric);
  if (!refusal.ok()) {
    listed.note = MessageOf(refusal);
  } else if (listed.changes) {
    listed.note = (*known)->IsPerPod() ? "a whole percentage, of this workload's live pods alone"
                                       : "a whole percentage, the mean of this cluster's GPUs";
  } else {
    listed.note = googles ? "passed through from Cloud Monitoring" : "one of this adapter's own";
  }
}

}  // namespace

bool IsKedas(const Manifest& hpa) {
  const Manifest& owners = At(hpa, "metadata.ownerReferences");
  return std::any_of(owners.begin(), owners.end(),
                     [](const Manifest& owner) { return TextAt(owner, "kind") == "ScaledObject"; });
}

void ListMetricsOf(const Manifest& hpa, const HpaContext& context, Diagnosis& diagnosis) {
  for (const Manifest& entry : At(hpa, "spec.metrics")) {
    ListedMetric listed{.namespace_name = TextAt(hpa, "metadata.namespace"),
                        .hpa = TextAt(hpa, "metadata.name"),
                        .metric = TextAt(entry, "external.metric.name")};
    if (listed.metric.empty()) continue;
    if (listed.namespace_name.empty()) listed.namespace_name = "default";
    if (IsKedas(hpa)) {
      listed.note = "only KEDA can serve it, so leave the APIService with KEDA";
    } else {
      Judge(At(entry, "external.metric"), context, listed);
    }
    diagnosis.metrics.push_back(std::move(listed));
  }
}

}  // namespace usage_adapter
