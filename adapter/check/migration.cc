#include "check/rules.h"

namespace usage_adapter {
namespace {

void Judge(const HpaMetric& metric, const HpaContext& context, ListedMetric& listed) {
  AnswerOptions allowing_all = context.options;
  allowing_all.catalogue.PassThrough({""});
  const MetricRequest request{listed.namespace_name, metric.name, metric.selector.ToString()};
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
  const absl::Status refusal =
      Plan::Make(listed.namespace_name, metric.name, metric.selector, allowing_all).status();
  listed.served = configured && refusal.ok();
  listed.changes = googles && (*known)->HasSeries();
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

void ListMetricsOf(const CheckedHpa& checked, const HpaContext& context, Diagnosis& diagnosis) {
  for (const HpaMetric& metric : checked.hpa.metrics) {
    if (metric.source != MetricType::kExternal || metric.name.empty()) continue;
    ListedMetric listed{checked.namespace_name, checked.hpa.name, metric.name};
    if (!checked.hpa.scaled_object.empty()) {
      listed.note = "only KEDA can serve it, so leave the APIService with KEDA";
    } else {
      Judge(metric, context, listed);
    }
    diagnosis.metrics.push_back(std::move(listed));
  }
}

}  // namespace usage_adapter
