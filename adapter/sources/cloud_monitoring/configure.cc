#include <algorithm>

#include <absl/strings/ascii.h>

#include "google/auth/token_source.h"
#include "http/client/http_client.h"
#include "sources/cloud_monitoring/cloud_monitoring.h"
#include "sources/common/http_options.h"

namespace usage_adapter {
namespace {

ClusterIdentity ReadIdentity(ConfigSection& section) {
  ClusterIdentity identity;
  section.Read("project", identity.project);
  section.Read("location", identity.location);
  section.Read("cluster", identity.cluster);
  // Series are labelled with the ID, so the number would quietly match none.
  if (!identity.project.empty() && std::ranges::all_of(identity.project, absl::ascii_isdigit)) {
    section.Refuse("project", "expected the project's ID, not its number");
  }
  return identity;
}

void ReadAuth(ConfigSection auth, MonitoringOptions& options) {
  bool google = true;
  auth.Read("google", google);
  auth.ReadPath("bearerTokenFile", options.bearer_token_file);
  auth.ReadPath("credentialsFile", options.credentials_file);
  if (!options.bearer_token_file.empty() && !options.credentials_file.empty()) {
    auth.Refuse("credentialsFile", "give this or bearerTokenFile, not both");
  }
  if (!google && options.bearer_token_file.empty()) {
    auth.Refuse("google",
                "Cloud Monitoring needs credentials; remove this, or set bearerTokenFile");
  }
  if (options.credentials_file.empty()) options.credentials_file = FindDefaultCredentialsFile();
}

void ReadConnection(ConfigSection& section, MonitoringOptions& options) {
  options.metadata_host = MetadataServer::HostFromEnvironment();
  section.Read("endpoint", options.endpoint);
  if (options.endpoint.find('/') != std::string::npos || !HostOf(options.endpoint).ok()) {
    section.Refuse("endpoint", "expected HOST:PORT, with no scheme or path");
  }
  section.Read("plaintext", options.plaintext);
  options.load_tls = [files = TlsFiles::Read(section.Section("tls"))] { return files.Load(); };
  ReadAuth(section.Section("auth"), options);
  if (!options.plaintext) return;
  if (!section.Has("endpoint")) section.Refuse("plaintext", "needs the endpoint of a local server");
  section.RefuseAny({"tls", "auth"}, "has no effect with plaintext: true; remove one");
}

void ConfigureCloudMonitoring(ConfigSection& section, const SourceLimits& limits,
                              const Clock& clock, ConfiguredSource& configured) {
  LiveOptions options{.timing = {.interval = absl::Seconds(60),
                                 .timeout = absl::Seconds(30),
                                 .max_age = absl::Minutes(5)},
                      .limits = limits};
  options.timing.Read(section);
  section.Read("dcgm", options.dcgm);
  MonitoringOptions connection{.identity = ReadIdentity(section),
                               .timeout = options.timing.timeout,
                               .max_reply_bytes = limits.reply_bytes};
  ReadConnection(section, connection);
  std::string replay;
  section.ReadPath("replay", replay);

  configured.timing = options.timing;
  if (replay.empty()) {
    configured.monitoring = std::make_shared<MonitoringService>(clock, std::move(connection));
    configured.source = std::make_unique<LiveSource>(configured.monitoring, options);
    configured.billed = true;
    configured.query_key = "filter";
    return;
  }
  section.RefuseAny({"endpoint", "plaintext", "tls", "auth", "dcgm"},
                    "has no effect with replay; remove one");
  configured.source = std::make_unique<ReplaySource>(clock, replay, connection.identity, limits);
}

}  // namespace

const SourceType& CloudMonitoringType() {
  static const SourceType type{.name = "cloud-monitoring",
                               .metrics = {kMeasureMetrics.begin(), kMeasureMetrics.end()},
                               .configure = ConfigureCloudMonitoring};
  return type;
}

}  // namespace usage_adapter
