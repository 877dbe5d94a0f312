#include "base/text.h"
#include "google/auth/token_source.h"
#include "os/system.h"

namespace usage_adapter {

std::string MetadataServer::HostFromEnvironment() {
  const std::string host = Environment("GCE_METADATA_HOST");
  return host.empty() ? "metadata.google.internal" : host;
}

MetadataServer::MetadataServer(std::string host, absl::Duration timeout)
    : host_(std::move(host)), timeout_(timeout) {}

absl::StatusOr<std::string> MetadataServer::Get(std::string_view path,
                                                const std::stop_token& stop) {
  const HttpCall call{.url = fmt::format("http://{}/computeMetadata/v1/{}", host_, path),
                      .headers = {"Metadata-Flavor: Google"},
                      .timeout = timeout_,
                      .proxy = ""};
  const std::string server = "the metadata server at " + host_;
  // A new pod's metadata server refuses it for the first few seconds.
  const SystemClock clock;
  const Instant give_up = clock.Now() + std::min(timeout_, absl::Seconds(4));
  absl::StatusOr<HttpReply> sent = http_.Send(call, stop);
  for (int failures = 1; !sent.ok() || sent->status >= 500; ++failures) {
    const absl::Duration pause =
        Backoff(failures, absl::Milliseconds(100), absl::Milliseconds(500));
    if (clock.Now() + pause > give_up || !SleepFor(pause, stop)) break;
    sent = http_.Send(call, stop);
  }
  ASSIGN_OR_RETURN(const HttpReply reply, WithContext(server, std::move(sent)));
  if (reply.status != 200) {
    return Unavailable("{} answered {} ({})", server, reply.status, Excerpt(reply.body));
  }
  const std::string_view value = Trim(reply.body);
  if (value.empty()) return Unavailable("{} has nothing at {}", server, path);
  return std::string(value);
}

absl::Status MetadataServer::Complete(ClusterIdentity& identity, const std::stop_token& stop) {
  for (const auto& [part, path] :
       {std::pair(&identity.project, "project/project-id"),
        std::pair(&identity.location, "instance/attributes/cluster-location"),
        std::pair(&identity.cluster, "instance/attributes/cluster-name")}) {
    if (!part->empty()) continue;
    absl::StatusOr<std::string> value = Get(path, stop);
    if (!value.ok()) {
      return Unavailable("{}. Outside GKE, set the source's project, location and cluster",
                         MessageOf(value.status()));
    }
    *part = *std::move(value);
  }
  return absl::OkStatus();
}

}  // namespace usage_adapter
