#pragma once

#include <vector>

#include "model/timeline.h"
#include "query/world.h"

namespace usage_adapter {

// Every series that an unbound answer could count now, in all namespaces. A GPU that several
// containers of a pod, or several sources, report is given once.
std::vector<UsageSample> CurrentUsage(const World& world);

}  // namespace usage_adapter
