#pragma once

#include <functional>
#include <optional>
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
    // Absent if the line has no whole record. Its text lasts while the line and the parser do.
    std::optional<JobUsage> job{};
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

  // What differs between the flavours. The job has its slots in place of its wallclock.
  struct Record {
    Parsed parsed{};
    JobId id{};
    bool is_parallel_task = false;
  };

  Record ReadColons(std::string_view line) const;
  Record ReadJson(std::string_view line);
  // How many slots the scheduler reserves for a record.
  double ReservedSlots(const Record& record, double slots);

  const CpuCharge cpu_;
  // Those whose tasks have had records of their own, and whose master's is yet to come.
  std::set<JobId> split_jobs_;
  // The users and projects of JSON records, whose own text may have escapes.
  std::set<std::string> names_;
};

}  // namespace usage_adapter
