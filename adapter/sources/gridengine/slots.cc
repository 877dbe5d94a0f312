#include <algorithm>
#include <limits>

#include "sources/gridengine/decoders.h"

namespace usage_adapter {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

absl::StatusOr<double> PercentOf(Slots slots) {
  if (slots.used + slots.free > 0) return 100 * slots.used / (slots.used + slots.free);
  if (slots.is_open) return 100;
  return NotFound(
      "it has no usable slots, since it is disabled or its hosts are down; "
      "queue_pending_slots still shows the demand");
}

// qhost may leave a host's domain out.
double LeftOn(const std::string& host, const SharedSlots& shared) {
  auto found = shared.by_host.find(host);
  if (found == shared.by_host.end()) found = shared.by_host.find(host.substr(0, host.find('.')));
  return found == shared.by_host.end() ? kNoLimit : found->second;
}

}  // namespace

QueueReading SlotUsage(QueueSummary queues, const JobList& jobs, const SharedSlots& hosts) {
  double left_in_cell = kNoLimit;
  double counted_again = 0;
  if (jobs.shared) {
    left_in_cell = jobs.shared->of_cell.value_or(hosts.of_cell.value_or(kNoLimit));
    for (const JobList::Instance& instance : jobs.instances) queues[instance.queue] = {};
    std::map<std::string, double> free_by_host;
    for (const auto& [queue, host, slots] : jobs.instances) {
      queues[queue].used += slots.used;
      queues[queue].free += slots.free;
      queues[queue].is_open |= slots.is_open;
      free_by_host[host] += slots.free;
    }
    for (const auto& [host, free] : free_by_host) {
      // The list of jobs is of the same moment as the slots in use, so it is asked first.
      const double left = LeftOn(host, jobs.shared->by_host.contains(host) ? *jobs.shared : hosts);
      counted_again += std::max(free - left, 0.0);
    }
  }
  QueueReading reading;
  Slots cell{.free = -counted_again};
  for (const auto& [name, slots] : queues) {
    cell = {cell.used + slots.used, cell.free + slots.free};
    reading.values.push_back(
        {{FlatQueueName(name)},
         true,
         PercentOf({slots.used, std::min(slots.free, left_in_cell), slots.is_open})});
  }
  reading.values.push_back(
      {{kRootQueue}, false, PercentOf({cell.used, std::min(cell.free, left_in_cell)})});
  return reading;
}

QueueReading PendingSlots(const JobList& jobs, const TaskLimits& limits, const GlobalConf& conf) {
  // An array's waiting tasks may be listed in several parts.
  std::map<std::string, double> taken;
  for (const auto& [job, tasks] : jobs.running_tasks)
    taken[job] = static_cast<double>(tasks.size());
  double pending = jobs.slots_of_single_jobs;
  for (const JobList::Waiting& waiting : jobs.waiting) {
    double limit = conf.most_tasks > 0 ? conf.most_tasks : kNoLimit;
    if (const auto own = limits.find(waiting.job); own != limits.end())
      limit = std::min(limit, own->second);
    const double tasks = std::clamp(limit - taken[waiting.job], 0.0, waiting.tasks);
    taken[waiting.job] += tasks;
    pending += tasks * waiting.slots_each;
  }
  QueueReading reading{.values = {{{kRootQueue}, false, pending}}};
  std::set<std::string> queues;
  for (const JobList::Instance& instance : jobs.instances) queues.insert(instance.queue);
  for (const std::string& name : queues) {
    reading.values.push_back({{FlatQueueName(name)},
                              true,
                              NotFound("a job has no queue until it starts; ask for the whole "
                                       "cell, with no queue in the selector")});
  }
  return reading;
}

}  // namespace usage_adapter
