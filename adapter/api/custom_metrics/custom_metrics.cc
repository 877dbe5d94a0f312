#include "api/custom_metrics/custom_metrics.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace usage_adapter {
namespace {

constexpr const char* kListKind = "MetricValueList";

std::vector<ApiResource> CustomResources(const Catalogue& catalogue) {
  std::vector<ApiResource> resources;
  for (const DescribedKind& kind : DescribedKinds()) {
    const bool of_nodes = kind.kind == "Node";
    for (const Metric* metric : catalogue.ListedForObjects()) {
      if (metric->IsPerPod() == of_nodes) continue;
      resources.push_back({fmt::format("{}/{}", kind.resource, metric->name), kListKind,
                           !of_nodes && kind.kind != "Namespace"});
    }
  }
  return resources;
}

// People leave out the group, as kubectl lets them.
absl::StatusOr<const DescribedKind*> KindOf(const std::string& resource) {
  for (const DescribedKind& kind : DescribedKinds()) {
    if (kind.kind == "Namespace") continue;
    if (resource == kind.resource || resource == kind.resource.substr(0, kind.resource.find('.')))
      return &kind;
  }
  return NotFound(
      "no metric describes \"{}\". Use type: Pods, or describe one of pods, deployments.apps, "
      "statefulsets.apps, services and nodes, or the namespace",
      Excerpt(resource, 100));
}

absl::StatusOr<Subject> SubjectAt(const std::string& resource, const std::string& name,
                                  bool namespaced) {
  ASSIGN_OR_RETURN(const DescribedKind* kind, KindOf(resource));
  Subject subject{{std::string(kind->group), std::string(kind->kind), name == "*" ? "" : name}};
  if (!namespaced && !subject.Is("Node"))
    return NotFound("{0} are in a namespace; ask for namespaces/NAMESPACE/{0}/NAME/METRIC",
                    resource);
  if (name == "*" && !subject.IsEach())
    return BadRequest("* stands only for pods and nodes; name one of the {}", resource);
  return subject;
}

absl::StatusOr<Reading> ParseCustom(const ApiGroup& version, std::span<const std::string> path,
                                    const HttpRequest& request) {
  const bool namespaced = path.size() > 2 && path[0] == "namespaces";
  Reading reading{.request = {namespaced ? path[1] : "", path.back()}};
  Subject& subject = reading.request.subject;
  path = path.subspan(namespaced ? 2 : 0);
  if (path.size() == 3) {
    ASSIGN_OR_RETURN(subject, SubjectAt(path[0], path[1], namespaced));
  } else if (namespaced && path.size() == 2 && path[0] == "metrics") {
    subject = Subject::Object({.kind = "Namespace"});
  } else {
    return NotFound(
        "nothing is at /{}. After the version come namespaces/NAMESPACE/RESOURCE/NAME/METRIC, "
        "namespaces/NAMESPACE/metrics/METRIC or nodes/NAME/METRIC, with * for each pod or node, "
        "and | for any / in the metric's name",
        Excerpt(Join(request.path, "/")));
  }
  // This is what kube-apiserver has just authorised.
  reading.access = {version, reading.request.namespace_name, path[0], "get",
                    path[1], path.size() == 3 ? path[2] : ""};

  ASSIGN_OR_RETURN(reading.request.selector, SelectorIn(request, "metricLabelSelector"));
  ASSIGN_OR_RETURN(const std::string of_objects, SelectorIn(request, "labelSelector"));
  ASSIGN_OR_RETURN(subject.selector, WithContext("labelSelector", Selector::Parse(of_objects)));
  if (subject.IsEach() || subject.selector.requirements().empty()) return reading;
  return BadRequest(
      "labelSelector chooses among objects, so it goes only with *. To choose among one object's "
      "series, use metricLabelSelector");
}

// As a LabelSelector, or null. That has no way to write > and <.
void AppendSelector(const std::string& selector, std::string& text) {
  const Selector parsed = Selector::Parse(selector).value_or(Selector());
  std::string terms;
  for (const Requirement& term : parsed.requirements()) {
    constexpr auto kOperators =
        std::to_array<std::string_view>({"In", "NotIn", "Exists", "DoesNotExist"});
    const auto op = static_cast<size_t>(term.op);
    if (op >= kOperators.size()) continue;
    AppendJsonString(terms += terms.empty() ? R"({"key":)" : R"(,{"key":)", term.key);
    terms.append(R"(,"operator":")").append(kOperators[op]).append(R"(","values":[)");
    for (const std::string& value : term.values)
      AppendJsonString(terms += terms.back() == '[' ? "" : ",", value);
    terms += "]}";
  }
  text += terms.empty() ? "null" : R"({"matchExpressions":[)" + terms + "]}";
}

// The fields that say which metric an item is of, which the two versions name differently.
std::string MetricFields(const Reading& reading, absl::Duration window) {
  const bool old = reading.access.group != kCustomMetrics;
  std::string text = old ? R"(,"metricName":)" : R"(,"metric":{"name":)";
  AppendJsonString(text, reading.request.metric);
  AppendSelector(reading.request.selector, text += R"(,"selector":)");
  if (!old) text += '}';
  if (window > absl::ZeroDuration())
    text +=
        fmt::format(R"(,"{}":{})", old ? "window" : "windowSeconds", absl::ToInt64Seconds(window));
  return text;
}

std::string WriteCustom(const Reading& reading, const Metric& /*metric*/, const Answer& answer,
                        const Trace* trace) {
  const Subject& subject = reading.request.subject;
  const WorkloadRef& object = subject.object;
  const std::string& namespace_name = reading.request.namespace_name;
  std::string opening = R"({"describedObject":{"apiVersion":")";
  opening.append(object.group)
      .append(object.group.empty() ? "" : "/")
      .append(R"(v1","kind":")")
      .append(object.kind);
  if (!subject.Is("Node") && !subject.Is("Namespace"))
    opening.append(R"(","namespace":")").append(namespace_name);
  opening += R"(","name":)";
  const std::string metric = MetricFields(reading, answer.window);
  const std::string& name = subject.Is("Namespace") ? namespace_name : object.name;
  const std::string each = subject.IsEach() ? Lowercase(object.kind) : "";
  ReadingWriter writer;
  return ListJson(reading.access.group, kListKind, answer, trace,
                  [&](const Item& item, std::string& text) {
                    AppendJsonString(text += opening, each.empty() ? name : item.labels.at(each));
                    writer.Append(item, (text += '}') += metric);
                    text += '}';
                  });
}

}  // namespace

MetricsGroup CustomMetricsGroup() {
  return {kCustomMetrics, CustomResources, ParseCustom, WriteCustom};
}

}  // namespace usage_adapter
