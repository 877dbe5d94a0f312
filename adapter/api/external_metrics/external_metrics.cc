#include "api/external_metrics/external_metrics.h"

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"

namespace usage_adapter {
namespace {

// Writes the items of one answer, which have most of their text in common.
class ItemWriter {
 public:
  ItemWriter(const Metric& metric, std::string_view asked_as, absl::Duration window) {
    // Without a kind that discovery lists, `kubectl get -o yaml` fails.
    if (const std::string kind = metric.Kind(); !kind.empty()) {
      opening_ = fmt::format(R"({{"apiVersion":"{}/{}","kind":"{}",)", kExternalMetrics.name,
                             kExternalMetrics.version, kind);
    }
    AppendJsonString(name_, asked_as);
    if (window > absl::ZeroDuration()) {
      closing_ = fmt::format(R"(,"window":{}}})", absl::ToInt64Seconds(window));
    }
  }

  void Append(const Item& item, std::string& text) {
    text.append(opening_).append(R"("metricLabels":{)");
    for (const auto& [key, value] : item.labels) {
      if (text.back() != '{') text += ',';
      AppendJsonString(text, key);
      text += ':';
      AppendJsonString(text, value);
    }
    text.append(R"(},"metricName":)").append(name_);
    reading_.Append(item, text);
    text += closing_;
  }

 private:
  std::string opening_ = "{";
  std::string name_;
  std::string closing_ = "}";
  ReadingWriter reading_;
};

std::vector<ApiResource> ExternalResources(const Catalogue& catalogue) {
  std::vector<ApiResource> resources;
  for (const Metric* metric : catalogue.Listed()) {
    if (!metric->Kind().empty()) resources.push_back({std::string(metric->name), metric->Kind()});
  }
  return resources;
}

absl::StatusOr<Reading> ParseExternal(const ApiGroup& version, std::span<const std::string> path,
                                      const HttpRequest& request) {
  const bool namespaced = path.size() == 3 && path[0] == "namespaces";
  if (!namespaced && path.size() != 1) {
    return NotFound(
        "nothing is at /{}. Metrics are at /apis/{}/namespaces/NAMESPACE/METRIC, with | for "
        "any / in the metric's name. Choose among their items with a selector, not by name",
        Excerpt(Join(request.path, "/")), version.GroupVersion());
  }
  ASSIGN_OR_RETURN(std::string selector, SelectorIn(request, "labelSelector"));
  const std::string namespace_name = namespaced ? path[1] : "";
  return Reading{.request = {namespace_name, path.back(), std::move(selector)},
                 .access = {version, namespace_name, path.back()}};
}

std::string WriteExternal(const Reading& reading, const Metric& metric, const Answer& answer,
                          const Trace* trace) {
  if (reading.as_table) return KubectlTableJson(metric, answer, reading.whole_objects);
  ItemWriter writer(metric, reading.request.metric, answer.window);
  return ListJson(kExternalMetrics, "ExternalMetricValueList", answer, trace,
                  [&](const Item& item, std::string& text) { writer.Append(item, text); });
}

}  // namespace

nlohmann::json ItemJson(const Metric& metric, std::string_view asked_as, const Item& item,
                        absl::Duration window) {
  std::string text;
  ItemWriter(metric, asked_as, window).Append(item, text);
  return nlohmann::json::parse(text);
}

MetricsGroup ExternalMetricsGroup() {
  return {kExternalMetrics, ExternalResources, ParseExternal, WriteExternal};
}

}  // namespace usage_adapter
