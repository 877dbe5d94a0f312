#include "kube/access/access_control.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "model/catalogue.h"
#include "telemetry/log.h"

namespace usage_adapter {
namespace {

std::string BearerToken(const HttpRequest& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::vector<std::string> values = request.HeaderValues("Authorization");
  if (values.empty() || !EqualsIgnoringCase(values[0].substr(0, kScheme.size()), kScheme)) {
    return "";
  }
  return std::string(Trim(values[0].substr(kScheme.size())));
}

std::string TokenReview(const std::string& token) {
  return DumpJson({{"apiVersion", "authentication.k8s.io/v1"},
                   {"kind", "TokenReview"},
                   {"spec", {{"token", token}}}});
}

absl::StatusOr<User> ReviewedUser(const absl::StatusOr<JsonDocument>& review) {
  if (!review.ok())
    return Unavailable.Because(Reason::kReviewFailed)("the TokenReview failed: {}",
                                                      MessageOf(review.status()));
  const Json status = (*review)["status"];
  User user{.name = status["user"]["username"].String(),
            .uid = status["user"]["uid"].String(),
            .groups = status["user"]["groups"].Strings()};
  if (!status["authenticated"].IsTrue() || user.name.empty()) {
    return Unauthorized("the API server does not accept the bearer token");
  }
  for (const auto& [key, values] : status["user"]["extra"].Members()) {
    user.extra[key] = values.Strings();
  }
  return user;
}

void AppendJsonList(std::string& json, const std::vector<std::string>& texts) {
  json += '[';
  for (const std::string& text : texts) {
    if (json.back() != '[') json += ',';
    AppendJsonString(json, text);
  }
  json += ']';
}

// Written at every request, since it is also what a verdict is remembered by.
std::string AccessReview(const User& user, const MetricRead& read) {
  std::string json;
  json.reserve(1024);
  json += R"({"apiVersion":"authorization.k8s.io/v1","kind":"SubjectAccessReview","spec":{)";
  AppendJsonString(json += R"("user":)", user.name);
  AppendJsonString(json += R"(,"uid":)", user.uid);
  AppendJsonList(json += R"(,"groups":)", user.groups);
  json += R"(,"extra":{)";
  for (const auto& [key, values] : user.extra) {
    if (json.back() != '{') json += ',';
    AppendJsonString(json, key);
    AppendJsonList(json += ':', values);
  }
  AppendJsonString(json += R"(},"resourceAttributes":{"verb":)", read.verb);
  AppendJsonString(json += R"(,"group":)", read.group.name);
  AppendJsonString(json += R"(,"version":)", read.group.version);
  AppendJsonString(json += R"(,"resource":)", read.resource);
  if (!read.name.empty()) AppendJsonString(json += R"(,"name":)", read.name);
  if (!read.subresource.empty()) AppendJsonString(json += R"(,"subresource":)", read.subresource);
  AppendJsonString(json += R"(,"namespace":)", read.namespace_name);
  json += "}}}";
  return json;
}

absl::Status Verdict(const absl::StatusOr<JsonDocument>& review, const std::string& user,
                     const MetricRead& read) {
  if (!review.ok()) {
    return Unavailable.Because(Reason::kReviewFailed)("the SubjectAccessReview failed: {}",
                                                      MessageOf(review.status()));
  }
  if ((*review)["status"]["allowed"].IsTrue()) return absl::OkStatus();
  return Forbidden(
      R"(user "{0}" cannot {1} {2} in {3}; grant the verb {1} on it in the API group {4})", user,
      read.verb,
      Excerpt(read.subresource.empty() ? read.resource : read.resource + "/" + read.subresource,
              100),
      read.namespace_name.empty() ? "all namespaces" : "namespace " + read.namespace_name,
      read.group.name);
}

// Whether `read` is the very check that kube-apiserver makes of this request before it proxies it.
bool IsCheckedByApiServer(const HttpRequest& request, const MetricRead& read) {
  const std::vector<std::string>& path = request.path;
  if (!request.path_is_plain || path.size() < 4 || ApiGroup{path[1], path[2]} != read.group)
    return false;
  std::span rest = std::span(path).subspan(3);
  // It takes these for verbs, and these for parts of the Namespace itself.
  if (rest[0] == "watch" || rest[0] == "proxy") return false;
  const bool namespaced = rest.size() > 1 && rest[0] == "namespaces";
  if (namespaced && (rest.size() == 2 || rest[2] == "status" || rest[2] == "finalize"))
    return false;
  if (read.namespace_name != (namespaced ? std::string_view(rest[1]) : "")) return false;
  rest = rest.subspan(namespaced ? 2 : 0);
  const auto part = [&](size_t i) { return i < rest.size() ? std::string_view(rest[i]) : ""; };
  return read.verb == (rest.size() == 1 ? "list" : "get") && read.resource == part(0) &&
         read.name == part(1) && read.subresource == part(2);
}

}  // namespace

AccessControl::AccessControl(const Clock& clock, KubeApi& api, ReviewCacheOptions cache)
    : clock_(clock),
      access_reviews_(clock, api, "/apis/authorization.k8s.io/v1/subjectaccessreviews", cache),
      token_reviews_(clock, api, "/apis/authentication.k8s.io/v1/tokenreviews", cache),
      watch_(clock, api, FrontProxySettings()),
      watch_thread_([this](const std::stop_token& stop) { watch_.Run(stop); }) {}

WatchedResource AccessControl::FrontProxySettings() {
  const auto follow = [this](const ObjectKey& key, Json config_map) {
    absl::StatusOr<FrontProxy> proxy = FrontProxy::Decode(config_map["data"]);
    if (!proxy.ok()) {
      LogWarning("no front proxy is trusted: ConfigMap {}: {}", key.name,
                 config_map.Exists() ? MessageOf(proxy.status()) : "deleted");
    }
    front_proxy_.Set(std::move(proxy).value_or(FrontProxy()));
  };
  return {.path = "/api/v1/namespaces/kube-system/configmaps",
          .field_selector = "metadata.name=extension-apiserver-authentication",
          .fields = {"data"},
          .on_change = follow,
          .on_health = [this](const absl::Status& health) { synced_ = synced_ || health.ok(); }};
}

std::vector<ApiGroup> AccessControl::Routed() const {
  std::vector<ApiGroup> groups;
  for (const Routing& routing : routings_) {
    if (clock_.Now() - routing.last < absl::Minutes(2)) groups.push_back(routing.group);
  }
  return groups;
}

void AccessControl::Admit(const HttpRequest& request, std::optional<MetricRead> read,
                          Callback done) {
  const Moment now = clock_.Read();
  const absl::StatusOr<User> proxied = front_proxy_.Get()->Authenticate(request, now);
  if (proxied.ok()) {
    for (Routing& routing : routings_) {
      if (request.path.size() > 2 && request.path[1] == routing.group.name)
        routing.last = now.instant;
    }
    const bool vouched = read && IsCheckedByApiServer(request, *read);
    Authorize(*proxied, std::move(read), vouched, std::move(done));
  } else if (const std::string token = BearerToken(request); !token.empty()) {
    token_reviews_.Review(TokenReview(token), /*vouched=*/false,
                          [this, read = std::move(read),
                           done = std::move(done)](const absl::StatusOr<JsonDocument>& review) {
                            const absl::StatusOr<User> user = ReviewedUser(review);
                            user.ok() ? Authorize(*user, read, /*vouched=*/false, done)
                                      : done(user.status());
                          });
  } else if (request.certificate != nullptr && !synced_) {
    done(Unavailable("the adapter has not read the front proxy's CA yet; its log says why"));
  } else {
    done(proxied.status());
  }
}

void AccessControl::Authorize(const User& user, std::optional<MetricRead> read, bool vouched,
                              Callback done) {
  if (!read) {
    done(absl::OkStatus());
    return;
  }
  std::string body = AccessReview(user, *read);
  access_reviews_.Review(
      std::move(body), vouched,
      [name = user.name, read = *std::move(read), done = std::move(done)](
          const absl::StatusOr<JsonDocument>& review) { done(Verdict(review, name, read)); });
}

}  // namespace usage_adapter
