#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/time.h"
#include "query/series/sampler.h"

namespace usage_adapter {
namespace {

std::string Existing(const SelectorKey& key, const std::vector<SeriesRow>& rows) {
  // A node's labels may name other tenants.
  if (key.field == Field::kNodeLabel) return "Check the label's value";
  std::vector<std::string> values;
  for (const SeriesRow& row : rows) {
    for (const std::string_view value : ValuesOf(key, row)) {
      values.push_back(SelectorSpelling(value));
    }
  }
  if (values.empty()) return fmt::format("None of those that report has a {}", key.name);
  return fmt::format("Those that report have {}: {}", key.name, ListSome(std::move(values)));
}

}  // namespace

absl::Status CheckResultLabels(const Sampler& sampler) {
  const Metric& metric = *sampler.plan().metric;

  for (const SelectorKey* key : sampler.plan().Keys()) {
    if (key->field != Field::kResultLabel) continue;
    const std::vector<SeriesRow> rows = sampler.RowsInScope();
    const auto has_key = [&](const SeriesRow& row) { return !ValuesOf(*key, row).empty(); };
    if (rows.empty() || std::ranges::any_of(rows, has_key)) continue;
    const std::vector<std::string> own = OwnKeysOf(metric);
    std::set<std::string> known(own.begin(), own.end());
    for (const SeriesRow& row : rows) {
      for (const auto& [label, value] : row.series->labels) known.insert(label);
    }
    return UnknownKeyError(key->name, metric, {known.begin(), known.end()});
  }
  return absl::OkStatus();
}

absl::Status BlameSources(const Sampler& sampler, std::string_view subject) {
  const Metric& metric = *sampler.plan().metric;
  const std::string_view noun = metric.wording.sample;
  if (const std::vector<std::string> failures = sampler.SourceFailures(); !failures.empty()) {
    return Unavailable.Because(Reason::kSourceFailing)("no fresh {} sample for {}: {}", noun,
                                                       subject, Join(failures, "; "));
  }
  if (sampler.newest_stale() != Instant::InfinitePast()) {
    return Unavailable.Because(Reason::kStale)(
        "the newest {} sample for {} is {} old, past its source's maxAge. Check that {} still "
        "report, or raise maxAge",
        noun, subject, DescribeDuration(sampler.world().now.instant - sampler.newest_stale()),
        metric.wording.if_stale);
  }
  return absl::OkStatus();
}

absl::Status ExplainNoData(const Sampler& sampler) {
  const Plan& plan = sampler.plan();
  const Wording& wording = plan.metric->wording;
  const std::string scope = DescribeScope(plan);
  RETURN_IF_ERROR(BlameSources(sampler, scope));

  std::vector<SeriesRow> rows = sampler.RowsInScope();
  std::erase_if(rows, [&](const SeriesRow& row) { return !sampler.WhyGone(row).empty(); });
  const auto dropped_some = [&](const auto& source) {
    const SeriesTable& table = *source->FeedOf(*plan.metric).series;
    return !table.ImpossibleIn(plan.namespace_name).empty() ||
           (!plan.metric->IsPerPod() && !table.ImpossibleIn("").empty());
  };
  if (rows.empty() && std::ranges::any_of(sampler.world().sources, dropped_some)) {
    return Unavailable(
        "{} has no valid sample of {}, and the source's last reply held impossible values, which "
        "were dropped. Check {} and the source's data",
        scope, plan.metric->name, wording.if_impossible);
  }
  if (rows.empty() && plan.metric->IsPerPod() && !plan.metric->asks_pods &&
      !plan.subject.object.name.empty()) {
    return NotFound(
        "no live pod of {} has a valid sample of {}. An object stands for its own pods, so "
        "describe the workload that is measured; new pods take a few minutes to report",
        scope, plan.metric->name);
  }
  if (rows.empty()) return NotFound(fmt::runtime(wording.if_none), plan.metric->name, scope);
  for (const Filter& filter : plan.filters) {
    std::vector<SeriesRow> left = rows;
    std::erase_if(left, [&](const SeriesRow& row) { return !Accepts(filter, row); });
    if (left.empty()) {
      return NotFound("no selected {} in {} matches {}. {}", wording.one, scope,
                      Excerpt(filter.requirement.ToString()), Existing(filter.key, rows));
    }
    rows = std::move(left);
  }
  std::vector<std::string> keys;
  keys.reserve(plan.by.size());
  for (const SelectorKey& key : plan.by) keys.push_back(key.name);
  return NotFound("no selected {} in {} has a value for `by` ({}); use another key", wording.one,
                  scope, Join(keys));
}

}  // namespace usage_adapter
