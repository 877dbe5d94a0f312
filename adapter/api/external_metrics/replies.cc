#include "api/external_metrics/replies.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "model/catalogue.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

struct Failure {
  int http_status;
  std::string_view reason;
  absl::StatusCode code = absl::StatusCode::kOk;
};

constexpr auto kFailures = std::to_array<Failure>({
    {400, "BadRequest", BadRequest.code},
    {401, "Unauthorized", Unauthorized.code},
    {403, "Forbidden", Forbidden.code},
    {404, "NotFound", NotFound.code},
    {405, "MethodNotAllowed", MethodNotAllowed.code},
    {408, "Timeout"},
    {409, "Conflict", Conflict.code},
    {429, "TooManyRequests", TooManyRequests.code},
    {431, "RequestEntityTooLarge"},
    {503, "ServiceUnavailable", Unavailable.code},
});

// Writes the items of one answer, which have most of their text in common.
class ItemWriter {
 public:
  ItemWriter(const Metric& metric, std::string_view asked_as, absl::Duration window) {
    // Without a kind that discovery lists, `kubectl get -o yaml` fails.
    if (const std::string kind = metric.Kind(); !kind.empty()) {
      opening_ =
          fmt::format(R"({{"apiVersion":"{}/{}","kind":"{}",)", kApiGroup, kApiVersion, kind);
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

std::string GroupVersion() { return fmt::format("{}/{}", kApiGroup, kApiVersion); }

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
  text.append(R"({"apiVersion":")").append(kApiGroup).append("/").append(kApiVersion);
  text += '"';
  if (trace != nullptr) {
    text += R"(,"explanation":)" + DumpJson(ExplanationJson(metric, *trace, answer.warnings));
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

HttpResponse AnswerResponse(std::string body, const Answer& answer) {
  HttpResponse response{.body = std::move(body)};
  for (const std::string& warning : answer.warnings) {
    std::string quoted = Excerpt(warning, 600);
    absl::StrReplaceAll({{"\\", "\\\\"}, {"\"", "\\\""}}, &quoted);
    response.headers.emplace_back("Warning", "299 - \"" + std::move(quoted) + '"');
  }
  return response;
}

HttpResponse StatusResponse(int http_status, std::string_view message) {
  const auto* failure = std::ranges::find(kFailures, http_status, &Failure::http_status);
  const nlohmann::json status = {
      {"kind", "Status"},
      {"apiVersion", "v1"},
      {"metadata", nlohmann::json::object()},
      {"status", "Failure"},
      {"message", message},
      {"reason", failure == kFailures.end() ? "InternalError" : failure->reason},
      {"code", http_status}};
  return {.status = http_status, .body = DumpJson(status) + "\n"};
}

HttpResponse ErrorResponse(const absl::Status& error) {
  const auto* failure = std::ranges::find(kFailures, error.code(), &Failure::code);
  return StatusResponse(failure == kFailures.end() ? 500 : failure->http_status, MessageOf(error));
}

HttpResponse ExplainedErrorResponse(const absl::Status& error, const Metric& metric,
                                    const Trace& trace) {
  HttpResponse response = ErrorResponse(
      ErrorMaker{error.code()}("{}\n{}", MessageOf(error), Trim(ExplanationText(metric, trace))));
  nlohmann::json status = nlohmann::json::parse(response.body);
  status["explanation"] = ExplanationJson(metric, trace, {});
  response.body = DumpJson(status) + "\n";
  return response;
}

}  // namespace usage_adapter
