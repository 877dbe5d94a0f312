#include "api/common/api.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"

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

std::map<std::string, std::string> DiscoveryDocuments(const ApiGroup& group,
                                                      std::span<const Metric* const> metrics) {
  using nlohmann::json;
  const json version = {{"groupVersion", group.GroupVersion()}, {"version", group.version}};
  json entry = {
      {"name", group.name}, {"versions", json::array({version})}, {"preferredVersion", version}};
  const json groups = {
      {"kind", "APIGroupList"}, {"apiVersion", "v1"}, {"groups", json::array({entry})}};
  entry.update({{"kind", "APIGroup"}, {"apiVersion", "v1"}});
  json resources = {
      {"kind", "APIResourceList"}, {"apiVersion", "v1"}, {"groupVersion", group.GroupVersion()}};
  for (const Metric* metric : metrics) {
    // With `list` among the verbs, backup and GitOps tools would sweep these up as objects.
    resources["resources"].push_back({{"name", metric->name},
                                      {"singularName", ""},
                                      {"namespaced", true},
                                      {"kind", metric->Kind()},
                                      {"verbs", json::array({"get"})}});
  }
  return {{"apis", DumpJson(groups)},
          {fmt::format("apis/{}", group.name), DumpJson(entry)},
          {"apis/" + group.GroupVersion(), DumpJson(resources)}};
}

}  // namespace usage_adapter
