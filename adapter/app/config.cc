#include "app/config.h"

#include <algorithm>

#include "base/text.h"
#include "model/selector.h"
#include "os/system.h"
#include "sources/cloud_monitoring/cloud_monitoring.h"
#include "sources/dcgm/dcgm_source.h"
#include "sources/gridengine/grid_engine_source.h"
#include "sources/inference/inference_source.h"
#include "sources/kueue/kueue_source.h"
#include "sources/prometheus/prometheus_source.h"
#include "sources/yarn/yarn_source.h"

namespace usage_adapter {
namespace {

std::vector<const SourceType*> SourceTypes() {
  return {&CloudMonitoringType(), &DcgmType(), &PrometheusType(), &InferenceType(),
          &KueueType(),           &YarnType(), &GridEngineType()};
}

ConfiguredSource ReadSource(ConfigSection& section, const SourceLimits& limits,
                            const Clock& clock) {
  std::string name;
  std::string type;
  section.Read("name", name);
  section.Read("type", type);
  if (!IsLabelValue(name)) {
    section.Refuse("name",
                   "each source needs one that a selector can hold: up to 63 letters, "
                   "digits, dots, dashes and underscores");
  }
  ConfiguredSource source;
  const std::vector<const SourceType*> all = SourceTypes();
  if (const auto known = std::ranges::find(all, type, &SourceType::name); known != all.end()) {
    source = (*known)->Configure(section, limits, clock);
  } else {
    std::vector<std::string> types(all.size());
    std::ranges::transform(all, types.begin(), &SourceType::name);
    section.Refuse("type",
                   fmt::format("expected one of {}, not \"{}\"", Join(types), Excerpt(type)));
    section.IgnoreOtherKeys();
  }
  source.name = name;
  return source;
}

void ReadPassThrough(ConfigSection section, ConfigSection limits, const SourceLimits& of_sources,
                     Config& config) {
  PassThroughOptions options{.longest_window = of_sources.longest_window,
                             .max_series = of_sources.series};
  limits.Read("passthroughQueries", options.limits.queries);
  limits.Read("passthroughBytes", options.limits.bytes);
  limits.Read("passthroughWait", options.limits.wait);
  std::vector<std::string> prefixes;
  section.Read("prefixes", prefixes);
  section.Read("source", options.source);
  if (prefixes.empty()) return;
  if (Join(prefixes).find('*') != std::string::npos) {
    section.Refuse("prefixes",
                   "there are no wildcards; write pubsub.googleapis.com/, or \"\" for all");
  }

  const auto fits = [&](const ConfiguredSource& source) {
    return source.monitoring != nullptr &&
           (options.source.empty() || source.name == options.source);
  };
  if (std::ranges::count_if(config.sources, fits) != 1) {
    section.Refuse(options.source.empty() ? "prefixes" : "source",
                   "pass-through needs one live source of type cloud-monitoring; add one, or name "
                   "one of several as its `source`");
    return;
  }
  const ConfiguredSource& source = *std::ranges::find_if(config.sources, fits);
  options.source = source.name;
  options.service = source.monitoring;
  options.interval = source.timing.interval;
  options.max_age = source.timing.max_age;
  config.pass_through = std::move(options);
  config.query.catalogue.PassThrough(std::move(prefixes));
}

SourceLimits ReadLimits(ConfigSection limits, Config& config) {
  limits.Read("headerBytes", config.http.header_bytes);
  limits.Read("headerTimeout", config.http.header_timeout);
  limits.Read("idleTimeout", config.http.idle_timeout);
  limits.Read("connections", config.http.connections);
  limits.Read("selectorTerms", config.query.max_selector_terms);
  limits.Read("window", config.query.longest_window);
  limits.Read("replicas", config.query.max_replicas);
  // One that is given holds for every verdict.
  for (absl::Duration* ttl : {&config.review_cache.ttl, &config.review_cache.vouched_ttl})
    limits.Read("authCacheTtl", *ttl, absl::ZeroDuration());
  limits.Read("authCacheEntries", config.review_cache.entries);
  limits.Read("watchOutage", config.watch.outage, absl::Seconds(1));
  limits.Read("idleMetric", config.idle_metric);
  limits.Read("firstPollWait", config.first_poll_wait, absl::ZeroDuration());
  limits.Read("shutdownDelay", config.shutdown_delay, absl::ZeroDuration());
  limits.Read("shutdownTimeout", config.shutdown_timeout);
  if (config.shutdown_timeout <= config.shutdown_delay) {
    limits.Refuse("shutdownTimeout", fmt::format("must be longer than shutdownDelay ({})",
                                                 DescribeDuration(config.shutdown_delay)));
  }
  SourceLimits source{.longest_window = config.query.longest_window};
  limits.Read("replyBytes", source.reply_bytes);
  limits.Read("series", source.series);
  limits.Read("nesting", source.nesting);
  if (source.nesting > JsonDocument::kMostNesting) {
    limits.Refuse("nesting", fmt::format("must be at most {}", JsonDocument::kMostNesting));
  }
  return source;
}

}  // namespace

Catalogue BuiltInCatalogue() {
  Catalogue catalogue;
  for (const SourceType* type : SourceTypes()) catalogue.Declare(type->name, type->metrics);
  return catalogue;
}

absl::StatusOr<Config> Config::Load(const std::string& path, const Clock& clock) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return Parse(text, path, clock);
}

