// custom.metrics.k8s.io, which Pods and Object HPAs ask. A path names the objects, `labelSelector`
// chooses among them, and `metricLabelSelector` is the selector that an external request has.

#pragma once

#include "api/common/metrics_api.h"

namespace usage_adapter {

MetricsGroup CustomMetricsGroup();

}  // namespace usage_adapter
