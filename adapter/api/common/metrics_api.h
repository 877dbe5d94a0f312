// The API that HPAs and kubectl call through kube-apiserver. It has the caller admitted, asks the
// router, and sees to discovery, warnings and errors. A group's own folder only reads its paths and
// writes its own kinds. Nothing is worked out here.

#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/common/api.h"
#include "kube/access/front_proxy.h"
#include "os/worker_pool.h"
#include "router/router.h"

namespace usage_adapter {

class AccessControl;

// A request for a metric, as its group has read it.
struct Reading {
  MetricRequest request{};
  // It has the version that was asked for.
  MetricRead access{};
  bool explain = false;
  // For `kubectl get`.
  bool as_table = false;
  bool whole_objects = false;
};

// All that sets one API group apart from another.
struct MetricsGroup {
  ApiGroup group{};
  std::vector<ApiResource> (*resources)(const Catalogue& catalogue) = nullptr;
  // `path` is what follows the version, and is not empty.
  absl::StatusOr<Reading> (*parse)(const ApiGroup& version, std::span<const std::string> path,
                                   const HttpRequest& request) = nullptr;
  // `trace` is null unless an explanation is wanted.
  std::string (*write)(const Reading& reading, const Metric& metric, const Answer& answer,
                       const Trace* trace) = nullptr;
};

// The selector in a parameter of the query, or "". An error if it is given twice.
absl::StatusOr<std::string> SelectorIn(const HttpRequest& request, std::string_view parameter);

// Serves the groups on one port. Nothing but a refusal is sent before the caller is admitted.
class MetricsApi {
 public:
  // A null `access` admits everyone, which only --standalone does. `documents` are served beside
  // discovery, by path with no leading slash. None depends on a source, so the API stays available,
  // and namespaces can still be deleted, during an outage. Unless it `holds_external`, the custom
  // group lists hpa_status.
  MetricsApi(const Router& router, AccessControl* access, std::span<const MetricsGroup> groups,
             std::map<std::string, std::string> documents, bool holds_external = true);

  // An HttpHandler.
  void Handle(const HttpRequest& request, Responder respond);

 private:
  struct Version {
    ApiGroup name;
    MetricsGroup group;
  };

  // Null unless the path goes on past a version that is served.
  const Version* VersionOf(const HttpRequest& request) const;
  static absl::StatusOr<Reading> Parse(const Version& version, const HttpRequest& request);
  void Schedule(const MetricsGroup& group, Reading reading, Responder respond);
  void Read(const MetricsGroup& group, Reading reading, Responder respond) const;
  HttpResponse Document(const std::string& path) const;

  const Router& router_;
  AccessControl* access_;
  std::vector<Version> versions_;
  std::map<std::string, std::string> documents_;
  // Last, since its thread uses the rest.
  WorkerPool for_people_;
};

}  // namespace usage_adapter
