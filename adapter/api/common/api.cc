#include "api/common/api.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "api/common/explanation.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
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

}  // namespace

HttpResponse AnswerResponse(std::string body, const Answer& answer) {
  HttpResponse response{.body = std::move(body)};
  for (const std::string& warning : answer.warnings) {
    std::string quoted = Excerpt(warning, 600);
    absl::StrReplaceAll({{"\\", "\\\\"}, {"\"", "\\\""}}, &quoted);
    response.headers.emplace_back("Warning", "299 - \"" + std::move(quoted) + '"');
  }
  return response;
}

HttpResponse StatusResponse(int http_status, std::string_view message, Reason reason) {
  const auto* failure = std::ranges::find(kFailures, http_status, &Failure::http_status);
  nlohmann::json status = {
      {"kind", "Status"},
      {"apiVersion", "v1"},
      {"metadata", nlohmann::json::object()},
      {"status", "Failure"},
      {"message", message},
      {"reason", failure == kFailures.end() ? "InternalError" : failure->reason},
      {"code", http_status}};
  if (reason != Reason::kOther) status["details"]["causes"].push_back({{"reason", NameOf(reason)}});
  return {.status = http_status, .body = DumpJson(status) + "\n"};
}

HttpResponse ErrorResponse(const absl::Status& error) {
  const auto* failure = std::ranges::find(kFailures, error.code(), &Failure::code);
  return StatusResponse(failure == kFailures.end() ? 500 : failure->http_status, MessageOf(error),
                        ReasonOf(error));
}

std::map<std::string, std::string> DiscoveryDocuments(
    std::span<const std::pair<ApiGroup, std::vector<ApiResource>>> groups) {
  using nlohmann::json;
  std::map<std::string, std::string> documents;
  json all = {{"kind", "APIGroupList"}, {"apiVersion", "v1"}};
  for (const auto& [group, resources] : groups) {
    json entry = {{"name", group.name}};
    json list = {{"kind", "APIResourceList"}, {"apiVersion", "v1"}};
    for (const ApiResource& resource : resources) {
      // With `list` among the verbs, backup and GitOps tools would sweep these up as objects.
      list["resources"].push_back({{"name", resource.name},
                                   {"singularName", ""},
                                   {"namespaced", resource.namespaced},
                                   {"kind", resource.kind},
                                   {"verbs", json::array({"get"})}});
    }
    for (const ApiGroup& version : VersionsOf(group)) {
      entry["versions"].push_back(
          {{"groupVersion", version.GroupVersion()}, {"version", version.version}});
      list["groupVersion"] = version.GroupVersion();
      documents["apis/" + version.GroupVersion()] = DumpJson(list);
    }
    entry["preferredVersion"] = entry["versions"][0];
    all["groups"].push_back(entry);
    entry.update({{"kind", "APIGroup"}, {"apiVersion", "v1"}});
    documents[fmt::format("apis/{}", group.name)] = DumpJson(entry);
  }
  documents["apis"] = DumpJson(all);
  return documents;
}

std::string ListJson(const ApiGroup& version, std::string_view kind, const Answer& answer,
                     const Trace* trace,
                     absl::FunctionRef<void(const Item&, std::string&)> append) {
  constexpr size_t kUsualItemBytes = 320;
  std::string text;
  text.reserve(kUsualItemBytes * (answer.items.size() + 1));
  text.append(R"({"apiVersion":")").append(version.name).append("/").append(version.version) += '"';
  if (trace != nullptr)
    text += R"(,"explanation":)" + DumpJson(ExplanationJson(*trace, answer.warnings));
  text += R"(,"items":[)";
  for (const Item& item : answer.items) {
    if (text.back() != '[') text += ',';
    append(item, text);
  }
  text.append(R"(],"kind":")").append(kind).append(R"(","metadata":{}})") += '\n';
  return text;
}

void ReadingWriter::Append(const Item& item, std::string& text) {
  if (std::exchange(time_, item.time) != item.time) timestamp_ = FormatRfc3339(item.time);
  text.append(R"(,"timestamp":")").append(timestamp_).append(R"(","value":")");
  text += item.exact ? std::to_string(*item.exact) : FormatQuantity(item.value);
  text += '"';
}

}  // namespace usage_adapter
