#pragma once

#include <string_view>
#include <vector>

#include "model/queues.h"
#include "sources/common/preemption_ledger.h"
#include "sources/kueue/quota_tree.h"

namespace usage_adapter {

std::vector<std::string_view> KueueMetrics();

// Charges each rise to the Workload's ClusterQueue, to the cohorts that this is under now, and to
// the root.
void ChargePreemptions(KueueObjects& objects, const QuotaTree& tree, absl::Time now,
                       PreemptionLedger& ledger);

// One for each of KueueMetrics(), with no time yet.
QueueReadings KueueReadings(const QuotaTree& tree, const PreemptionLedger& ledger);

}  // namespace usage_adapter
