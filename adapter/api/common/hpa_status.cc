#include "api/common/hpa_status.h"

#include <nlohmann/json.hpp>

#include "api/common/explanation.h"
#include "base/json.h"

namespace usage_adapter {
namespace {

using nlohmann::json;

json MetadataOf(const Item& item) {
  return {{"name", item.labels.at("hpa")}, {"namespace", item.labels.at("namespace")}};
}

json StatusItem(const ApiGroup& version, const Item& item) {
  return {{"apiVersion", version.GroupVersion()},  {"kind", kHpaStatus.Kind()},
          {"metadata", MetadataOf(item)},          {"metricName", kHpaStatus.name},
          {"metricLabels", item.labels},           {"timestamp", FormatRfc3339(item.time)},
          {"value", fmt::format("{}", item.value)}};
}

std::string StatusTableJson(const Reading& reading, const Answer& answer) {
  const std::vector<TextRow> cells = StatusTable(answer);
  json table = {{"kind", "Table"},
                {"apiVersion", "meta.k8s.io/v1"},
                {"metadata", json::object()},
                {"rows", json::array()}};
  for (const std::string& name : cells.front()) {
    table["columnDefinitions"].push_back({{"name", name},
                                          {"type", "string"},
                                          {"format", name == "NAME" ? "name" : ""},
                                          {"description", ""},
                                          {"priority", 0}});
  }
  for (size_t i = 0; i < answer.items.size(); ++i) {
    const Item& item = answer.items[i];
    const json object = reading.whole_objects ? StatusItem(reading.access.group, item)
                                              : json{{"kind", "PartialObjectMetadata"},
                                                     {"apiVersion", "meta.k8s.io/v1"},
                                                     {"metadata", MetadataOf(item)}};
    table["rows"].push_back({{"cells", cells[i + 1]}, {"object", object}});
  }
  return DumpJson(table) + "\n";
}

}  // namespace

absl::StatusOr<std::optional<Reading>> ParseStatusPath(const ApiGroup& version,
                                                       std::span<const std::string> path,
                                                       const HttpRequest& request) {
  const bool namespaced = path.size() > 2 && path[0] == "namespaces";
  const std::string namespace_name = namespaced ? path[1] : "";
  path = path.subspan(namespaced ? 2 : 0);
  if (!EqualsIgnoringCase(path[0], kHpaStatus.name) || path.size() > 2) return std::nullopt;
  ASSIGN_OR_RETURN(std::string selector, SelectorIn(request, "labelSelector"));
  Reading reading{.access = {version, namespace_name, path[0]}};
  if (path.size() == 2) {
    reading.access.verb = "get";
    reading.access.name = path[1];
    selector += (selector.empty() ? "hpa=" : ",hpa=") + path[1];
  }
  reading.request = {namespace_name, path[0], std::move(selector)};
  return reading;
}

std::string WriteStatuses(const Reading& reading, const Metric& /*metric*/, const Answer& answer,
                          const Trace* trace) {
  if (reading.as_table) return StatusTableJson(reading, answer);
  size_t index = 0;
  return ListJson(
      reading.access.group, "ExternalMetricValueList", answer, nullptr,
      [&](const Item& item, std::string& text) {
        json object = StatusItem(reading.access.group, item);
        if (trace != nullptr) {
          const Trace::Behind& behind = trace->behind.at(index++);
          object["explanation"] = ExplanationJson(*behind.trace, {});
          object["explanation"]["text"] = ExplanationText(*behind.trace);
          for (const auto& [time, state, why] : behind.changes) {
            object["changes"].push_back(
                {{"time", FormatRfc3339(time)}, {"state", NameOf(state)}, {"why", why}});
          }
        }
        text += DumpJson(object);
      });
}

std::vector<TextRow> StatusTable(const Answer& answer) {
  std::vector<TextRow> rows = {
      {"NAME", "METRIC", "MEASURED", "TARGET", "READY", "WANTED", "MAX", "STATE", "SINCE", "WHY"}};
  for (const Item& item : answer.items) {
    const auto cell = [&](const char* key) {
      return item.labels.contains(key) ? Excerpt(item.labels.at(key)) : "-";
    };
    const absl::Duration age = answer.now - ParseRfc3339(cell("since")).value_or(answer.now);
    rows.push_back(
        {cell("hpa"), cell("metric"), cell("measured"), cell("target"),
         cell("ready") + "/" + cell("replicas"), cell("wanted"), cell("max"), cell("state"),
         DescribeDuration(std::max(absl::ZeroDuration(), absl::Trunc(age, absl::Seconds(1)))),
         cell("why")});
  }
  return rows;
}

}  // namespace usage_adapter
