#include "kube/access/front_proxy.h"

#include <algorithm>

#include "base/text.h"
#include "http/client/http_client.h"

namespace usage_adapter {
namespace {

// A list that cannot be read is an error: read as empty, the allowed names would allow every name.
absl::StatusOr<std::vector<std::string>> ReadList(Json data, std::string_view key) {
  const std::string text = data[key].String();
  if (text.empty()) return std::vector<std::string>();
  const absl::StatusOr<JsonDocument> list = JsonDocument::Parse(text);
  if (!list.ok() || (list->root().Exists() && !Trim(text).starts_with('['))) {
    return BadRequest("{} is not a JSON list", key);
  }
  return list->root().Strings();
}

std::vector<std::string> ValuesOf(const HttpRequest& request,
                                  const std::vector<std::string>& names) {
  std::vector<std::string> values;
  for (const std::string& name : names) {
    for (const auto& [key, value] : request.headers) {
      if (!value.empty() && EqualsIgnoringCase(key, name)) values.push_back(value);
    }
  }
  return values;
}

std::string FirstOf(std::vector<std::string> values) {
  return values.empty() ? "" : std::move(values.front());
}

}  // namespace

absl::StatusOr<FrontProxy> FrontProxy::Decode(Json data) {
  constexpr const char* kCa = "requestheader-client-ca-file";
  FrontProxy proxy;
  ASSIGN_OR_RETURN(proxy.authorities_, WithContext(kCa, ReadAuthorities(data[kCa].String())));
  ASSIGN_OR_RETURN(proxy.allowed_names_, ReadList(data, "requestheader-allowed-names"));
  ASSIGN_OR_RETURN(proxy.user_headers_, ReadList(data, "requestheader-username-headers"));
  ASSIGN_OR_RETURN(proxy.uid_headers_, ReadList(data, "requestheader-uid-headers"));
  ASSIGN_OR_RETURN(proxy.group_headers_, ReadList(data, "requestheader-group-headers"));
  ASSIGN_OR_RETURN(proxy.extra_prefixes_, ReadList(data, "requestheader-extra-headers-prefix"));
  return proxy;
}

absl::StatusOr<User> FrontProxy::Authenticate(const HttpRequest& request, Moment now) const {
  if (request.certificate == nullptr) {
    return Unauthorized("no credentials; ask through kubectl get --raw, or send a bearer token");
  }
  if (authorities_ == nullptr) {
    return Unauthorized(
        "the adapter has no front-proxy CA from kube-system/extension-apiserver-authentication; "
        "its log says why");
  }
  const absl::StatusOr<std::string>& name = request.certificate->VerifiedName(authorities_, now);
  if (!name.ok()) {
    return Unauthorized("the client certificate is not a valid one from the front-proxy CA: {}",
                        MessageOf(name.status()));
  }
  if (!allowed_names_.empty() && std::ranges::count(allowed_names_, *name) == 0) {
    return Unauthorized(
        "the client certificate's name \"{}\" is not in requestheader-allowed-names",
        Excerpt(*name, 100));
  }
  User user = UserFromHeaders(request);
  if (user.name.empty()) return Unauthorized("the front proxy named no user");
  return user;
}

User FrontProxy::UserFromHeaders(const HttpRequest& request) const {
  User user{.name = FirstOf(ValuesOf(request, user_headers_)),
            .uid = FirstOf(ValuesOf(request, uid_headers_)),
            .groups = ValuesOf(request, group_headers_)};
  for (const std::string& prefix : extra_prefixes_) {
    for (const auto& [name, value] : request.headers) {
      if (!EqualsIgnoringCase(std::string_view(name).substr(0, prefix.size()), prefix)) continue;
      user.extra[UrlUnescape(Lowercase(name.substr(prefix.size())))].push_back(value);
    }
  }
  return user;
}

}  // namespace usage_adapter
