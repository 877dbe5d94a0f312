#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/share_usage.h"

namespace usage_adapter {

struct AccountingCounts {
  int64_t jobs = 0;
  int64_t skipped_lines = 0;
  // As "FILE:LINE".
  std::string first_skipped{};
};

// Hands each record of these files, plain or gzipped, to `on_job`, in constant memory. A file that
// is named twice is read once. A bad line is skipped; a file that cannot be read whole is an error.
absl::StatusOr<AccountingCounts> ReadAccounting(const std::vector<std::string>& paths,
                                                const std::function<void(const JobUsage&)>& on_job);

// The rotated files beside `paths`, such as accounting.0 and accounting.1.gz, that are not among
// them.
std::vector<std::string> RotatedBeside(const std::vector<std::string>& paths);

// Reads one line of any flavour: colon-separated in seconds or milliseconds, or JSON.
class AccountingParser {
 public:
  // Null if the line is bad. Valid until the next call, and while `line` is.
  const JobUsage* Parse(std::string_view line);

 private:
  bool ParseFields(std::string_view line);
  bool ParseJson(std::string_view line);

  JobUsage job_;
  std::string user_;
  std::string project_;
};

}  // namespace usage_adapter
