#include "api/external_metrics/external_metrics_api.h"

#include "api/external_metrics/replies.h"
#include "base/text.h"
#include "kube/access/access_control.h"
#include "model/catalogue.h"
#include "model/selector.h"

namespace usage_adapter {
namespace {

// As Kubernetes reads a flag in a query.
bool IsOn(const HttpRequest& request, std::string_view flag) {
  const std::vector<std::string> values = request.QueryValues(flag);
  return !values.empty() && values[0] != "0" && !EqualsIgnoringCase(values[0], "false");
}

absl::StatusOr<std::string> SelectorOf(const HttpRequest& request) {
  // Ignoring either of these would count GPUs that the caller meant to leave out.
  if (!Join(request.QueryValues("fieldSelector"), "").empty()) {
    return BadRequest("metrics have no fields to select on; use labelSelector");
  }
  const std::vector<std::string> selectors = request.QueryValues("labelSelector");
  if (selectors.size() > 1) return BadRequest("give labelSelector once, with commas between terms");
  return selectors.empty() ? "" : selectors[0];
}

}  // namespace

ExternalMetricsApi::ExternalMetricsApi(const Router& router, AccessControl* access,
                                       std::string_view adapter_version)
    : router_(router),
      access_(access),
      documents_(ApiDocuments(router.catalogue(), adapter_version)) {}

absl::StatusOr<std::optional<ExternalMetricsApi::Reading>> ExternalMetricsApi::Parse(
    const HttpRequest& request) {
  if (request.method != "GET") return MethodNotAllowed("metrics are read-only; use GET");
  const std::vector<std::string>& path = request.path;
  const bool namespaced = path.size() == 6 && path[3] == "namespaces";
  if ((!namespaced && path.size() != 4) || path[0] != "apis" || path[1] != kExternalMetrics.name ||
      path[2] != kExternalMetrics.version) {
    return std::nullopt;
  }
  if (namespaced) RETURN_IF_ERROR(CheckNamespaceName(path[4]));
  if (IsOn(request, "watch")) return MethodNotAllowed("metrics cannot be watched; poll");
  ASSIGN_OR_RETURN(std::string selector, SelectorOf(request));
  return Reading{
      .request = {namespaced ? path[4] : "", path.back(), std::move(selector)},
      .explain = IsOn(request, "explain"),
      .as_table = Join(request.HeaderValues("Accept")).find("as=Table") != std::string::npos,
      .whole_objects = Join(request.QueryValues("includeObject")) == "Object"};
}

void ExternalMetricsApi::Handle(const HttpRequest& request, Responder respond) const {
  absl::StatusOr<std::optional<Reading>> parsed = Parse(request);
  std::optional<MetricRead> read;
  if (parsed.ok()) {
    if (const std::optional<Reading>& reading = *parsed) {
      read = MetricRead{kExternalMetrics, reading->request.namespace_name, reading->request.metric};
    }
  }
  auto reply = [this, parsed = std::move(parsed), path = read ? "" : Join(request.path, "/"),
                respond = std::move(respond)](const absl::Status& refusal) mutable {
    if (!refusal.ok()) {
      respond(ErrorResponse(refusal));
      return;
    }
    auto admitted = [respond = std::move(respond)](HttpResponse response) {
      response.authenticated = true;
      respond(std::move(response));
    };
    if (!parsed.ok()) {
      admitted(ErrorResponse(parsed.status()));
    } else if (const std::optional<Reading>& reading = *parsed) {
      Read(*reading, std::move(admitted));
    } else {
      admitted(Document(path));
    }
  };
  if (access_ == nullptr) {
    reply(absl::OkStatus());
  } else {
    access_->Admit(request, std::move(read), std::move(reply));
  }
}

void ExternalMetricsApi::Read(const Reading& reading, Responder respond) const {
  const absl::StatusOr<Plan> plan = router_.PlanFor(reading.request);
  if (!plan.ok()) {
    const absl::Status& error = plan.status();
    respond(reading.explain && !IsOfUnknownName(error) ? ExplainedErrorResponse(error, {})
                                                       : ErrorResponse(error));
    return;
  }
  const std::shared_ptr<Trace> trace = reading.explain ? std::make_shared<Trace>() : nullptr;
  // Pass-through may call this after the API has gone, so it keeps only what the router outlives.
  auto reply = [&metric = *plan->metric, reading, trace,
                respond = std::move(respond)](const absl::StatusOr<Answer>& answer) {
    if (!answer.ok()) {
      respond(trace ? ExplainedErrorResponse(answer.status(), *trace)
                    : ErrorResponse(answer.status()));
      return;
    }
    respond(AnswerResponse(
        reading.as_table ? KubectlTableJson(metric, *answer, reading.whole_objects)
                         : ValueListJson(metric, reading.request.metric, *answer, trace.get()),
        *answer));
  };
  router_.AskLater(*plan, trace.get(), /*trigger=*/nullptr, std::move(reply));
}

HttpResponse ExternalMetricsApi::Document(const std::string& path) const {
  if (const auto found = documents_.find(path); found != documents_.end()) {
    return {.body = found->second + "\n"};
  }
  return ErrorResponse(
      NotFound("nothing is at /{}. Metrics are at /apis/{}/namespaces/NAMESPACE/METRIC, with | for "
               "any / in the metric's name. Choose among their items with a selector, not by name",
               Excerpt(path), kExternalMetrics.GroupVersion()));
}

}  // namespace usage_adapter
