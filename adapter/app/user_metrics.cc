#include <algorithm>

#include "app/config.h"
#include "base/text.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

std::string ReadMetricName(ConfigSection& section, const Catalogue& catalogue) {
  std::string name;
  section.Read("name", name);
  if (!IsUserMetricName(name)) {
    section.Refuse("name",
                   fmt::format("expected up to 63 lower-case letters, digits and underscores "
                               "that start with custom_, not \"{}\"",
                               Excerpt(name)));
    return name;
  }
  // kubectl tells metrics apart by their kinds, which have no underscores.
  const std::string kind = Metric{.name = name}.Kind();
  for (const Metric* other : catalogue.Listed()) {
    if (!EqualsIgnoringCase(other->Kind(), kind)) continue;
    section.Refuse("name", fmt::format("another metric is already named {}", other->name));
  }
  return name;
}

void ReadUnit(ConfigSection& section, UserMetric& metric) {
  std::string unit;
  section.Read("unit", unit);
  if (unit == "percent") {
    metric.unit = UserMetric::Unit::kPercent;
  } else if (unit == "ratio") {
    metric.unit = UserMetric::Unit::kRatio;
  } else if (unit != "count") {
    section.Refuse("unit",
                   fmt::format("expected percent (0 to 100), ratio (0 to 1) or count, not \"{}\"",
                               Excerpt(unit)));
  }

  std::string capacity;
  section.Read("capacity", capacity);
  if (!section.Has("capacity")) return;
  metric.capacity = ParseQuantity(capacity).value_or(0);
  if (metric.unit != UserMetric::Unit::kCount) {
    section.Refuse("capacity", "turns a count into a percentage, so it needs unit: count");
  } else if (metric.capacity <= 0) {
    section.Refuse("capacity",
                   fmt::format("expected a number above 0, not \"{}\"", Excerpt(capacity)));
  }
}

void ReadQuery(ConfigSection& section, const ConfiguredSource& source, UserMetric& metric) {
  if (source.query_key.empty()) {
    section.Refuse("source",
                   "expected a source of type prometheus, or a live cloud-monitoring one");
    return;
  }
  const std::string_view other = source.query_key == "query" ? "filter" : "query";
  if (section.Has(other)) {
    section.Refuse(other,
                   fmt::format("source {} takes a {} instead", source.name, source.query_key));
  } else if (Trim(metric.query).empty()) {
    section.Refuse(source.query_key, "each metric needs one");
  } else if (const absl::Status added = source.source->AddMetric(metric); !added.ok()) {
    section.Refuse(source.query_key, std::string(MessageOf(added)));
  }
}

}  // namespace

void ReadUserMetric(ConfigSection& section, std::span<ConfiguredSource> sources,
                    Catalogue& catalogue) {
  UserMetric metric{.name = ReadMetricName(section, catalogue),
                    .description = "Defined in the adapter's config."};
  section.Read("description", metric.description);
  section.Read("source", metric.source);
  section.Read("query", metric.query);
  section.Read("filter", metric.query);
  section.Read("perPod", metric.per_pod);
  section.Read("trustedNamespaces", metric.trusted_namespaces);
  for (const std::string& name : metric.trusted_namespaces) {
    if (const absl::Status valid = CheckNamespaceName(name); !valid.ok())
      section.Refuse("trustedNamespaces", MessageOf(valid));
  }
  ReadUnit(section, metric);

  const auto source = std::ranges::find(sources, metric.source, &ConfiguredSource::name);
  if (source == sources.end()) {
    std::vector<std::string> names(sources.size());
    std::ranges::transform(sources, names.begin(), &ConfiguredSource::name);
    section.Refuse("source", fmt::format("expected the name of a source ({}), not \"{}\"",
                                         names.empty() ? "there is none" : Join(names),
                                         Excerpt(metric.source)));
  } else if (source->source != nullptr) {
    ReadQuery(section, *source, metric);
    source->metrics.push_back(metric.name);
  }
  catalogue.Add(std::move(metric));
}

}  // namespace usage_adapter
