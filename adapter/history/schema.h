// The tables of a history, and its formats. Format 2 adds the table `uptime` to format 1, can
// shrink, and holds metrics and labels that a reader of format 1 would miscount. So a reader need
// not tell them apart.

#pragma once

#include <string>

#include "base/time.h"
#include "history/database.h"

namespace usage_adapter {

// Each of these two opens a history of any format up to this program's. One that is newer, or not a
// history, is a FailedPrecondition, and is left untouched.

// It stays as it was when opened, whatever is written meanwhile.
absl::StatusOr<Database> OpenHistoryToRead(const std::string& path);
// It makes one if there is no file.
absl::StatusOr<Database> OpenHistoryToWrite(const std::string& path, absl::Time now);

// Reads the whole file. Damage is a DataLoss.
absl::Status CheckIsWhole(Database& database);

// If the file is whole, brings it to this program's format and lets the connection write.
absl::Status PrepareToWrite(Database& database, absl::Time now);

}  // namespace usage_adapter
