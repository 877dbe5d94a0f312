#pragma once

#include <stop_token>
#include <string>

#include "base/mutex.h"
#include "http/client/http_client.h"
#include "kube/client/cluster_access.h"
#include "kube/client/kube_api.h"
#include "os/clock.h"

namespace usage_adapter {

// Puts current credentials on calls to the API server. Any thread may call it.
class KubeCredentials {
 public:
  KubeCredentials(const Clock& clock, ClusterAccess access);

  // A call to `path`, with its address, trust and credentials filled in.
  absl::StatusOr<HttpCall> CallTo(const std::string& path, const std::stop_token& stop);
  // For when the server has refused them: the next call runs the plugin again.
  void Forget();

 private:
  struct Issued {
    std::string token{};
    std::string certificate{};
    std::string key{};
    Instant expires = Instant::InfinitePast();
  };

  absl::StatusOr<Issued> Current(const std::string& ca, const std::stop_token& stop);
  absl::StatusOr<Issued> RunPlugin(const ExecPlugin& plugin, const std::string& ca,
                                   const std::stop_token& stop) const;

  const Clock& clock_;
  const ClusterAccess access_;
  Mutex mutex_;
  Issued from_plugin_ ABSL_GUARDED_BY(mutex_);
};

// A real API server, over HTTPS and JSON.
class KubeClient final : public KubeApi {
 public:
  KubeClient(const Clock& clock, ClusterAccess access);

  absl::StatusOr<JsonDocument> Get(const std::string& path, const JsonFields& keep,
                                   absl::Duration timeout, const std::stop_token& stop) override;
  absl::StatusOr<JsonDocument> Post(const std::string& path, const std::string& body,
                                    const JsonFields& keep, const std::stop_token& stop) override;
  absl::StatusOr<JsonDocument> Patch(const std::string& path, PatchType type,
                                     const std::string& body, const std::stop_token& stop) override;
  absl::Status Delete(const std::string& path, const std::string& resource_version,
                      const std::stop_token& stop) override;
  absl::Status Watch(const std::string& path, const WatchHandler& handler, absl::Duration timeout,
                     const std::stop_token& stop) override;

 private:
  absl::StatusOr<HttpCall> CallTo(const std::string& path, absl::Duration timeout,
                                  const std::stop_token& stop);
  // The body of a successful reply.
  absl::StatusOr<std::string> Send(const HttpCall& call, const std::stop_token& stop);

  KubeCredentials credentials_;
  HttpClient http_;
};

}  // namespace usage_adapter
