// The API that HPAs and kubectl call through kube-apiserver. It reads a path, has the caller
// admitted, asks the router, and writes the reply as a list of values, a table or an explanation.
// It works nothing out.

#pragma once

#include <map>
#include <optional>
#include <string>

#include "http/server/message.h"
#include "router/router.h"

namespace usage_adapter {

class AccessControl;

// Serves external.metrics.k8s.io. Nothing but a refusal is sent before the caller is admitted.
class ExternalMetricsApi {
 public:
  // A null `access` admits everyone, which only --standalone does.
  ExternalMetricsApi(const Router& router, AccessControl* access, std::string_view adapter_version);

  // An HttpHandler.
  void Handle(const HttpRequest& request, Responder respond) const;

 private:
  struct Reading {
    MetricRequest request;
    bool explain = false;
    // For `kubectl get`.
    bool as_table = false;
    bool whole_objects = false;
  };

  // Nothing if the request is for something other than a metric.
  static absl::StatusOr<std::optional<Reading>> Parse(const HttpRequest& request);
  void Read(const Reading& reading, Responder respond) const;
  HttpResponse Document(const std::string& path) const;

  const Router& router_;
  AccessControl* access_;
  const std::map<std::string, std::string> documents_;
};

}  // namespace usage_adapter