absl::StatusOr<ConfiguredSource*> Config::OneSource(bool SourceType::* ability,
                                                    const std::string& name) {
  std::vector<std::string> types;
  for (const SourceType* known : SourceTypes()) {
    if (known->*ability) types.emplace_back(known->name);
  }
  const std::string type = Join(types, " or ");
  std::vector<std::string> names;
  ConfiguredSource* chosen = nullptr;
  for (ConfiguredSource& source : sources) {
    if (!(source.type->*ability)) continue;
    names.push_back(source.name);
    if (name.empty() || source.name == name) chosen = &source;
  }
  if (names.empty()) return NotFound("the config has no source of type {}", type);
  if (chosen != nullptr && (!name.empty() || names.size() == 1)) return chosen;
  return BadRequest("give --source with one of the config's {} sources: {}", type, Join(names));
}

absl::StatusOr<Config> Config::Parse(const std::string& text, const std::string& path,
                                     const Clock& clock) {
  ASSIGN_OR_RETURN(ConfigSection root, ConfigSection::Parse(text, path));
  Config config;
  if (HistoryOptions history = HistoryOptions::Read(root.Section("history"));
      root.Names("history")) {
    config.history = std::move(history);
  }
  root.Read("exportUsage", config.export_usage);
  root.Read("hpaBinding", config.query.hpa_binding);
  root.Read("crossNamespaceReaders", config.query.cross_namespace_readers);
  for (const std::string& name : config.query.cross_namespace_readers) {
    const absl::Status valid = CheckNamespaceName(name);
    if (!valid.ok()) root.Refuse("crossNamespaceReaders", MessageOf(valid));
  }
  root.Read("nodeLabels", config.query.node_labels);
  for (const std::string& entry : config.query.node_labels) {
    if (entry.empty() || IsLabelKey(entry.ends_with('/') ? entry + "any" : entry)) continue;
    root.Refuse(
        "nodeLabels",
        fmt::format(R"(expected a label's key, a prefix that ends in /, or "" for all, not "{}")",
                    Excerpt(entry)));
  }
  const ConfigSection limits_section = root.Section("limits");
  const SourceLimits limits = ReadLimits(limits_section, config);
  for (ConfigSection& section : root.Sections("sources")) {
    ConfiguredSource source = ReadSource(section, limits, clock);
    if (!source.name.empty() &&
        std::ranges::count(config.sources, source.name, &ConfiguredSource::name) > 0) {
      section.Refuse("name", fmt::format("another source is already named {}", source.name));
    }
    config.watch.history =
        std::max(config.watch.history, source.timing.max_age + limits.longest_window);
    config.sources.push_back(std::move(source));
  }
  for (ConfigSection& section : root.Sections("metrics")) {
    ReadUserMetric(section, config.sources, config.query.catalogue);
  }
  ReadPassThrough(root.Section("passthrough"), limits_section, limits, config);
  config.watch.catalogue = config.query.catalogue;
  RETURN_IF_ERROR(root.Finish());
  return config;
}

}  // namespace usage_adapter
