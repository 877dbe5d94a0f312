#include "google/monitoring/monitoring_service.h"

#include "base/text.h"
#include "os/system.h"

namespace usage_adapter {

MonitoringService::MonitoringService(const Clock& clock, MonitoringOptions options)
    : clock_(clock),
      options_(std::move(options)),
      metadata_(options_.metadata_host, options_.timeout),
      identity_(options_.identity),
      tokens_(clock, metadata_, options_.credentials_file, options_.timeout) {}

absl::StatusOr<ClusterIdentity> MonitoringService::Identity(const std::stop_token& stop) {
  MutexLock lock(mutex_);
  RETURN_IF_ERROR(metadata_.Complete(identity_, stop));
  return identity_;
}

absl::StatusOr<std::string> MonitoringService::Project(const std::stop_token& stop) {
  if (!options_.identity.project.empty()) return options_.identity.project;
  MutexLock lock(mutex_);
  const absl::Status asked =
      identity_.project.empty() ? metadata_.Complete(identity_, stop) : absl::OkStatus();
  if (identity_.project.empty()) return asked;
  return identity_.project;
}

absl::StatusOr<absl::Time> MonitoringService::Now() {
  MutexLock lock(mutex_);
  const Moment now = clock_.Read();
  if (now.wall + kClockSkew >= earliest_.WallOf(now.instant)) return now.wall;
  return Unavailable(
      "the adapter's clock has been set back, to {}, which is before samples that it has already "
      "read; check the clock",
      FormatRfc3339(now.wall));
}

void MonitoringService::NoteTimePassed(absl::Time time) {
  MutexLock lock(mutex_);
  if (const Instant now = clock_.Now(); time > earliest_.WallOf(now)) earliest_ = {now, time};
}

absl::StatusOr<MonitoringClient> MonitoringService::Connect(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(AccessToken token, Token(stop));
  // gRPC aborts the process on a header that it cannot send.
  const auto printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (!std::ranges::all_of(token.value + token.quota_project, printable)) {
    return Unauthorized("the access token or its quota project is not one line of plain text");
  }
  ASSIGN_OR_RETURN(ClientTls tls, options_.load_tls());
  const auto forget_token = [this] {
    MutexLock lock(mutex_);
    tokens_.Forget();
  };
  return MonitoringClient(
      {.address = options_.endpoint,
       .plaintext = options_.plaintext,
       .tls = std::move(tls),
       .max_reply_bytes = options_.max_reply_bytes,
       .timeout = options_.timeout},
      std::move(token), {forget_token, std::bind_front(&MonitoringService::NoteTimePassed, this)});
}

absl::StatusOr<AccessToken> MonitoringService::Token(const std::stop_token& stop) {
  if (options_.plaintext) return AccessToken{};
  if (!options_.bearer_token_file.empty()) {
    ASSIGN_OR_RETURN(std::string token, ReadToken(options_.bearer_token_file));
    return AccessToken{.value = std::move(token)};
  }
  MutexLock lock(mutex_);
  return tokens_.Get(stop);
}

std::string ClusterFilter(std::string_view type, std::string_view resource_type,
                          const ClusterIdentity& identity) {
  return fmt::format(
      R"(metric.type = {} AND resource.type = "{}" AND resource.labels.project_id = {})"
      " AND resource.labels.location = {} AND resource.labels.{} = {}",
      Quoted(std::string(type)), resource_type, Quoted(identity.project), Quoted(identity.location),
      resource_type == kPrometheusTarget ? "cluster" : "cluster_name", Quoted(identity.cluster));
}

}  // namespace usage_adapter
