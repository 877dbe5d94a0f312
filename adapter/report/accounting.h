#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/share_usage.h"

namespace usage_adapter {

struct AccountingCounts {
  int64_t jobs = 0;
  // Records that another file had too.
  int64_t repeated = 0;
  int64_t skipped_lines = 0;
  // As "FILE:LINE".
  std::string first_skipped{};
};

// Hands each record of these files, plain or gzipped, to `on_job`. One that several files have is
// handed over once, and memory grows only with that overlap. A bad line is skipped; a file that
// cannot be read whole is an error.
absl::StatusOr<AccountingCounts> ReadAccounting(const std::vector<std::string>& paths,
                                                CpuCharge cpu,
                                                const std::function<void(const JobUsage&)>& on_job);

// The rotated files beside `paths`, such as accounting.0 and accounting.1.gz, that are not among
// them.
std::vector<std::string> RotatedBeside(const std::vector<std::string>& paths);

// Reads one line of any flavour: colon-separated in seconds or milliseconds, or JSON.
class AccountingParser {
 public:
  struct Parsed {
    // Null if the line has no whole record. It is valid until the next call, and while the line is.
    const JobUsage* job = nullptr;
    // Whether the line has anything else. After a crash, qmaster goes on where a record was cut.
    bool is_bad = false;
    // The part of the line that tells this record from others, and that even a cut one has.
    std::string_view identity{};
  };

  explicit AccountingParser(CpuCharge cpu) : cpu_(cpu) {}

  Parsed Parse(std::string_view line);

 private:
  // A job's number, and its array task's.
  using JobId = std::pair<double, double>;

  // Each sets `job_`, with its slots in place of its wallclock.
  Parsed ParseColons(std::string_view line);
  bool ParseJson(std::string_view line);

  // How many slots the scheduler reserves for a record.
  double ReservedSlots(JobId id, double slots, bool is_task);

  const CpuCharge cpu_;
  // Those whose tasks have had records of their own, and whose master's is yet to come.
  std::set<JobId> split_jobs_;
  double reserved_slots_ = 0;
  JobUsage job_;
  std::string user_;
  std::string project_;
};

}  // namespace usage_adapter
