#include "api/external_metrics/replies.h"

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "model/quantity.h"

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
    if (std::exchange(time_, item.time) != item.time) timestamp_ = FormatRfc3339(item.time);
    text.append(R"(},"metricName":)").append(name_);
    text.append(R"(,"timestamp":")").append(timestamp_).append(R"(","value":")");
    text += item.exact ? std::to_string(*item.exact) : FormatQuantity(item.value);
    text.append("\"").append(closing_);
  }

 private:
  std::string opening_ = "{";
  std::string name_;
  std::string closing_ = "}";
  // Of the last item.
  std::optional<absl::Time> time_;
  std::string timestamp_;
};

}  // namespace

nlohmann::json ItemJson(const Metric& metric, std::string_view asked_as, const Item& item,
                        absl::Duration window) {
  std::string text;
  ItemWriter(metric, asked_as, window).Append(item, text);
  return nlohmann::json::parse(text);
}

std::string ValueListJson(const Metric& metric, std::string_view asked_as, const Answer& answer,
                          const Trace* trace) {
  constexpr size_t kUsualItemBytes = 320;
  std::string text;
  text.reserve(kUsualItemBytes * (answer.items.size() + 1));
  text.append(R"({"apiVersion":")")
      .append(kExternalMetrics.name)
      .append("/")
      .append(kExternalMetrics.version);
  text += '"';
  if (trace != nullptr) {
    text += R"(,"explanation":)" + DumpJson(ExplanationJson(*trace, answer.warnings));
  }
  text += R"(,"items":[)";
  ItemWriter writer(metric, asked_as, answer.window);
  for (const Item& item : answer.items) {
    if (text.back() != '[') text += ',';
    writer.Append(item, text);
  }
  text += R"(],"kind":"ExternalMetricValueList","metadata":{}})";
  text += '\n';
  return text;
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
