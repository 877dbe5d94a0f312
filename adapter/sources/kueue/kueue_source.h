// The kueue source. The watcher keeps KueueObjects current between polls, since a preempted
// Workload may be gone by the next; a replay reads them from files instead. Each poll makes a
// QuotaTree of them, charges new preemptions to the ledger, and turns both into readings.

#pragma once

#include "sources/common/source.h"

namespace usage_adapter {

const SourceType& KueueType();

}  // namespace usage_adapter
