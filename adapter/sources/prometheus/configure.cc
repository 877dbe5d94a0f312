#include <algorithm>

#include <absl/strings/ascii.h>

#include "sources/common/dcgm_rows.h"
#include "sources/common/http_options.h"
#include "sources/prometheus/prometheus_source.h"

namespace usage_adapter {
namespace {

std::string ReadServerUrl(ConfigSection& section) {
  std::string url;
  section.Read("url", url);
  CheckServerUrl(section, "url", url, "http://prometheus:9090");
  // As pasted from the API's documentation, or from a browser.
  url.erase(url.find_last_not_of('/') + 1);
  for (const std::string_view page : {"/query", "/api/v1", "/graph"}) {
    if (Split(url, '/').size() > 2 && url.ends_with(page)) url.erase(url.size() - page.size());
  }
  return url;
}

std::map<std::string, std::string> ReadMatchLabels(ConfigSection& section) {
  std::map<std::string, std::string> labels;
  section.Read("matchLabels", labels);
  const auto allowed = [](unsigned char c) { return absl::ascii_isalnum(c) || c == '_'; };
  for (const auto& [key, value] : labels) {
    if (key.empty() || !std::ranges::all_of(key, allowed) || value.empty()) {
      section.Refuse(
          "matchLabels",
          fmt::format("\"{}\" needs a value, and a name of letters, digits and underscores",
                      Excerpt(key)));
    }
  }
  return labels;
}

void ConfigurePrometheus(ConfigSection& section, const SourceLimits& limits, const Clock& clock,
                         ConfiguredSource& configured) {
  const ConfigSection auth = section.Section("auth");
  PrometheusOptions options{.url = ReadServerUrl(section),
                            .match_labels = ReadMatchLabels(section),
                            .http = HttpOptions::Read(section, auth),
                            .timing = {.interval = absl::Seconds(15),
                                       .timeout = absl::Seconds(10),
                                       .follows_pace = !section.Has("maxAge")},
                            .limits = limits};
  options.timing.Read(section);
  section.Read("dcgm", options.dcgm);
  section.Read("params", options.params);
  if (options.params.contains("query") || options.params.contains("time"))
    section.Refuse("params", "the adapter sets query and time itself");
  std::unique_ptr<CloudCredentials> credentials =
      CloudCredentials::Read(auth, clock, options.timing.timeout);
  if (!options.dcgm) configured.metrics.clear();
  configured.timing = options.timing;
  // Google bills each series that it returns.
  configured.billed = credentials != nullptr && !auth.Has("sigv4") && !auth.Has("azure");
  configured.source = std::make_unique<PrometheusSource>(options, std::move(credentials));
  configured.query_key = "query";
}

}  // namespace

const SourceType& PrometheusType() {
  static const SourceType type{.name = "prometheus",
                               .metrics = {kMeasureMetrics.begin(), kMeasureMetrics.end()},
                               .configure = ConfigurePrometheus};
  return type;
}

}  // namespace usage_adapter
