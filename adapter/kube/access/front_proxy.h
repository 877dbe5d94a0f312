#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "http/server/message.h"
#include "model/catalogue.h"
#include "tls/client_certificate.h"

namespace usage_adapter {

// A caller whose identity is established.
struct User {
  std::string name{};
  std::string uid{};
  std::vector<std::string> groups{};
  std::map<std::string, std::vector<std::string>> extra{};
};

// A read of one metric, as RBAC sees it.
struct MetricRead {
  ApiGroup group{};
  std::string namespace_name{};
  // An external metric is a resource, which is listed. Another is a subresource of its object.
  std::string resource{};
  std::string_view verb = "list";
  std::string name{};
  std::string subresource{};
};

// How to recognise kube-apiserver passing on a user's request. Immutable.
class FrontProxy {
 public:
  // Trusts nobody.
  FrontProxy() = default;
  // From the `data` of the extension-apiserver-authentication ConfigMap.
  static absl::StatusOr<FrontProxy> Decode(Json data);

  // The user that the headers name, but only if the proxy's own certificate came with them.
  absl::StatusOr<User> Authenticate(const HttpRequest& request, Moment now) const;

 private:
  User UserFromHeaders(const HttpRequest& request) const;

  TrustedAuthorities authorities_;
  // As in Kubernetes, none means any name that the CA signed.
  std::vector<std::string> allowed_names_;
  std::vector<std::string> user_headers_;
  std::vector<std::string> uid_headers_;
  std::vector<std::string> group_headers_;
  std::vector<std::string> extra_prefixes_;
};

}  // namespace usage_adapter
