// Puts the adapter together. config.h reads the whole config, and has the only table of the types
// of source. A Backend runs the sources, the watches and the router, for `serve` and for `get`. The
// Server adds the ports, certificates, registration and the history, and sees to start-up and
// shutdown.

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "api/common/metrics_api.h"
#include "api/keda/scaler_server.h"
#include "api/ops/ops_api.h"
#include "app/backend.h"
#include "kube/access/access_control.h"
#include "kube/client/kube_api.h"
#include "kube/registration/api_service.h"
#include "kube/registration/registrar.h"
#include "on_call/monitor.h"
#include "tls/serving_certificate.h"

namespace usage_adapter {

std::string_view Version();

struct KedaOptions {
  std::optional<uint16_t> port{};
  std::string certificate_file{};
  std::string key_file{};
  std::string client_ca_file{};
  // Instead of the files: a Secret in the namespace of `service`.
  std::string secret{};
  ServiceRef service{};
};

// An absent port is off, and 0 picks a free one.
struct ListenOptions {
  std::string address{};
  std::optional<uint16_t> port{};
  std::string certificate_file{};
  std::string key_file{};
  std::string ops_address{};
  std::optional<uint16_t> ops_port{};
  // Absent if someone else sees to the APIService.
  std::optional<RegistrationOptions> registration{};
  KedaOptions keda{};
};

// Checks the files or opens the Secret that `options` name. `api` is null where there is no
// cluster.
absl::StatusOr<ScalerTls> LoadScalerTls(const KedaOptions& options, KubeApi* api,
                                        const Clock& clock);

// The running adapter: start-up, readiness and shutdown. For the main thread.
class Server {
 public:
  // With no `cluster` there is no authentication.
  Server(const Clock& clock, Config config, const std::optional<ClusterAccess>& cluster);
  ~Server();

  // Before Listen(). With no files it makes a self-signed certificate, to last until
  // any Secret is read.
  absl::Status LoadCertificate(const ListenOptions& options);
  absl::Status Listen(const ListenOptions& options);

  // Shutdown is these two, with shutdown_delay() between them.
  void BecomeUnready();
  void Drain();
  absl::Duration shutdown_delay() const { return config_.shutdown_delay; }

 private:
  absl::Status ListenForKeda(const ListenOptions& options);
  Clientele FindClientele(bool keda) const;
  absl::Status Readiness();
  std::string RenderMetrics();
  void HandleApiRequest(const HttpRequest& request, Responder respond);

  const Clock& clock_;
  const Instant started_ = clock_.Now();
  Config config_;
  // Null without `history`.
  std::unique_ptr<Recorder> recorder_;
  Backend backend_;
  std::unique_ptr<AccessControl> access_;
  std::unique_ptr<MetricsApi> api_;
  std::unique_ptr<OpsApi> ops_;
  ServingCertificate certificate_;
  std::atomic<bool> synced_ = false;
  std::atomic<bool> stopping_ = false;
  std::jthread certificate_reloader_;
  std::unique_ptr<Registrar> registrar_;
  // Null where there is no cluster.
  std::unique_ptr<Monitor> monitor_;
  std::unique_ptr<HttpServer> ops_server_;
  std::unique_ptr<HttpServer> api_server_;
  std::unique_ptr<ScalerServer> scaler_server_;
};

}  // namespace usage_adapter
