#include <algorithm>
#include <cmath>
#include <pugixml.hpp>
#include <set>

#include "base/text.h"
#include "sources/gridengine/decoders.h"

namespace usage_adapter {
namespace {

absl::StatusOr<pugi::xml_node> LoadJobInfo(std::string_view xml, pugi::xml_document& document) {
  const pugi::xml_parse_result parsed =
      document.load_buffer(xml.data(), xml.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (!parsed) {
    return Unavailable("it is not whole XML ({} at byte {})", parsed.description(), parsed.offset);
  }
  if (!document.child("job_info")) return Unavailable("it is not qstat's XML, having no job_info");
  return document.child("job_info");
}

absl::StatusOr<double> NumberIn(pugi::xml_node parent, const char* name) {
  const std::optional<double> number = ParseNumber(parent.child_value(name));
  if (number) return *number;
  return Unavailable("a {} has \"{}\" for {}, not a number", parent.name(),
                     Excerpt(parent.child_value(name), 40), name);
}

QueueKey KeyOfQueue(const std::string& name) { return {name == kRootQueue ? "queue.root" : name}; }

// Slots that are disabled, suspended or on a dead host are not available, though jobs may still
// hold some. qstat's own parts overlap there, so only these two are used.
struct Slots {
  absl::StatusOr<double> Percent() const {
    if (used + available > 0) return 100 * used / (used + available);
    return NotFound(
        "it has no usable slots, since it is disabled or its hosts are down; queue_pending_slots "
        "still shows the demand");
  }

  double used = 0;
  double available = 0;
};

// "1,3,10-20:2" is 8.
absl::StatusOr<double> CountTasks(std::string_view ranges) {
  double count = ranges.empty() ? 1 : 0;
  for (std::string range : Split(ranges, ',')) {
    std::ranges::replace(range, '-', ':');
    std::vector<double> parts;
    for (const std::string& part : Split(range, ':')) {
      parts.push_back(ParseNumber(Trim(part)).value_or(0));
    }
    if (parts.size() == 1) parts.push_back(parts[0]);
    if (parts.size() == 2) parts.push_back(1);
    if (parts.size() != 3 || std::ranges::min(parts) < 1 || parts[1] < parts[0]) {
      return Unavailable("\"{}\" is not a list of tasks", Excerpt(ranges, 60));
    }
    count += std::floor((parts[1] - parts[0]) / parts[2]) + 1;
  }
  return count;
}

// Held, errored and deleted jobs are listed as pending too, but more slots would not start them.
bool CouldRun(std::string_view state) {
  return state.find('q') != std::string_view::npos &&
         state.find_first_of("hEd") == std::string_view::npos;
}

}  // namespace

absl::StatusOr<QueueReadings> DecodeQueueSummary(std::string_view xml) {
  pugi::xml_document document;
  ASSIGN_OR_RETURN(const pugi::xml_node info, LoadJobInfo(xml, document));
  QueueReading reading;
  Slots cell;
  for (const pugi::xml_node queue : info.children("cluster_queue_summary")) {
    ASSIGN_OR_RETURN(const double used, NumberIn(queue, "used"));
    ASSIGN_OR_RETURN(const double available, NumberIn(queue, "available"));
    if (used < 0) return Unavailable("a queue has {} slots used, which is impossible", used);
    const Slots slots{used, std::max(available, 0.0)};
    cell = {cell.used + slots.used, cell.available + slots.available};
    reading.values.push_back({KeyOfQueue(queue.child_value("name")), true, slots.Percent()});
  }
  if (reading.values.empty()) {
    return Unavailable("it lists no cluster queue; it should be the output of qstat -g c -xml");
  }
  reading.values.push_back({{kRootQueue}, false, cell.Percent()});
  return QueueReadings{{"queue_usage", reading}};
}

absl::StatusOr<QueueReadings> DecodeJobs(std::string_view xml) {
  pugi::xml_document document;
  ASSIGN_OR_RETURN(const pugi::xml_node info, LoadJobInfo(xml, document));
  if (!info.child("job_info")) {
    return Unavailable(
        "it has no list of waiting jobs; it should be the output of qstat -f -xml -u '*'");
  }
  double pending = 0;
  for (const pugi::xml_node job : info.child("job_info").children("job_list")) {
    if (!CouldRun(job.child_value("state"))) continue;
    ASSIGN_OR_RETURN(const double slots, NumberIn(job, "slots"));
    ASSIGN_OR_RETURN(const double tasks, CountTasks(job.child_value("tasks")));
    if (slots < 0) return Unavailable("a job asks for {} slots, which is impossible", slots);
    pending += slots * tasks;
  }
  QueueReading reading{.values = {{{kRootQueue}, false, pending}}};
  std::set<std::string> queues;
  for (const pugi::xml_node instance : info.child("queue_info").children("Queue-List")) {
    const std::string name = instance.child_value("name");
    queues.insert(name.substr(0, name.find('@')));
  }
  for (const std::string& name : queues) {
    reading.values.push_back({KeyOfQueue(name), true,
                              NotFound("a job has no queue until it starts; ask for the whole "
                                       "cell, with no queue in the selector")});
  }
  return QueueReadings{{"queue_pending_slots", reading}};
}

}  // namespace usage_adapter
