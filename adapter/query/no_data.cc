#include "query/no_data.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/time.h"

namespace usage_adapter {
namespace {

std::string Existing(const SelectorKey& key, const std::vector<SeriesRow>& rows) {
  std::vector<std::string> values;
  for (const SeriesRow& row : rows) {
    for (const std::string_view value : key.ValuesOf(row)) {
      values.push_back(SelectorSpelling(value));
    }
  }
  if (values.empty()) return fmt::format("None of those that report has a {}", key.name);
  return fmt::format("Those that report have {}: {}", key.name, ListSome(std::move(values)));
}

}  // namespace

absl::Status CheckResultLabels(const Sampler& sampler) {
  const Metric& metric = *sampler.query().metric;
  if (metric.user == nullptr) return absl::OkStatus();
  for (const SelectorKey* key : sampler.query().Keys()) {
    if (key->field != Field::kResultLabel) continue;
    const std::vector<SeriesRow> rows = sampler.RowsInScope();
    const auto has_key = [&](const SeriesRow& row) { return !key->ValuesOf(row).empty(); };
    if (rows.empty() || std::ranges::any_of(rows, has_key)) continue;
    std::set<std::string> known = {"source"};
    if (metric.IsPerPod()) {
      known.insert({"deployment", "statefulset", "container", "label.KEY", "pod", "node"});
    }
    for (const SeriesRow& row : rows) {
      for (const auto& [label, value] : row.series->labels) known.insert(label);
    }
    return UnknownKeyError(key->name, metric, {known.begin(), known.end()});
  }
  return absl::OkStatus();
}

absl::Status BlameSources(const Sampler& sampler, std::string_view subject) {
  const Metric& metric = *sampler.query().metric;
  const std::string_view noun = metric.SampleNoun();
  if (const std::vector<std::string> failures = sampler.SourceFailures(); !failures.empty()) {
    return Unavailable("no fresh {} sample for {}: {}", noun, subject, Join(failures, "; "));
  }
  if (sampler.newest_stale() != absl::InfinitePast()) {
    return Unavailable(
        "the newest {} sample for {} is {} old, past its source's maxAge. Check that {} still "
        "report, or raise maxAge",
        noun, subject, DescribeDuration(sampler.world().now - sampler.newest_stale()),
        metric.user == nullptr ? "the GPUs" : "its series");
  }
  return absl::OkStatus();
}

absl::Status ExplainNoData(const Sampler& sampler) {
  const GpuQuery& query = sampler.query();
  const bool of_gpus = query.metric->user == nullptr;
  const bool one_namespace = (query.metric->IsPerPod() || !of_gpus) && !query.crosses_namespaces;
  const std::string scope = one_namespace ? "namespace " + query.namespace_name : "the cluster";
  RETURN_IF_ERROR(BlameSources(sampler, scope));

  std::vector<SeriesRow> rows = sampler.RowsInScope();
  std::erase_if(rows, [&](const SeriesRow& row) { return !sampler.WhyGone(row).empty(); });
  const auto dropped_some = [&](const auto& source) {
    return source->FeedOf(*query.metric).table->dropped() > 0;
  };
  if (rows.empty() && std::ranges::any_of(sampler.world().sources, dropped_some)) {
    return Unavailable(
        "{} has no valid sample of {}, and the source's last reply held impossible values, which "
        "were dropped. Check {} and the source's data",
        scope, query.metric->name, of_gpus ? "the GPU drivers" : "the metric's unit");
  }
  if (rows.empty() && !of_gpus) {
    return NotFound(
        "{} has no series for {}. A series with a namespace label is served only there, and a "
        "pod's only while it lives; check the metric's query",
        query.metric->name, scope);
  }
  if (rows.empty()) {
    return NotFound(
        "no live {} in {} has a valid sample of {}. New GPUs take a few minutes to report; "
        "otherwise check {}the cluster that the source reads and any matchLabels",
        query.metric->IsPerPod() ? "pod" : "node", scope, query.metric->name,
        query.metric->IsPerPod() ? "the namespace, that any dcgm-exporter runs with --kubernetes, "
                                 : "");
  }
  for (const Filter& filter : query.filters) {
    std::vector<SeriesRow> left = rows;
    std::erase_if(left, [&](const SeriesRow& row) { return !filter.Accepts(row); });
    if (left.empty()) {
      return NotFound("no selected {} in {} matches {}. {}", of_gpus ? "GPU" : "series", scope,
                      Excerpt(filter.requirement.ToString()), Existing(filter.key, rows));
    }
    rows = std::move(left);
  }
  std::vector<std::string> keys;
  keys.reserve(query.by.size());
  for (const SelectorKey& key : query.by) keys.push_back(key.name);
  return NotFound("no selected {} in {} has a value for `by` ({}); use another key",
                  of_gpus ? "GPU" : "series", scope, Join(keys));
}

}  // namespace usage_adapter
