#include "google/auth/token_source.h"

#include "base/json.h"
#include "base/text.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

// GKE's metadata server hands out the same token until about this much of it is left.
constexpr absl::Duration kRenewBefore = absl::Seconds(225);

absl::StatusOr<AccessToken> DecodeToken(const std::string& body, Instant now) {
  ASSIGN_OR_RETURN(const JsonDocument reply, WithContext("its reply", JsonDocument::Parse(body)));
  const AccessToken token{
      .value = reply["access_token"].String(),
      .expires = now + absl::Seconds(reply["expires_in"].Integer().value_or(0))};
  if (token.value.empty()) return Unavailable("its reply has no access_token");
  return token;
}

std::string OAuthError(const std::string& body) {
  const absl::StatusOr<JsonDocument> reply = JsonDocument::Parse(body);
  if (!reply.ok()) return "no reason given";
  return Excerpt((*reply)["error"].String() + " " + (*reply)["error_description"].String());
}

}  // namespace

TokenSource::TokenSource(const Clock& clock, MetadataServer& metadata, std::string credentials_file,
                         absl::Duration timeout)
    : clock_(clock),
      metadata_(metadata),
      credentials_file_(std::move(credentials_file)),
      timeout_(timeout) {}

absl::StatusOr<AccessToken> TokenSource::Get(const std::stop_token& stop) {
  if (!credentials_file_.empty()) {
    ASSIGN_OR_RETURN(const std::string credentials, ReadFile(credentials_file_));
    if (std::exchange(credentials_, credentials) != credentials) Forget();
  }
  if (clock_.Now() < token_.expires - kRenewBefore) return token_;

  absl::StatusOr<AccessToken> fetched =
      credentials_file_.empty() ? FetchFromMetadata(stop)
                                : WithContext(credentials_file_, FetchWithCredentials(stop));
  if (fetched.ok()) {
    token_ = *std::move(fetched);
  } else if (clock_.Now() >= token_.expires) {
    return Unavailable("cannot get a Google access token: {}", MessageOf(fetched.status()));
  }
  return token_;
}

absl::StatusOr<AccessToken> TokenSource::FetchFromMetadata(const std::stop_token& stop) {
  const absl::StatusOr<std::string> body =
      metadata_.Get("instance/service-accounts/default/token", stop);
  if (body.ok()) return WithContext("the metadata server", DecodeToken(*body, clock_.Now()));
  return Unavailable(
      "{}. Check the adapter's Workload Identity binding, or outside GKE set "
      "GOOGLE_APPLICATION_CREDENTIALS",
      MessageOf(body.status()));
}

absl::StatusOr<AccessToken> TokenSource::FetchWithCredentials(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const TokenRequest request, TokenRequestFor(credentials_, clock_.Wall()));
  const HttpCall call{.url = request.url, .body = request.form, .timeout = timeout_};
  ASSIGN_OR_RETURN(const HttpReply reply, WithContext(request.url, http_.Send(call, stop)));
  if (reply.status != 200) {
    return Unavailable("{} answered {} ({}). Renew the credentials", request.url, reply.status,
                       OAuthError(reply.body));
  }
  ASSIGN_OR_RETURN(AccessToken token,
                   WithContext(request.url, DecodeToken(reply.body, clock_.Now())));
  token.quota_project = request.quota_project;
  return token;
}

}  // namespace usage_adapter
