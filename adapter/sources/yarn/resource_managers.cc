#include "base/text.h"
#include "http/client/http_client.h"
#include "sources/yarn/fetcher.h"
#include "sources/yarn/reply.h"

namespace usage_adapter {
namespace {

absl::Status CheckHttpStatus(const std::string& endpoint, const HttpReply& reply) {
  if (reply.status == 200) return absl::OkStatus();
  const bool refused = reply.status == 401 || reply.status == 403;
  if (endpoint == "jmx" && (refused || reply.status == 404)) {
    return NotFound("it is closed to this user (HTTP {}); Hadoop can restrict it to admins",
                    reply.status);
  }
  if (refused) {
    return Unavailable("HTTP {}; check the source's auth (username, passwordFile or kerberos)",
                       reply.status);
  }
  if (reply.status / 100 == 3) {
    return Unavailable(
        "HTTP {}, a redirect, as from a standby or to a login page; check the source's "
        "urls and auth",
        reply.status);
  }
  return Unavailable("HTTP {} ({})", reply.status, Excerpt(reply.body, 120));
}

}  // namespace

absl::StatusOr<YarnFetcher::Active> ResourceManagers::FindActive(const std::stop_token& stop) {
  std::vector<std::string> failures;
  std::optional<size_t> unconfirmed;
  // The one that was active last time comes first.
  for (size_t tried = 0; tried < options_.urls.size(); ++tried) {
    absl::StatusOr<Active> active = WithContext(Origin("info"), AskIfActive(stop));
    if (active.ok() && active->confirmed) return active;
    if (active.ok() && !unconfirmed) unconfirmed = current_;
    if (!active.ok()) failures.emplace_back(MessageOf(active.status()));
    PreferAnother();
  }
  if (!unconfirmed) return Unavailable("no active ResourceManager: {}", Join(failures, "; "));
  current_ = *unconfirmed;
  return Active{.confirmed = false};
}

absl::StatusOr<YarnFetcher::Active> ResourceManagers::AskIfActive(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(HttpReply reply, Send("info", "", stop));
  const absl::StatusOr<JsonDocument> document =
      ParseYarnJson(std::move(reply.body), {}, options_.limits.nesting);
  const Json info = document.ok() && reply.status == 200 ? (*document)["clusterInfo"] : Json();
  const std::string state = info["haState"].String();
  if (state == "ACTIVE") {
    const double since = info["startedOn"].Number().value_or(0);
    return Active{.since = since > 0 && since < 1e15 ? static_cast<int64_t>(since) : 0};
  }
  // Knox may ask a standby for this, and still takes the other requests to the active one.
  if (state.empty() || BehindKnox()) return Active{.confirmed = false};
  return Unavailable("it is {}; list every ResourceManager in urls", Excerpt(state, 40));
}

absl::StatusOr<std::string> ResourceManagers::Fetch(const std::string& endpoint,
                                                    const std::string& query,
                                                    const std::stop_token& stop) {
  if (endpoint == "jmx" && BehindKnox()) {
    return NotFound("Knox has no route to it; use the ResourceManagers' own URLs");
  }
  ASSIGN_OR_RETURN(HttpReply reply, Send(endpoint, query, stop));
  RETURN_IF_ERROR(CheckHttpStatus(endpoint, reply));
  return std::move(reply.body);
}

absl::Status ResourceManagers::Stream(const std::string& endpoint, const std::string& query,
                                      const OnBytes& on_bytes, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const HttpReply reply, Send(endpoint, query, stop, on_bytes));
  return CheckHttpStatus(endpoint, reply);
}

std::string ResourceManagers::Origin(const std::string& endpoint) const {
  const std::string& base = options_.urls.at(current_);
  if (endpoint == "jmx") return base + "/jmx";
  return base + (BehindKnox() ? "/v1/cluster/" : "/ws/v1/cluster/") + endpoint;
}

absl::StatusOr<HttpReply> ResourceManagers::Send(const std::string& endpoint, std::string query,
                                                 const std::stop_token& stop,
                                                 const OnBytes& on_bytes) {
  const HttpAuth& auth = options_.auth;
  if (!auth.username.empty() && auth.password_file.empty()) {
    query += (query.empty() ? "user.name=" : "&user.name=") + UrlEscape(auth.username);
  }
  HttpCall call{.url = Origin(endpoint) + (query.empty() ? "" : "?") + query,
                .headers = {"Accept: application/json"},
                .timeout = options_.timeout,
                .max_reply_bytes = static_cast<size_t>(options_.limits.reply_bytes),
                .limit_name = "limits.replyBytes"};
  ASSIGN_OR_RETURN(call.tls, options_.tls.Load());
  RETURN_IF_ERROR(auth.Apply(call));
  if (on_bytes) {
    call.on_chunk = [&](std::string_view bytes) {
      on_bytes(bytes);
      return absl::OkStatus();
    };
  }
  return http_.Send(call, stop);
}

bool ResourceManagers::BehindKnox() const {
  const std::vector<std::string> parts = Split(options_.urls.at(current_), '/');
  // After the scheme and the host, which may have that name too.
  return parts.size() > 2 && parts.back() == "resourcemanager";
}

}  // namespace usage_adapter
