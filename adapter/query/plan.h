#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/answer.h"
#include "model/catalogue.h"
#include "model/selector.h"

namespace usage_adapter {

struct QueryOptions {
  std::vector<std::string> cross_namespace_readers{};
  // The node labels that a request may select or group by. One that ends in a slash is a prefix,
  // and "" stands for all. Others may name tenants.
  std::vector<std::string> node_labels = {"cloud.google.com/gke-nodepool",
                                          "cloud.google.com/gke-accelerator",
                                          "cloud.google.com/gke-spot",
                                          "kubernetes.io/hostname",
                                          "node.kubernetes.io/instance-type",
                                          "topology.kubernetes.io/",
                                          "nvidia.com/",
                                          "pool"};
  int64_t max_selector_terms = 64;
  absl::Duration longest_window = absl::Minutes(15);
  Catalogue catalogue{};
};

// A selector's key, understood.
struct SelectorKey {
  // A key says where samples came from, whose pods they are of, or on which hardware they ran.
  enum class Group { kOrigin, kWorkload, kHardware };

  // Takes our spelling or Google's. An error lists the keys that `metric` has.
  static absl::StatusOr<SelectorKey> Find(std::string_view spelling, const Metric& metric);

  Field field = Field::kSource;
  Group group = Group::kOrigin;
  bool needs_cluster = false;
  // Its shortest spelling, which items' labels use.
  std::string name{};
  // For kPodLabel, kNodeLabel and kResultLabel.
  std::string label{};
};

// A metric's keys in our own spelling, without those that shape its answer.
std::vector<std::string> OwnKeysOf(const Metric& metric);
// `known` leaves out the keys that shape the answer, which every metric has.
absl::Status UnknownKeyError(std::string_view key, const Metric& metric,
                             std::vector<std::string> known);

struct Filter {
  SelectorKey key;
  Requirement requirement;
};

// What a request by Google's name asks of Cloud Monitoring. Requests that would get the same reply
// have equal queries.
struct GoogleQuery {
  // As Google's adapter reads a request. Nothing in it can change the filter's structure.
  static absl::StatusOr<GoogleQuery> From(std::string_view metric, const Selector& selector);

  // The same for a metric of a namespace's pods. One query serves all of them.
  static absl::StatusOr<GoogleQuery> OfPods(std::string_view metric, const Selector& selector,
                                            std::string namespace_name);

  // `real_type` is `type` as its descriptor spells it.
  std::string Filter(const std::string& real_type) const;

  std::string type{};
  // Empty for the source's own.
  std::string project{};
  // Each begins with " AND ".
  std::string clauses{};
  // Such as REDUCE_SUM, or empty.
  std::string reducer{};
  // If this names a namespace, the result has one item for each of its pods in this cluster.
  std::string pods_of{};
  // Instead, this cluster's raw points of a DCGM metric.
  bool as_gpus = false;

  auto operator<=>(const GoogleQuery&) const = default;
};

// A request, checked and understood. Its metric lives as long as any copy of the options'
// catalogue.
struct Plan {
  // An error is whatever is wrong with the request, whatever the data.
  static absl::StatusOr<Plan> Make(const MetricRequest& request, const QueryOptions& options);
  // The same for a selector that comes already parsed, as an HPA's does.
  static absl::StatusOr<Plan> Make(std::string namespace_name, std::string_view metric,
                                   Selector selector, const QueryOptions& options,
                                   Subject subject = {});

  // The keys of its filters and of `by`.
  std::vector<const SelectorKey*> Keys() const;
  bool GroupsBy(Field field) const;
  // Whether a filter or `by` has the field.
  bool Mentions(Field field) const;
  // Whether `value` satisfies every filter on the field.
  bool Admits(Field field, std::string_view value) const;
  // Whether it asks what each namespace would get, as `kubectl get -A` does.
  bool IsForEachNamespace() const {
    return namespace_name.empty() && (metric->IsNamespaced() || metric->scope == Scope::kHpa);
  }

  const Metric* metric = nullptr;
  std::string namespace_name{};
  // This is only the request's identity, by which its HPA is found.
  Selector selector{};
  Subject subject{};
  std::vector<Filter> filters{};
  // With IsForEachNamespace(), the terms that choose the namespaces are here and not in `filters`.
  std::vector<Requirement> namespaces{};
  std::vector<SelectorKey> by{};
  Reducer reducer = kMean;
  // Zero for the newest point alone.
  absl::Duration window{};
  // The selector itself gave `by` or a reducer.
  bool shaped = false;
  // The filters choose the namespaces, which only crossNamespaceReaders may do.
  bool crosses_namespaces = false;
  // Its caller reads no label of an item, as an HPA reads none, so they may be left out.
  bool values_only = false;
  // What to fetch first, for a metric that is fetched on demand.
  std::optional<GoogleQuery> google{};
};

}  // namespace usage_adapter
