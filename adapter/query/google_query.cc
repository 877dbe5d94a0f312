#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "model/catalogue.h"
#include "query/plan.h"

namespace usage_adapter {
namespace {

constexpr size_t kMostInOneOf = 100;

constexpr auto kLabelGroups = std::to_array<std::string_view>(
    {"metric.labels", "resource.labels", "metadata.system_labels", "metadata.user_labels"});

bool IsMadeOf(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
           others.find(c) != std::string_view::npos;
  });
}

absl::StatusOr<std::string> ReducerOf(const Requirement& term) {
  const std::vector<std::string> known = Split(
      "NONE MEAN MIN MAX SUM STDDEV COUNT COUNT_TRUE COUNT_FALSE FRACTION_TRUE PERCENTILE_99 "
      "PERCENTILE_95 PERCENTILE_50 PERCENTILE_05",
      ' ');
  const auto is_given = [&](const std::string& name) { return term.values[0] == "REDUCE_" + name; };
  if (term.IsEquality() && std::ranges::any_of(known, is_given)) {
    return is_given("NONE") ? "" : term.values[0];
  }
  return BadRequest("write reducer=REDUCE_ and one of {}", Join(known));
}

// The key's group and label, the second quoted if it must be. resource.type has no label.
absl::StatusOr<std::pair<std::string, std::string>> SplitKey(const std::string& key) {
  if (key == "resource.type") return std::pair(key, "");
  for (const std::string_view group : kLabelGroups) {
    if (key.size() <= group.size() + 1 || !key.starts_with(group) || key[group.size()] != '.') {
      continue;
    }
    const std::string label = key.substr(group.size() + 1);
    return std::pair(std::string(group), IsMadeOf(label, "_") ? label : Quoted(label));
  }
  return BadRequest(
      "a Cloud Monitoring metric has no selector key \"{}\". Its keys are reducer, resource.type, "
      "and a label after {}.",
      Excerpt(key, 100), fmt::join(kLabelGroups, "., "));
}

absl::StatusOr<std::string> ClauseOf(const Requirement& term) {
  ASSIGN_OR_RETURN(const auto parts, SplitKey(term.key));
  const auto& [group, label] = parts;
  const std::string key = label.empty() ? group : group + "." + label;
  std::vector<std::string> values(term.values.size());
  std::ranges::transform(term.values, values.begin(), Quoted);
  if (values.size() > kMostInOneOf) {
    return BadRequest("{} has {} values, and Cloud Monitoring takes at most {}", key, values.size(),
                      kMostInOneOf);
  }
  switch (term.op) {
    case Operator::kIn:
      if (values.size() == 1) return fmt::format("{} = {}", key, values[0]);
      return fmt::format("{} = one_of({})", key, Join(values, ","));
    case Operator::kNotIn:
      // Google documents NOT only for groups.
      return fmt::format("{} != {}", key, Join(values, fmt::format(" AND {} != ", key)));
    case Operator::kGreaterThan:
      return fmt::format("{} > {}", key, term.values[0]);
    case Operator::kLessThan:
      return fmt::format("{} < {}", key, term.values[0]);
    case Operator::kExists:
      if (!label.empty()) return fmt::format("{} : {}", group, label);
      break;
    case Operator::kDoesNotExist:
      break;
  }
  return BadRequest("Cloud Monitoring has no filter for {}; compare the key with a value",
                    Excerpt(term.ToString(), 100));
}

}  // namespace

absl::StatusOr<GoogleQuery> GoogleQuery::From(std::string_view metric, const Selector& selector) {
  GoogleQuery query{.type = GoogleTypeOf(metric)};
  // The type is also a path in the descriptor's name, where ".." could leave the allowed prefix.
  if (!IsMadeOf(query.type, "_./:-") || query.type.find("..") != std::string::npos ||
      query.type.size() > 500) {
    return BadRequest("\"{}\" cannot be the name of a Cloud Monitoring metric",
                      Excerpt(metric, 100));
  }
  bool has_reducer = false;
  for (const Requirement& term : selector.requirements()) {
    if (term.key == "reducer") {
      if (std::exchange(has_reducer, true)) return BadRequest("give reducer once");
      ASSIGN_OR_RETURN(query.reducer, ReducerOf(term));
      continue;
    }
    if (term.key == "resource.labels.project_id") {
      if (!term.IsEquality() || !query.project.empty() || !IsMadeOf(term.values[0], "_.-")) {
        return BadRequest("{0} chooses the project, so write it once, as {0}=PROJECT", term.key);
      }
      query.project = term.values[0];
    }
    ASSIGN_OR_RETURN(const std::string clause, ClauseOf(term));
    query.clauses += " AND " + clause;
  }
  return query;
}

absl::StatusOr<GoogleQuery> GoogleQuery::OfPods(std::string_view metric, const Selector& selector,
                                                std::string namespace_name) {
  for (const Requirement& term : selector.requirements()) {
    if (term.key == "reducer" || term.key.starts_with("metric.labels.")) continue;
    return BadRequest(
        "a Cloud Monitoring metric of pods has no selector key \"{}\". Its keys are reducer and "
        "metric.labels.KEY",
        Excerpt(term.key, 100));
  }
  ASSIGN_OR_RETURN(GoogleQuery query, From(GoogleNameOfPodMetric(metric), selector));
  query.pods_of = std::move(namespace_name);
  return query;
}

std::string GoogleQuery::Filter(const std::string& real_type) const {
  return "metric.type = " + Quoted(real_type) + clauses;
}

}  // namespace usage_adapter
