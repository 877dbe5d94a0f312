#include "api/common/explanation.h"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "api/common/api.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

struct TracedRow {
  std::string source;
  ItemLabels labels;
  absl::Time time;
  std::optional<double> value;
  std::string left_out;
};

std::vector<TracedRow> TracedRows(const Trace& trace) {
  std::vector<TracedRow> rows;
  for (const auto& [source, series, sample, left_out] : trace.rows) {
    ItemLabels labels = {{"namespace", series.namespace_name},
                         {"pod", series.pod},
                         {"container", series.container},
                         {"gpu", series.gpu},
                         {"node", series.node},
                         {"model", series.model}};
    std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
    labels.insert(series.labels.begin(), series.labels.end());
    rows.push_back({source, labels, sample.time,
                    std::isfinite(sample.value) ? std::optional(sample.value) : std::nullopt,
                    std::string(left_out)});
  }
  // In the order of the arithmetic.
  std::ranges::stable_sort(rows, {}, [](const TracedRow& row) {
    return row.labels.contains("pod") ? row.labels.at("pod") : "";
  });
  for (const auto& [source, key, sample, left_out, has_value] : trace.queues) {
    rows.push_back({source, key.ToLabels(), sample.time,
                    has_value ? std::optional(sample.value) : std::nullopt, left_out});
  }
  return rows;
}

std::string_view UnitOf(const Metric& metric) {
  if (metric.IsPercentage()) return "percent";
  return metric.name.ends_with("_mb") ? "MiB" : "count";
}

std::string_view NameOf(TargetType type) {
  return type == TargetType::kValue ? "Value" : "AverageValue";
}

nlohmann::json HpaJson(const Trace::Hpa& hpa) {
  const auto whole = static_cast<int64_t>(std::min(hpa.target, kLargestQuantity));
  const nlohmann::json target =
      static_cast<double>(whole) == hpa.target ? nlohmann::json(whole) : nlohmann::json(hpa.target);
  nlohmann::json object = {
      {"name", hpa.name}, {"workload", hpa.workload},        {"targetType", NameOf(hpa.type)},
      {"target", target}, {"currentReplicas", hpa.replicas}, {"filledIn", nlohmann::json::array()}};
  for (const std::string& pod : hpa.filled_in) {
    object["filledIn"].push_back({{"pod", pod}, {"value", target}});
  }
  if (hpa.measured) object["measured"] = *hpa.measured;
  if (hpa.wanted) object["wantedReplicas"] = *hpa.wanted;
  if (hpa.forecast) {
    object["computedReplicas"] = hpa.forecast->computed;
    object["desiredReplicas"] = hpa.forecast->desired;
  }
  return object;
}

std::string RowsText(const Trace& trace, bool counted) {
  std::vector<TextRow> lines;
  for (const TracedRow& row : TracedRows(trace)) {
    if (row.left_out.empty() != counted) continue;
    std::vector<std::string> terms;
    for (const auto& [key, value] : row.labels) terms.push_back(fmt::format("{}={}", key, value));
    lines.push_back(
        {row.value ? fmt::format("{:.10g} {}", *row.value, UnitOf(*trace.metric)) : "no value",
         DescribeDuration(trace.now - row.time) + " old", "from " + row.source, Join(terms, " "),
         row.left_out});
  }
  if (lines.empty()) return counted ? "Counted: nothing\n" : "";
  return (counted ? "Counted:\n" : "Left out:\n") + AlignColumns(lines, "  ");
}

std::string HpaText(const Trace::Hpa& hpa) {
  std::string text =
      Wrap(fmt::format("HPA {} scales {}, now {} replicas, to {} {}. {}", hpa.name, hpa.workload,
                       hpa.replicas, NameOf(hpa.type), hpa.target,
                       hpa.forecast ? fmt::format("It will want {}.", hpa.forecast->desired)
                                    : "It holds while it gets an error."));
  if (hpa.silent.empty()) return text;
  if (hpa.filled_in.empty()) return text + Wrap("Ready, but with no sample: " + Join(hpa.silent));
  return text + Wrap(fmt::format("Filled in as {}, having no sample: {}", hpa.target,
                                 Join(hpa.filled_in)));
}

}  // namespace

nlohmann::json ExplanationJson(const Trace& trace, const std::vector<std::string>& warnings) {
  nlohmann::json object = {{"counted", nlohmann::json::array()},
                           {"leftOut", nlohmann::json::array()},
                           {"sources", nlohmann::json::array()},
                           {"steps", trace.steps},
                           {"warnings", warnings}};
  for (const TracedRow& row : TracedRows(trace)) {
    nlohmann::json entry = {{"labels", row.labels},
                            {"value", row.value ? nlohmann::json(*row.value) : nlohmann::json()},
                            {"unit", UnitOf(*trace.metric)},
                            {"source", row.source},
                            {"timestamp", FormatRfc3339(row.time)},
                            {"ageSeconds", absl::ToInt64Seconds(trace.now - row.time)}};
    if (!row.left_out.empty()) entry["reason"] = row.left_out;
    object[row.left_out.empty() ? "counted" : "leftOut"].push_back(std::move(entry));
  }
  for (const auto& [name, last_poll] : trace.sources) {
    nlohmann::json& source = object["sources"].emplace_back();
    source["name"] = name;
    if (!last_poll.ok()) source["problem"] = MessageOf(last_poll);
  }
  if (trace.hpa) object["hpa"] = HpaJson(*trace.hpa);
  return object;
}

std::string ExplanationText(const Trace& trace) {
  std::string text = RowsText(trace, /*counted=*/true) + RowsText(trace, /*counted=*/false);
  for (const auto& [name, last_poll] : trace.sources) {
    if (!last_poll.ok()) text += Wrap(fmt::format("Source {}: {}", name, MessageOf(last_poll)));
  }
  if (!trace.steps.empty()) text += "Arithmetic:\n";
  for (const std::string& step : trace.steps) text += Wrap(step, "  ");
  return trace.hpa ? text + HpaText(*trace.hpa) : text;
}

HttpResponse ExplainedErrorResponse(const absl::Status& error, const Trace& trace) {
  HttpResponse response =
      ErrorResponse(Like(error)("{}\n{}", MessageOf(error), Trim(ExplanationText(trace))));
  nlohmann::json status = nlohmann::json::parse(response.body);
  status["explanation"] = ExplanationJson(trace, {});
  response.body = DumpJson(status) + "\n";
  return response;
}

}  // namespace usage_adapter
