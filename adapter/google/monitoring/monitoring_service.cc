#include "google/monitoring/monitoring_service.h"

#include "os/system.h"

namespace usage_adapter {

MonitoringService::MonitoringService(const Clock& clock, MonitoringOptions options)
    : options_(std::move(options)),
      metadata_(options_.metadata_host, options_.timeout),
      identity_(options_.identity),
      tokens_(clock, metadata_, options_.credentials_file, options_.timeout) {}

absl::StatusOr<ClusterIdentity> MonitoringService::Identity(const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(metadata_.Complete(identity_, stop));
  return identity_;
}

absl::StatusOr<std::string> MonitoringService::Project(const std::stop_token& stop) {
  if (!options_.identity.project.empty()) return options_.identity.project;
  const std::scoped_lock lock(mutex_);
  const absl::Status asked =
      identity_.project.empty() ? metadata_.Complete(identity_, stop) : absl::OkStatus();
  if (identity_.project.empty()) return asked;
  return identity_.project;
}

absl::StatusOr<MonitoringClient> MonitoringService::Connect(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(AccessToken token, Token(stop));
  // gRPC aborts the process on a header that it cannot send.
  const auto printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (!std::ranges::all_of(token.value + token.quota_project, printable)) {
    return Unauthorized("the access token or its quota project is not one line of plain text");
  }
  ASSIGN_OR_RETURN(ClientTls tls, options_.load_tls());
  return MonitoringClient({.address = options_.endpoint,
                           .plaintext = options_.plaintext,
                           .tls = std::move(tls),
                           .max_reply_bytes = options_.max_reply_bytes,
                           .timeout = options_.timeout},
                          std::move(token), [this] {
                            const std::scoped_lock lock(mutex_);
                            tokens_.Forget();
                          });
}

absl::StatusOr<AccessToken> MonitoringService::Token(const std::stop_token& stop) {
  if (options_.plaintext) return AccessToken{};
  if (!options_.bearer_token_file.empty()) {
    ASSIGN_OR_RETURN(std::string token, ReadToken(options_.bearer_token_file));
    return AccessToken{.value = std::move(token)};
  }
  const std::scoped_lock lock(mutex_);
  return tokens_.Get(stop);
}

std::string ClusterFilter(std::string_view type, std::string_view resource_type,
                          const ClusterIdentity& identity) {
  return fmt::format(
      R"(metric.type = {} AND resource.type = "{}" AND resource.labels.project_id = {})"
      " AND resource.labels.location = {} AND resource.labels.{} = {}",
      QuoteForFilter(std::string(type)), resource_type, QuoteForFilter(identity.project),
      QuoteForFilter(identity.location),
      resource_type == kPrometheusTarget ? "cluster" : "cluster_name",
      QuoteForFilter(identity.cluster));
}

}  // namespace usage_adapter
