#include "query/plan.h"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/time.h"

namespace usage_adapter {
namespace {

// `key` is `reduce`, or Google's `reducer`. Only counts may be added.
absl::StatusOr<Reducer> FindReducer(std::string_view key, std::string_view spelling, bool may_add) {
  struct Known {
    Reducer reducer;
    std::string_view google_name{};
  };
  static constexpr auto kKnown = std::to_array<Known>({
      {kMean, "REDUCE_MEAN"},
      {kSum, "REDUCE_SUM"},
      {kMax, "REDUCE_MAX"},
      {{"min", 0}, "REDUCE_MIN"},
      {{"p05", 5}, "REDUCE_PERCENTILE_05"},
      {{"p50", 50}, "REDUCE_PERCENTILE_50"},
      {{"p90", 90}},
      {{"p95", 95}, "REDUCE_PERCENTILE_95"},
      {{"p99", 99}, "REDUCE_PERCENTILE_99"},
  });

  std::vector<std::string> names;
  for (const Known& known : kKnown) {
    const std::string_view name = key == "reduce" ? known.reducer.name : known.google_name;
    if (name.empty() || (known.reducer == kSum && !may_add)) continue;
    if (name == spelling) return known.reducer;
    names.emplace_back(name);
  }
  const bool adds = spelling == "sum" || spelling == "REDUCE_SUM";
  return BadRequest(
      "{}={} {}; use one of {}", key, Excerpt(spelling, 100),
      adds ? "would add percentages, which passes 100" : "is not a reducer of this metric",
      Join(names));
}

absl::Status ReadWindow(const Requirement& term, absl::Duration longest, Plan& plan) {
  const std::optional<absl::Duration> window =
      term.IsEquality() ? ParseDuration(term.values[0]) : std::nullopt;
  if (!window || *window == absl::ZeroDuration() || plan.window != absl::ZeroDuration()) {
    return BadRequest("write `window` once, as a duration such as window=90s or window=5m");
  }
  if (*window > longest) {
    return BadRequest("{} is longer than the limit of {} (limits.window)", term.ToString(),
                      DescribeDuration(longest));
  }
  plan.window = *window;
  return absl::OkStatus();
}

// Whether a term on the namespace reaches beyond the request's own. An error if it may not.
absl::StatusOr<bool> CrossesNamespaces(const Requirement& term, const std::string& own,
                                       const QueryOptions& options) {
  if (term.IsEquality() && term.values[0] == own) return false;
  if (std::ranges::count(options.cross_namespace_readers, own) > 0) return true;
  if (term.op != Operator::kIn && term.Matches(own)) return false;
  return Forbidden.Because(Reason::kOtherNamespace)(
      "a request in namespace {0} may read only that namespace's GPUs. Remove {1} from the "
      "selector, or add {0} to crossNamespaceReaders in the adapter's config",
      own, term.key);
}

// What the terms that shape the answer have said so far.
struct Shape {
  std::vector<std::string> by{};
  std::optional<Reducer> reducer{};
};

absl::Status ReadReducer(const Requirement& term, const Metric& metric, Shape& shape) {
  if (!term.IsEquality() || shape.reducer) {
    return BadRequest("write `reduce` or `reducer` once, as in reduce=max");
  }
  if (term.key == "reducer" && term.values[0] == "REDUCE_NONE") {
    shape.by.emplace_back(metric.IsPerPod() ? "pod" : "gpu");
    shape.reducer = kMean;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(shape.reducer, FindReducer(term.key, term.values[0], !metric.IsPercentage()));
  return absl::OkStatus();
}

absl::Status ReadFilter(const Requirement& term, const QueryOptions& options, Plan& plan) {
  ASSIGN_OR_RETURN(SelectorKey key, SelectorKey::Find(term.key, *plan.metric));
  for (const std::string& value : term.values) {
    if (key.field != Field::kState || std::ranges::count(kHpaStateNames, value) > 0) continue;
    return BadRequest("there is no state \"{}\"; the states are {}", Excerpt(value, 100),
                      fmt::join(kHpaStateNames, ", "));
  }
  if (key.field == Field::kNamespace && plan.IsForEachNamespace()) {
    plan.namespaces.push_back(term);
    return absl::OkStatus();
  }
  if (key.field == Field::kNamespace) {
    ASSIGN_OR_RETURN(const bool crosses, CrossesNamespaces(term, plan.namespace_name, options));
    plan.crosses_namespaces = plan.crosses_namespaces || crosses;
  }
  plan.filters.push_back({std::move(key), term});
  return absl::OkStatus();
}

absl::Status ReadTerm(const Requirement& term, const QueryOptions& options, Plan& plan,
                      Shape& shape) {
  if (plan.metric->scope == Scope::kHpa) return ReadFilter(term, options, plan);
  // This term filters nothing. It only lets two HPAs make different requests.
  if (term.key == "hpa" && plan.metric->signal != Signal::kNone) return absl::OkStatus();
  if (term.key == "window") return ReadWindow(term, options.longest_window, plan);
  if (term.key == "reduce" ||
      (term.key == "reducer" && plan.metric->keys.Has(Field::kGoogleReducer))) {
    return ReadReducer(term, *plan.metric, shape);
  }
  if (term.key != "by") return ReadFilter(term, options, plan);
  if (term.op != Operator::kIn) return BadRequest("write `by` as by=KEY or by in (KEY,KEY)");
  shape.by.insert(shape.by.end(), term.values.begin(), term.values.end());
  return absl::OkStatus();
}

absl::Status ReadSelector(const QueryOptions& options, Plan& plan) {
  const Metric& metric = *plan.metric;
  Shape shape;
  for (const Requirement& term : plan.selector.requirements()) {
    RETURN_IF_ERROR(ReadTerm(term, options, plan, shape));
  }
  plan.shaped = shape.reducer || !shape.by.empty();
  plan.reducer = shape.reducer.value_or(metric.reducer);
  if (metric.lists_pods && !plan.shaped) shape.by.emplace_back("pod");
  // Pods and workloads of different namespaces may share a name.
  if (plan.crosses_namespaces && !shape.by.empty()) shape.by.emplace_back("namespace");
  for (const std::string& spelling : shape.by) {
    ASSIGN_OR_RETURN(plan.by.emplace_back(),
                     WithContext("by", SelectorKey::Find(spelling, metric)));
  }
  return absl::OkStatus();
}

absl::Status CheckNodeLabels(const Plan& plan, const QueryOptions& options) {
  for (const SelectorKey* key : plan.Keys()) {
    const auto allows = [&](const std::string& entry) {
      return entry.empty() || entry.ends_with('/') ? key->label.starts_with(entry)
                                                   : key->label == entry;
    };
    if (key->field != Field::kNodeLabel || std::ranges::any_of(options.node_labels, allows))
      continue;
    return Forbidden(
        "nodes may not be selected by their label {0}. Add {0} to nodeLabels in the adapter's "
        "config",
        Excerpt(key->label, 100));
  }
  return absl::OkStatus();
}

// A reply of the custom group has one item for each object, whatever `by` says. Which pods are an
// object's depends on the cluster, so only nodes become filters here.
absl::Status ReadSubject(Plan& plan) {
  const Subject& subject = plan.subject;
  plan.crosses_namespaces = false;
  plan.by.clear();
  if (subject.IsEach()) {
    ASSIGN_OR_RETURN(plan.by.emplace_back(),
                     SelectorKey::Find(Lowercase(subject.object.kind), *plan.metric));
  }
  if (!subject.Is("Node")) return absl::OkStatus();
  std::vector<Requirement> terms = subject.selector.requirements();
  for (Requirement& term : terms) term.key.insert(0, "metadata.user_labels.");
  if (!subject.IsEach()) terms.push_back({"node", Operator::kIn, {subject.object.name}});
  for (Requirement& term : terms) {
    ASSIGN_OR_RETURN(SelectorKey key, SelectorKey::Find(term.key, *plan.metric));
    plan.filters.push_back({std::move(key), std::move(term)});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> Plan::Make(const MetricRequest& request, const QueryOptions& options) {
  absl::StatusOr<Selector> selector = Selector::Parse(request.selector);
  if (selector.ok())
    return Make(request.namespace_name, request.metric, *std::move(selector), options,
                request.subject);
  // A wrong name is the first thing to put right.
  RETURN_IF_ERROR(options.catalogue.Find(request.metric, request.subject).status());
  return selector.status();
}

absl::StatusOr<Plan> Plan::Make(std::string namespace_name, std::string_view metric,
                                Selector selector, const QueryOptions& options, Subject subject) {
  Plan plan{.namespace_name = std::move(namespace_name),
            .selector = std::move(selector),
            .subject = std::move(subject)};
  ASSIGN_OR_RETURN(plan.metric, options.catalogue.Find(metric, plan.subject));
  if (const auto terms = std::max(std::ssize(plan.selector.requirements()),
                                  std::ssize(plan.subject.selector.requirements()));
      terms > options.max_selector_terms) {
    return BadRequest("the selector has {} terms, and the limit is {} (limits.selectorTerms)",
                      terms, options.max_selector_terms);
  }
  if (plan.metric->scope == Scope::kGoogle) {
    ASSIGN_OR_RETURN(plan.google, plan.subject.Exists() ? GoogleQuery::OfPods(metric, plan.selector,
                                                                              plan.namespace_name)
                                                        : GoogleQuery::From(metric, plan.selector));
    return plan;
  }
  RETURN_IF_ERROR(ReadSelector(options, plan));
  if (plan.subject.Exists()) RETURN_IF_ERROR(ReadSubject(plan));
  if (plan.metric->scope == Scope::kNode) RETURN_IF_ERROR(CheckNodeLabels(plan, options));
  // One fetch serves every namespace and selector.
  if (plan.metric->on_demand) {
    plan.google = GoogleQuery{.type = GoogleTypeOf(plan.metric->name), .as_gpus = true};
  }
  return plan;
}

std::vector<const SelectorKey*> Plan::Keys() const {
  std::vector<const SelectorKey*> keys;
  keys.reserve(filters.size() + by.size());
  for (const Filter& filter : filters) keys.push_back(&filter.key);
  for (const SelectorKey& key : by) keys.push_back(&key);
  return keys;
}

bool Plan::GroupsBy(Field field) const {
  return std::ranges::count(by, field, &SelectorKey::field) > 0;
}

bool Plan::Mentions(Field field) const {
  return std::ranges::count(Keys(), field, &SelectorKey::field) > 0;
}

bool Plan::Admits(Field field, std::string_view value) const {
  return std::ranges::all_of(filters, [&](const Filter& filter) {
    return filter.key.field != field || filter.requirement.Accepts(std::array{value});
  });
}

}  // namespace usage_adapter
