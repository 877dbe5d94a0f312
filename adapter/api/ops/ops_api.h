// The ops port: the probes, and /metrics. The figures that describe sources and usage are read off
// the snapshots at each scrape.

#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "http/server/message.h"
#include "os/worker_pool.h"
#include "snapshots/world.h"
#include "telemetry/own_metrics.h"

namespace usage_adapter {

// Probes and the adapter's own metrics. None needs credentials.
class OpsApi {
 public:
  // `readiness` is OK, or says why not. It is called from both ports' threads.
  // `metrics` gives the text of /metrics. That can take long, so it has a thread of its own.
  OpsApi(std::function<absl::Status()> readiness, std::function<std::string()> metrics);

  // An HttpHandler.
  void Handle(const HttpRequest& request, const Responder& respond);
  // Nothing unless the request is a probe. The API port answers those too.
  std::optional<HttpResponse> Probe(const HttpRequest& request) const;

 private:
  std::function<absl::Status()> readiness_;
  std::function<std::string()> metrics_;
  WorkerPool scrapes_{1, 16};
};

HttpResponse TextResponse(int status, std::string_view line);

// Each source's health, age and size.
std::vector<Observation> ObserveSources(const World& world);

// Every current usage series, named as Prometheus likes: with its unit, and in bytes.
std::vector<Observation> ObserveUsage(const World& world);

}  // namespace usage_adapter
