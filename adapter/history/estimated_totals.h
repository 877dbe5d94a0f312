#pragma once

#include "history/reader.h"

namespace usage_adapter {

// Makes a source's estimated totals end at its first poll in the history. A measured rise takes in
// all that happened since the poll before, however long ago that was, so a later estimate would
// count it twice. What work that was running at that first poll had already lost is booked just
// before it.
absl::Status FitTotalsToPolls(Estimates& estimates, const std::string& source,
                              const HistoryReader& history);

}  // namespace usage_adapter
