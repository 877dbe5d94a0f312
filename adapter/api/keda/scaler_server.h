// KEDA's external scaler, for clusters where KEDA holds the external metrics API. Each call's
// metadata becomes a Trigger, which asks the router as the ScaledObject's HPA would.

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "http/server/http_server.h"
#include "router/router.h"
#include "tls/issue.h"

namespace usage_adapter {

// With neither the files nor `identity`, the port is plaintext.
struct ScalerTls {
  // Read again when they change. With a CA, a caller must have a certificate from it.
  std::string certificate_file{};
  std::string key_file{};
  std::string client_ca_file{};
  // The same, in PEM.
  std::optional<PemIdentity> identity{};
  std::string client_ca{};
};

// KEDA's external scaler, on threads of its own. Destroying it ends streams and waits for calls.
class ScalerServer {
 public:
  // `router` must outlive it. Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<ScalerServer>> Start(const Router& router,
                                                             const std::string& address,
                                                             uint16_t port, const ScalerTls& tls,
                                                             const HttpLimits& limits);
  virtual ~ScalerServer() = default;

  // HOST:PORT.
  virtual std::string Address() const = 0;
};

}  // namespace usage_adapter
