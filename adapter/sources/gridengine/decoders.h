#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/queues.h"
#include "model/share_usage.h"

namespace usage_adapter {

// The slots of a queue, or of the cell. Those that are disabled, suspended or on a dead host are
// not free, though jobs may still hold some.
struct Slots {
  double used = 0;
  double free = 0;
  // Whether it would take a job, were other queues' slots given back.
  bool is_open = false;
};

// By cluster queue, from `qstat -g c -xml`, which knows no limit but a queue's own.
using QueueSummary = std::map<std::string, Slots>;
absl::StatusOr<QueueSummary> DecodeQueueSummary(std::string_view xml);

// What is left under the limits on slots that queues share.
struct SharedSlots {
  std::map<std::string, double> by_host{};
  std::optional<double> of_cell{};
};

// From `qhost -F slots -xml`.
absl::StatusOr<SharedSlots> DecodeHosts(std::string_view xml);

// From `qstat -f -F slots -xml -u '*'`.
struct JobList {
  // A cluster queue on one host.
  struct Instance {
    std::string queue{};
    std::string host{};
    Slots slots{};
  };

  // Tasks of one array job that more slots could start.
  struct Waiting {
    std::string job{};
    double tasks = 0;
    double slots_each = 0;
  };

  std::vector<Instance> instances{};
  // Absent without -F. An instance shows only its tightest limit, so some may be missing.
  std::optional<SharedSlots> shared{};
  std::deque<Waiting> waiting{};
  // What the other waiting jobs ask for, which no limit on tasks holds back.
  double slots_of_single_jobs = 0;
  // By array job.
  std::map<std::string, std::set<std::string>> running_tasks{};
};
absl::StatusOr<JobList> DecodeJobs(std::string_view xml);

// The most tasks that each array job may run at once (-tc), from `qstat -j '*' -xml`.
using TaskLimits = std::map<std::string, double>;
absl::StatusOr<TaskLimits> DecodeTaskLimits(std::string_view xml);

// From `qconf -sconf`.
struct GlobalConf {
  CpuCharge cpu = CpuCharge::kAsRecorded;
  // Of any array job at once, or 0 for no limit.
  double most_tasks = 0;
};
absl::StatusOr<GlobalConf> DecodeGlobalConf(std::string_view text);

// queue_usage. The whole cell is the queue "root", where a host's free slots count once.
QueueReading SlotUsage(QueueSummary queues, const JobList& jobs, const SharedSlots& hosts);

// queue_pending_slots.
QueueReading PendingSlots(const JobList& jobs, const TaskLimits& limits, const GlobalConf& conf);

// One row of sge_share_mon. Its shares are fractions of the whole tree.
struct ShareNode {
  std::string path{};
  std::string user{};
  std::string project{};
  std::string shares{};
  // Absent if -f left the column out.
  std::optional<double> entitlement{};
  std::optional<double> usage{};
  // When it was collected. Absent with -t too, whose dates have no zone.
  std::optional<absl::Time> time{};
};

// The last collection, with or without a header or names, and with any delimiter.
absl::StatusOr<std::vector<ShareNode>> ParseShareTable(std::string_view text);

// The three share metrics, for each user, each project and each user within a project, from the
// output of sge_share_mon. Their time is the epoch unless the output has its own.
absl::StatusOr<QueueReadings> DecodeShares(std::string_view text);

// From `qconf -ssconf`. A setting that is overridden is not read, so it may be one that is refused.
absl::StatusOr<ShareSettings> DecodeShareSettings(std::string_view text,
                                                  const SettingsOverrides& overrides);

}  // namespace usage_adapter
