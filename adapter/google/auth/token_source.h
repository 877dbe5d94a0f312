// Access tokens for Google's services, from a credentials file or from the metadata server, which
// also tells which cluster this is. The Cloud Monitoring client and the prometheus source use them.

#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include <absl/time/time.h>

#include "base/status.h"
#include "http/client/http_client.h"
#include "model/series.h"
#include "os/clock.h"

namespace usage_adapter {

// Where application default credentials are, or "" if there are none.
std::string FindDefaultCredentialsFile();

// The OAuth request that exchanges a credentials file for an access token.
struct TokenRequest {
  std::string url{};
  // Holds secrets.
  std::string form{};
  // The project that a user's calls are charged to, if the file names one.
  std::string quota_project{};
};

// Takes `service_account` and `authorized_user` files, and refuses other types by name.
absl::StatusOr<TokenRequest> TokenRequestFor(const std::string& credentials, absl::Time now);

// The server through which GKE tells a pod where it runs and who it is. Any thread may call it.
class MetadataServer {
 public:
  // GCE_METADATA_HOST, or else Google's name for it.
  static std::string HostFromEnvironment();

  MetadataServer(std::string host, absl::Duration timeout);

  // `path` follows /computeMetadata/v1/.
  absl::StatusOr<std::string> Get(std::string_view path, const std::stop_token& stop);

  // Asks only for the parts that are empty.
  absl::Status Complete(ClusterIdentity& identity, const std::stop_token& stop);

 private:
  const std::string host_;
  const absl::Duration timeout_;
  HttpClient http_;
};

struct AccessToken {
  std::string value{};
  std::string quota_project{};
  Instant expires = Instant::InfinitePast();
};

// Google access tokens, renewed shortly before they expire. For one thread.
// gRPC has its own, but that cannot be pointed at a test server.
class TokenSource {
 public:
  // With no `credentials_file`, tokens come from the metadata server: Workload Identity.
  TokenSource(const Clock& clock, MetadataServer& metadata, std::string credentials_file,
              absl::Duration timeout);

  absl::StatusOr<AccessToken> Get(const std::stop_token& stop);
  // For when the service has refused the token.
  void Forget() { token_ = {}; }

 private:
  absl::StatusOr<AccessToken> FetchFromMetadata(const std::stop_token& stop);
  absl::StatusOr<AccessToken> FetchWithCredentials(const std::stop_token& stop);

  const Clock& clock_;
  MetadataServer& metadata_;
  const std::string credentials_file_;
  const absl::Duration timeout_;
  HttpClient http_;
  // The file's content when `token_` was fetched.
  std::string credentials_;
  AccessToken token_;
};

}  // namespace usage_adapter
