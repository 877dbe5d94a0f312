// The inference source, which asks model servers how many requests they hold. It scrapes the pods
// that HPAs ask about, and finds each one's page by trying the places in places.h. servers.h knows
// each kind of server's names.
//
// The pods are tenants', so whatever is wrong with one is that pod's failure, and never the
// source's.

#pragma once

#include "sources/common/source.h"

namespace usage_adapter {

const SourceType& InferenceType();

}  // namespace usage_adapter
