#include <set>

#include <nlohmann/json.hpp>

#include "api/external_metrics/external_metrics.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"

namespace usage_adapter {
namespace {

nlohmann::json Column(std::string_view name, std::string_view type, std::string_view description,
                      bool wide = false) {
  return {{"name", name},
          {"type", type},
          {"format", name == "Name" ? "name" : ""},
          {"description", description},
          {"priority", wide ? 1 : 0}};
}

// What the item is of, from the general to the particular: "root.a/default", "web/3".
std::string ItemName(const Item& item) {
  ItemLabels rest = item.labels;
  std::vector<std::string> parts;
  for (const char* key : {"hpa", "replica", "cohort", "queue", "partition", "project", "user",
                          "deployment", "statefulset", "node", "pod", "container"}) {
    if (auto label = rest.extract(key)) parts.push_back(label.mapped());
  }
  for (const char* key : {"namespace", "source", "estimated"}) rest.erase(key);
  for (const auto& [key, value] : rest) parts.push_back(value);
  if (!parts.empty()) return Excerpt(Join(parts, "/"));
  return item.labels.contains("source") ? item.labels.at("source") : "all";
}

}  // namespace

std::string KubectlTableJson(const Metric& metric, const Answer& answer, bool whole_objects) {
  std::set<std::string> keys;
  for (const Item& item : answer.items) {
    for (const auto& [key, value] : item.labels) keys.insert(key);
  }
  keys.erase("namespace");

  nlohmann::json table = {
      {"kind", "Table"}, {"apiVersion", "meta.k8s.io/v1"}, {"metadata", nlohmann::json::object()}};
  nlohmann::json& columns = table["columnDefinitions"];
  columns = {Column("Name", "string", "What the value is of."),
             Column(metric.IsPercentage() ? "Percent" : "Value", "string", metric.description)};
  if (!answer.hpa.empty()) columns.push_back(Column("Sent", "string", "What its HPA gets."));
  columns.push_back(Column("Age", "string", "The age of its oldest sample."));
  for (const std::string& key : keys) {
    // That a value is an estimate is too important to hide.
    columns.push_back(Column(key, "string", "A label.", /*wide=*/key != "estimated"));
  }
  columns.push_back(
      Column("Measured", "string", "When its oldest sample was taken.", /*wide=*/true));

  for (const Item& item : answer.items) {
    nlohmann::json& row = table["rows"].emplace_back();
    row["cells"] = nlohmann::json::array({ItemName(item)});
    for (std::string& cell : ValueCells(answer, item)) row["cells"].push_back(std::move(cell));
    for (const std::string& key : keys) {
      row["cells"].push_back(item.labels.contains(key) ? Excerpt(item.labels.at(key)) : "<none>");
    }
    row["cells"].push_back(FormatRfc3339(item.time));

    nlohmann::json& object = row["object"];
    object = whole_objects ? ItemJson(metric, metric.name, item, answer.window)
                           : nlohmann::json{{"kind", "PartialObjectMetadata"},
                                            {"apiVersion", "meta.k8s.io/v1"}};
    object["metadata"] = {{"name", ItemName(item)}, {"labels", item.labels}};
    if (item.labels.contains("namespace")) {
      object["metadata"]["namespace"] = item.labels.at("namespace");
    }
  }
  return DumpJson(table) + "\n";
}

TextRow ValueCells(const Answer& answer, const Item& item) {
  TextRow cells = {fmt::format("{}", item.value),
                   DescribeDuration(absl::Trunc(answer.now - item.time, absl::Seconds(1)))};
  if (!answer.hpa.empty())
    cells.insert(cells.begin(), answer.measured ? fmt::format("{}", *answer.measured) : "<none>");
  return cells;
}

}  // namespace usage_adapter
