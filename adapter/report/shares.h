#pragma once

#include <string>
#include <vector>

#include "model/share_usage.h"
#include "report/reports.h"
#include "report/share_ledger.h"

namespace usage_adapter {

// In whole percent: cpu, mem and io, then any others.
std::vector<std::pair<std::string, int>> WeightsInForce(const ShareSettings& settings);

// What a reader must know of the settings, and of what accounting cannot show.
std::vector<std::string> ShareNotes(const ShareSettings& settings);

struct ShareReportInput {
  ShareSettings settings{};
  std::vector<Millis> edges{};
  ShareLedger::Accounts accounts{};
  int64_t jobs = 0;
  int64_t skipped_lines = 0;
  // About the files.
  std::vector<std::string> notes{};
};

// To be called before the files are read, which can take a while.
absl::Status CheckShareSelector(const Selector& selector);

absl::Status WriteSharesReport(const ShareReportInput& input, const ReportRequest& request,
                               std::ostream& out);

}  // namespace usage_adapter
