#include <algorithm>

#include <absl/strings/ascii.h>

#include "google/auth/token_source.h"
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

void ReadCredentials(ConfigSection auth, PrometheusOptions& options) {
  options.auth = HttpAuth::Read(auth);
  auth.ReadPath("credentialsFile", options.credentials_file);
  options.google_auth = !options.credentials_file.empty();
  auth.Read("google", options.google_auth);
  if (!options.auth.username.empty() && options.auth.password_file.empty()) {
    auth.Refuse("username", "needs a passwordFile");
  }
  if (!options.google_auth) {
    auth.RefuseAny({"credentialsFile"}, "has no effect with google: false; remove one");
    return;
  }
  auth.RefuseAny({"bearerTokenFile", "username", "kerberos"}, "give this or google, not both");
  if (options.credentials_file.empty()) options.credentials_file = FindDefaultCredentialsFile();
}

void ConfigurePrometheus(ConfigSection& section, const SourceLimits& limits, const Clock& clock,
                         ConfiguredSource& configured) {
  PrometheusOptions options{.url = ReadServerUrl(section),
                            .match_labels = ReadMatchLabels(section),
                            .tls = TlsFiles::Read(section.Section("tls")),
                            .timing = {.interval = absl::Seconds(15), .timeout = absl::Seconds(10)},
                            .limits = limits};
  options.timing.Read(section);
  section.Read("dcgm", options.dcgm);
  ReadCredentials(section.Section("auth"), options);
  if (!options.dcgm) configured.metrics.clear();
  configured.timing = options.timing;
  configured.source = std::make_unique<PrometheusSource>(clock, options);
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
