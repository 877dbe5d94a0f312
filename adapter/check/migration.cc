#include "check/rules.h"

namespace usage_adapter {
namespace {

void Judge(const HpaMetric& metric, const HpaContext& context, ListedMetric& listed) {
  AnswerOptions allowing_all = context.options;
  allowing_all.catalogue.PassThrough({""});
  const MetricRequest request{listed.namespace_name, metric.name, metric.selector.ToString(),
                              metric.subject()};
  const absl::StatusOr<const Metric*> known =
      allowing_all.catalogue.Find(request.metric, request.subject);
  const bool configured = context.options.catalogue.Find(request.metric, request.subject).ok() ||
                          context.is_served(request);
  const bool googles = request.metric.find('|') != std::string::npos;
  // Any name at all could be one of Google's custom metrics of pods.
  if (!known.ok() || (!googles && (*known)->on_demand && !configured)) {
    listed.served = configured;
    listed.note = configured ? "defined in the running adapter's config"
                             : "another adapter's, or one to define under metrics";
    if (known.ok())
      listed.note += "; if it is Google's, add the prefix " +
                     GooglePrefixOf(GoogleNameOfPodMetric(request.metric));
    return;
  }

  const absl::Status refusal =
      Plan::Make(listed.namespace_name, metric.name, metric.selector, allowing_all, request.subject)
          .status();
  listed.served = configured && refusal.ok();
  listed.changes = (*known)->HasSeries() && (*known)->name != (*known)->feed;
  if (!configured) listed.prefix = GooglePrefixOf(request.metric);
  if (!refusal.ok()) {
    listed.note = MessageOf(refusal);
  } else if (listed.changes && metric.source != MetricType::kExternal) {
    listed.note =
        fmt::format("another name for {}: a whole percentage, in which a pod's GPUs are averaged",
                    (*known)->feed);
  } else if (listed.changes) {
    listed.note = (*known)->IsPerPod() ? "a whole percentage, of this workload's live pods alone"
                                       : "a whole percentage, the mean of this cluster's GPUs";
  } else {
    listed.note =
        (*known)->on_demand ? "passed through from Cloud Monitoring" : "one of this adapter's own";
  }
  if (metric.source != MetricType::kExternal && !context.install.custom.ours)
    listed.note += "; unserved until apiService.custom=true";
}

}  // namespace

void ListMetricsOf(const CheckedHpa& checked, const HpaContext& context, Diagnosis& diagnosis) {
  for (const HpaMetric& metric : checked.hpa.metrics) {
    if (metric.name.empty()) continue;
    ListedMetric listed{checked.namespace_name, checked.hpa.name, metric.name};
    if (!checked.hpa.scaled_object.empty()) {
      listed.note = "only KEDA can serve it, so leave the APIService with KEDA";
    } else if (IsGkesOwn(metric.name)) {
      listed.note = "GKE serves it itself, and no adapter is asked";
    } else {
      Judge(metric, context, listed);
    }
    diagnosis.metrics.push_back(std::move(listed));
  }
}

}  // namespace usage_adapter
