#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "base/status.h"
#include "kube/client/kube_api.h"
#include "model/catalogue.h"

namespace usage_adapter {

struct ServiceRef {
  // NAMESPACE/NAME or NAMESPACE/NAME:PORT.
  static absl::StatusOr<ServiceRef> Parse(std::string_view text);

  // Whatever their ports.
  bool IsSameService(const ServiceRef& other) const {
    return namespace_name == other.namespace_name && name == other.name;
  }
  std::string ToString() const { return namespace_name + "/" + name; }
  // The name that the API server verifies.
  std::string Host() const { return name + "." + namespace_name + ".svc"; }

  std::string namespace_name{};
  std::string name{};
  int64_t port = 443;
};

struct RegistrationOptions {
  // Each is registered in all its versions.
  std::vector<ApiGroup> groups = {kExternalMetrics};
  ServiceRef service{};
  // Exactly one is set: the Secret for a self-made certificate, or the CA of one that is given.
  std::string secret{};
  std::string ca_file{};
  absl::Duration lifetime = absl::Hours(365 * 24);
  // A ClusterRole whose deletion takes the APIService and the Secret with it, or "".
  std::string owner_role{};
};

// The adapter's field managers begin with this.
inline constexpr std::string_view kFieldManagerPrefix = "usage-adapter.";

// The cluster's one registration of a version of an API group, whoever made it.
struct ApiService {
  // Nothing if there is none.
  static absl::StatusOr<std::optional<ApiService>> Read(KubeApi& api, const ApiGroup& group,
                                                        const std::stop_token& stop);
  static std::string Path(const ApiGroup& group);

  // Names the Service, and the product where that can be told.
  std::string DescribeOwner() const;
  // What to do about `other_ca_writer`.
  std::string HowToStopCaWriter() const;

  ApiGroup group{};
  ServiceRef service{};
  std::string ca_bundle{};
  // The field manager that last set that, unless it is a usage-adapter.
  std::string other_ca_writer{};
  bool skips_verification = false;
  // Why it is not Available; empty if it is.
  std::string outage{};
  bool made_by_usage_adapter = false;
  std::string owner_uid{};
  std::string resource_version{};
};

// What someone can do when another adapter has this APIService.
std::string ChoicesWhenTaken(const ApiService& taken);

}  // namespace usage_adapter
