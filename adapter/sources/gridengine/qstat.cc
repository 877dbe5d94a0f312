#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include <absl/functional/function_ref.h>

#include "base/text.h"
#include "sources/gridengine/decoders.h"

namespace usage_adapter {
namespace {

absl::Status Parse(std::string_view xml, pugi::xml_document& document) {
  const pugi::xml_parse_result parsed =
      document.load_buffer(xml.data(), xml.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (parsed) return absl::OkStatus();
  const size_t at = std::min(static_cast<size_t>(parsed.offset), xml.size());
  return Unavailable("it is not whole XML ({}, after \"{}\")", parsed.description(),
                     Excerpt(xml.substr(at - std::min<size_t>(at, 40), std::min<size_t>(at, 40))));
}

// Gives `visit` each outermost element that has one of `names`, and returns the text around them.
// They are parsed one at a time, since a document takes several times the memory of its text.
absl::StatusOr<std::string> TakeEach(std::string_view xml,
                                     std::initializer_list<std::string_view> names,
                                     absl::FunctionRef<absl::Status(pugi::xml_node)> visit) {
  std::string around;
  pugi::xml_document element;
  for (size_t start = 0; (start = xml.find('<', start)) != std::string_view::npos;) {
    const std::string_view tag =
        xml.substr(start + 1, xml.find_first_of(" <>", start + 1) - start - 1);
    if (std::ranges::count(names, tag) == 0) {
      ++start;
      continue;
    }
    const std::string closing = fmt::format("</{}>", tag);
    const size_t end = xml.find(closing, start);
    if (end == std::string_view::npos)
      return Unavailable("it is not whole XML (a {} is cut off)", tag);
    RETURN_IF_ERROR(Parse(xml.substr(start, end + closing.size() - start), element));
    RETURN_IF_ERROR(visit(element.first_child()));
    around += Trim(xml.substr(0, std::exchange(start, 0)));
    xml.remove_prefix(end + closing.size());
  }
  return around.append(Trim(xml));
}

absl::StatusOr<pugi::xml_node> Load(std::string_view xml, const char* program, const char* root,
                                    pugi::xml_document& document) {
  RETURN_IF_ERROR(Parse(Trim(xml), document));
  if (!document.child(root)) return Unavailable("it is not {}'s XML, having no {}", program, root);
  return document.child(root);
}

absl::StatusOr<double> NumberIn(pugi::xml_node parent, const char* name) {
  const std::optional<double> number = ParseNumber(parent.child_value(name));
  if (number) return *number;
  return Unavailable("a {} has \"{}\" for {}, not a number", parent.name(),
                     Excerpt(parent.child_value(name), 40), name);
}

absl::StatusOr<double> CountIn(pugi::xml_node parent, const char* name) {
  ASSIGN_OR_RETURN(const double count, NumberIn(parent, name));
  if (count >= 0) return count;
  return Unavailable("a {} has {} for {}, which is impossible", parent.name(), count, name);
}

// Returns what is left of a `slots` resource. Its kind begins with h where the limit is the host's,
// and with g where it is the cell's.
absl::StatusOr<double> ReadRemainder(pugi::xml_node resource, std::string_view kind,
                                     const std::string& host, SharedSlots& shared) {
  const std::optional<double> number = ParseNumber(resource.child_value());
  if (!number)
    return Unavailable("{} has \"{}\" for slots, not a number", Excerpt(host, 80),
                       Excerpt(resource.child_value(), 40));
  const double left = std::max(*number, 0.0);
  if (kind.starts_with('h')) shared.by_host[host] = left;
  if (kind.starts_with('g')) shared.of_cell = left;
  return left;
}

absl::Status AddInstance(pugi::xml_node node, JobList& list) {
  const std::string name = node.child_value("name");
  const size_t at = name.find('@');
  JobList::Instance& instance =
      list.instances.emplace_back(JobList::Instance{name.substr(0, at), name.substr(at + 1)});
  for (const pugi::xml_node job : node.children("job_list")) {
    // A parallel task is listed in each queue that it has slots of.
    if (job.child("tasks"))
      list.running_tasks[job.child_value("JB_job_number")].insert(job.child_value("tasks"));
  }
  const pugi::xml_node resource = node.find_child_by_attribute("resource", "name", "slots");
  if (resource && !list.shared) list.shared.emplace();
  instance.slots.used = ParseNumber(node.child_value("slots_used")).value_or(0);
  if (!resource || !list.shared) return absl::OkStatus();
  ASSIGN_OR_RETURN(instance.slots.used, CountIn(node, "slots_used"));
  ASSIGN_OR_RETURN(const double total, CountIn(node, "slots_total"));
  ASSIGN_OR_RETURN(const double left, ReadRemainder(resource, resource.attribute("type").value(),
                                                    instance.host, *list.shared));
  // Every state keeps new jobs out: disabled, suspended, in alarm, in error or unreachable.
  instance.slots.is_open = total > 0 && node.child("state").text().empty();
  if (instance.slots.is_open)
    instance.slots.free = std::clamp(total - instance.slots.used, 0.0, left);
  return absl::OkStatus();
}

// Moves `text` into its first such element, and returns the element's content.
std::optional<std::string_view> TakeElement(std::string_view& text, std::string_view name) {
  const std::string tag = fmt::format("<{}>", name);
  const size_t start = text.find(tag);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + tag.size());
  return Trim(text.substr(0, text.find('<')));
}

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

absl::Status AddWaiting(pugi::xml_node job, JobList& list) {
  if (!CouldRun(job.child_value("state"))) return absl::OkStatus();
  ASSIGN_OR_RETURN(const double slots, CountIn(job, "slots"));
  ASSIGN_OR_RETURN(const double tasks, CountTasks(job.child_value("tasks")));
  if (job.child("tasks")) {
    list.waiting.push_back({job.child_value("JB_job_number"), tasks, slots});
  } else {
    list.slots_of_single_jobs += slots;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<QueueSummary> DecodeQueueSummary(std::string_view xml) {
  pugi::xml_document document;
  ASSIGN_OR_RETURN(const pugi::xml_node info, Load(xml, "qstat", "job_info", document));
  QueueSummary queues;
  // The other parts of the total overlap, so only these two are used.
  for (const pugi::xml_node queue : info.children("cluster_queue_summary")) {
    ASSIGN_OR_RETURN(const double used, CountIn(queue, "used"));
    ASSIGN_OR_RETURN(const double available, NumberIn(queue, "available"));
    queues[queue.child_value("name")] = {used, std::max(available, 0.0)};
  }
  if (queues.empty()) {
    return Unavailable("it lists no cluster queue; it should be the output of qstat -g c -xml");
  }
  return queues;
}

absl::StatusOr<SharedSlots> DecodeHosts(std::string_view xml) {
  pugi::xml_document document;
  ASSIGN_OR_RETURN(const pugi::xml_node hosts, Load(xml, "qhost", "qhost", document));
  SharedSlots shared;
  for (const pugi::xml_node host : hosts.children("host")) {
    if (const pugi::xml_node resource =
            host.find_child_by_attribute("resourcevalue", "name", "slots")) {
      RETURN_IF_ERROR(ReadRemainder(resource, resource.attribute("dominance").value(),
                                    host.attribute("name").value(), shared)
                          .status());
    }
  }
  return shared;
}

absl::StatusOr<JobList> DecodeJobs(std::string_view xml) {
  JobList list;
  ASSIGN_OR_RETURN(const std::string frame,
                   TakeEach(xml, {"Queue-List", "job_list"}, [&](pugi::xml_node node) {
                     return std::string_view(node.name()) == "job_list" ? AddWaiting(node, list)
                                                                        : AddInstance(node, list);
                   }));
  pugi::xml_document document;
  ASSIGN_OR_RETURN(const pugi::xml_node info, Load(frame, "qstat", "job_info", document));
  if (!info.child("job_info")) {
    return Unavailable(
        "it has no list of waiting jobs; it should be the output of qstat -f -F slots -xml -u '*'");
  }
  // In UTF-16 they are all still there.
  for (const pugi::xml_node job : info.child("job_info").children("job_list"))
    RETURN_IF_ERROR(AddWaiting(job, list));
  for (const pugi::xml_node instance : info.child("queue_info").children("Queue-List"))
    RETURN_IF_ERROR(AddInstance(instance, list));
  return list;
}

// This output holds every job's environment, byte for byte, so one user could make it bad XML. It
// is therefore searched and not parsed.
absl::StatusOr<TaskLimits> DecodeTaskLimits(std::string_view xml) {
  xml = Trim(xml);
  if (!xml.ends_with("</detailed_job_info>") && !xml.ends_with("</unknown_jobs>"))
    return Unavailable("it is not the whole output of qstat -j '*' -xml");
  TaskLimits limits;
  while (const std::optional<std::string_view> job = TakeElement(xml, "JB_job_number")) {
    std::string_view details = xml.substr(0, xml.find("<JB_job_number>"));
    const double limit =
        ParseNumber(TakeElement(details, "JB_ja_task_concurrency").value_or("")).value_or(0);
    if (limit > 0) limits.emplace(*job, limit);
  }
  return limits;
}

}  // namespace usage_adapter
