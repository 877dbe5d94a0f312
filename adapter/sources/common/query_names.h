#pragma once

#include <string_view>

namespace usage_adapter {

// Whether dcgm-exporter's are the only metrics that a PromQL query or a Cloud Monitoring filter
// reads.
bool ReadsOnlyDcgm(std::string_view query);

}  // namespace usage_adapter
