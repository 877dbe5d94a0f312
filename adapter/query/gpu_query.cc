#include "query/gpu_query.h"

#include <algorithm>

namespace usage_adapter {
namespace {

// Whether a term on the namespace reaches beyond the request's own. An error if it may not.
absl::StatusOr<bool> CrossesNamespaces(const Requirement& term, const std::string& own,
                                       const QueryOptions& options) {
  if (term.IsEquality() && term.values[0] == own) return false;
  if (std::ranges::count(options.cross_namespace_readers, own) > 0) return true;
  if (term.op != Operator::kIn && term.Matches(own)) return false;
  return Forbidden(
      "a request in namespace {0} may read only that namespace's GPUs. Remove {1} from the "
      "selector, or add {0} to crossNamespaceReaders in the adapter's config",
      own, term.key);
}

}  // namespace

absl::StatusOr<GpuQuery> GpuQuery::From(const ParsedRequest& request, const QueryOptions& options) {
  const Metric& metric = *request.metric;
  const bool shaped = request.reducer || !request.by.empty();
  // Each pod has a capacity of its own, while a queue's series share one.
  const bool sums = metric.AddsSeries() && !(metric.IsPerPod() && metric.IsPercentage());
  GpuQuery query{.metric = &metric,
                 .namespace_name = request.namespace_name,
                 .selector = request.selector,
                 .reducer = request.reducer.value_or(sums ? kSum : kMean),
                 .window = request.window,
                 .bindable = metric.IsPerPod() && !shaped,
                 .trigger = request.trigger};
  for (const Requirement& term : request.filters) {
    ASSIGN_OR_RETURN(SelectorKey key, SelectorKey::Find(term.key, metric));
    if (key.group == SelectorKey::Group::kHardware) query.bindable = false;
    if (key.field == Field::kNamespace) {
      ASSIGN_OR_RETURN(const bool crosses,
                       CrossesNamespaces(term, request.namespace_name, options));
      query.crosses_namespaces = query.crosses_namespaces || crosses;
    }
    query.filters.push_back({std::move(key), term});
  }

  std::vector<std::string> by = request.by;
  if (metric.lists_pods && !shaped) by.emplace_back("pod");
  // Pods and workloads of different namespaces may share a name.
  if (query.crosses_namespaces && !by.empty()) by.emplace_back("namespace");
  for (const std::string& spelling : by) {
    ASSIGN_OR_RETURN(query.by.emplace_back(),
                     WithContext("by", SelectorKey::Find(spelling, metric)));
  }
  return query;
}

bool GpuQuery::Accepts(const SeriesRow& row) const {
  return std::ranges::all_of(filters, [&](const Filter& filter) { return filter.Accepts(row); });
}

std::vector<const SelectorKey*> GpuQuery::Keys() const {
  std::vector<const SelectorKey*> keys;
  keys.reserve(filters.size() + by.size());
  for (const Filter& filter : filters) keys.push_back(&filter.key);
  for (const SelectorKey& key : by) keys.push_back(&key);
  return keys;
}

}  // namespace usage_adapter
