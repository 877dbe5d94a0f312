#include <nlohmann/json.hpp>

#include "api/external_metrics/external_metrics.h"
#include "base/json.h"
#include "base/text.h"
#include "query/plan.h"

namespace usage_adapter {
namespace {

using nlohmann::json;

constexpr std::string_view kSchemaPrefix = "io.k8s.metrics.pkg.apis.external_metrics.v1beta1.";

using Metrics = std::vector<std::reference_wrapper<const Metric>>;

json Property(std::string_view type, std::string_view description) {
  return {{"type", type}, {"description", description}};
}

// `home` is where a document keeps its schemas.
json Reference(std::string_view home, std::string_view kind) {
  return {{"$ref", fmt::format("{}{}{}", home, kSchemaPrefix, kind)}};
}

json GroupVersionKind(std::string_view kind) {
  return {{"group", kExternalMetrics.name}, {"version", kExternalMetrics.version}, {"kind", kind}};
}

// What `kubectl explain` prints.
std::string Manual(const Metric& metric) {
  std::vector<std::string> keys = OwnKeysOf(metric);
  if (metric.scope == Scope::kHpa)
    return fmt::format("{}\n\nSelector keys: {}.", metric.description, Join(keys));
  if (metric.keys.Has(Field::kResultLabel)) keys.emplace_back("the labels of its query's results");
  return fmt::format(
      "{}\n\nSelector keys: {}. by=KEY gives an item for each value of a key, reduce=max "
      "or the like combines values, and window=5m looks back over recent samples. Add "
      "?explain=true to the URL to see where a value came from.",
      metric.description, Join(keys));
}

json Schemas(const Metrics& metrics, std::string_view home) {
  json value = Property("object", "One value of a metric.");
  value["required"] = json::array({"metricName", "metricLabels", "timestamp", "value"});
  value["properties"] = {
      {"metricName", Property("string", "The metric, as it was asked for.")},
      {"metricLabels", Property("object", "What the value is of.")},
      {"timestamp", Property("string", "When its oldest sample was measured.")},
      {"window", Property("integer", "The seconds that it is a mean over, if a window was given.")},
      {"value", Property("string", "A quantity. A percentage is a whole number.")}};
  value["properties"]["metricLabels"]["additionalProperties"] = {{"type", "string"}};
  value["properties"]["timestamp"]["format"] = "date-time";

  json list = Property("object", "A metric's values. An HPA adds them up.");
  list["required"] = json::array({"items"});
  list["properties"] = {
      {"apiVersion", Property("string", kExternalMetrics.GroupVersion())},
      {"kind", Property("string", "ExternalMetricValueList")},
      {"metadata", Property("object", "Always empty.")},
      {"items", Property("array", "One item, unless `by` or an HPA needs more.")}};
  list["properties"]["items"]["items"] = Reference(home, "ExternalMetricValue");
  list["properties"]["explanation"] =
      Property("object", "With ?explain=true: what counted, what did not, and the arithmetic.");
  list["x-kubernetes-group-version-kind"].push_back(GroupVersionKind("ExternalMetricValueList"));

  const std::string prefix(kSchemaPrefix);
  json schemas = {{prefix + "ExternalMetricValue", value},
                  {prefix + "ExternalMetricValueList", list}};
  for (const Metric& metric : metrics) {
    json& schema = schemas[prefix + metric.Kind()] = value;
    schema["description"] = Manual(metric);
    schema["x-kubernetes-group-version-kind"].push_back(GroupVersionKind(metric.Kind()));
  }
  return schemas;
}

// The two OpenAPI versions differ in how they give a parameter's type and a reply's schema.
json Paths(const Metrics& metrics, const json& string_type, const json& reply_schema) {
  json parameters = json::array({{{"name", "namespace"}, {"in", "path"}, {"required", true}},
                                 {{"name", "labelSelector"}, {"in", "query"}},
                                 {{"name", "explain"}, {"in", "query"}}});
  for (json& parameter : parameters) parameter.update(string_type);
  json reply = reply_schema;
  reply["description"] = "OK";

  json paths;
  for (const Metric& metric : metrics) {
    const std::string path = fmt::format("/apis/{}/namespaces/{{namespace}}/{}",
                                         kExternalMetrics.GroupVersion(), metric.name);
    paths[path]["get"] = {{"description", metric.description},
                          {"operationId", fmt::format("listExternalMetrics{}", metric.Kind())},
                          {"x-kubernetes-group-version-kind", GroupVersionKind(metric.Kind())},
                          {"parameters", parameters},
                          {"responses", {{"200", reply}}}};
  }
  return paths;
}

json OpenApiV2(const Metrics& metrics, const json& info) {
  constexpr std::string_view kHome = "#/definitions/";
  const json reply = {{"schema", Reference(kHome, "ExternalMetricValueList")}};
  return {{"swagger", "2.0"},
          {"info", info},
          {"paths", Paths(metrics, {{"type", "string"}}, reply)},
          {"definitions", Schemas(metrics, kHome)}};
}

json OpenApiV3(const Metrics& metrics, const json& info) {
  constexpr std::string_view kHome = "#/components/schemas/";
  json reply;
  reply["content"]["application/json"]["schema"] = Reference(kHome, "ExternalMetricValueList");
  return {{"openapi", "3.0.0"},
          {"info", info},
          {"paths", Paths(metrics, {{"schema", {{"type", "string"}}}}, reply)},
          {"components", {{"schemas", Schemas(metrics, kHome)}}}};
}

}  // namespace

std::map<std::string, std::string> OpenApiDocuments(const Catalogue& catalogue,
                                                    std::string_view adapter_version) {
  Metrics metrics;
  for (const Metric* metric : catalogue.Listed()) {
    if (!metric->Kind().empty()) metrics.emplace_back(*metric);
  }
  const std::string api = "apis/" + kExternalMetrics.GroupVersion();
  const json info = {{"title", "usage-adapter"}, {"version", adapter_version}};
  json v3_index;
  v3_index["paths"][api]["serverRelativeURL"] = "/openapi/v3/" + api;
  return {
      {"openapi/v2", DumpJson(OpenApiV2(metrics, info))},
      {"openapi/v3", DumpJson(v3_index)},
      {"openapi/v3/" + api, DumpJson(OpenApiV3(metrics, info))},
  };
}

}  // namespace usage_adapter
