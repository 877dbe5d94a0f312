#include "api/common/metrics_api.h"

#include "api/common/explanation.h"
#include "api/common/hpa_status.h"
#include "base/text.h"
#include "kube/access/access_control.h"

namespace usage_adapter {
namespace {

constexpr size_t kMostPeopleWaiting = 64;

// As Kubernetes reads a flag in a query.
bool IsOn(const HttpRequest& request, std::string_view flag) {
  const std::vector<std::string> values = request.QueryValues(flag);
  return !values.empty() && values[0] != "0" && !EqualsIgnoringCase(values[0], "false");
}

}  // namespace

absl::StatusOr<std::string> SelectorIn(const HttpRequest& request, std::string_view parameter) {
  std::vector<std::string> selectors = request.QueryValues(parameter);
  if (selectors.size() > 1) return BadRequest("give {} once, with commas between terms", parameter);
  return selectors.empty() ? "" : std::move(selectors[0]);
}

MetricsApi::MetricsApi(const Router& router, AccessControl* access,
                       std::span<const MetricsGroup> groups,
                       std::map<std::string, std::string> documents, bool holds_external)
    : router_(router),
      access_(access),
      documents_(std::move(documents)),
      for_people_(1, kMostPeopleWaiting) {
  std::vector<std::pair<ApiGroup, std::vector<ApiResource>>> listed;
  for (const MetricsGroup& group : groups) {
    listed.emplace_back(group.group, group.resources(router.catalogue()));
    if (!holds_external && group.group == kCustomMetrics)
      listed.back().second.push_back({std::string(kHpaStatus.name), kHpaStatus.Kind()});
    for (const ApiGroup& version : VersionsOf(group.group)) versions_.push_back({version, group});
  }
  documents_.merge(DiscoveryDocuments(listed));
}

const MetricsApi::Version* MetricsApi::VersionOf(const HttpRequest& request) const {
  const std::vector<std::string>& path = request.path;
  if (path.size() <= 3 || path[0] != "apis") return nullptr;
  const auto found = std::ranges::find(versions_, ApiGroup{path[1], path[2]}, &Version::name);
  return found == versions_.end() ? nullptr : &*found;
}

absl::StatusOr<Reading> MetricsApi::Parse(const Version& version, const HttpRequest& request) {
  if (IsOn(request, "watch")) return MethodNotAllowed("metrics cannot be watched; poll");
  // Ignoring this would count GPUs that the caller meant to leave out.
  if (!Join(request.QueryValues("fieldSelector"), "").empty()) {
    return BadRequest("metrics have no fields to select on; use labelSelector");
  }
  const std::span path = std::span(request.path).subspan(3);
  ASSIGN_OR_RETURN(std::optional<Reading> of_statuses,
                   ParseStatusPath(version.name, path, request));
  ASSIGN_OR_RETURN(Reading reading, of_statuses ? *std::move(of_statuses)
                                                : version.group.parse(version.name, path, request));
  reading.as_table = Join(request.HeaderValues("Accept")).find("as=Table") != std::string::npos;
  reading.whole_objects = Join(request.QueryValues("includeObject")) == "Object";
  if (const std::string& name = reading.request.namespace_name; !name.empty())
    RETURN_IF_ERROR(CheckNamespaceName(name));
  reading.explain = IsOn(request, "explain");
  return reading;
}

void MetricsApi::Handle(const HttpRequest& request, Responder respond) {
  const Version* version = VersionOf(request);
  // With no version it is a document's path.
  absl::StatusOr<Reading> parsed = version == nullptr ? Reading() : Parse(*version, request);
  if (request.method != "GET") parsed = MethodNotAllowed("metrics are read-only; use GET");
  std::optional<MetricRead> read;
  if (version != nullptr && parsed.ok()) read = parsed->access;
  auto reply = [this, version, parsed = std::move(parsed),
                path = read ? "" : Join(request.path, "/"),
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
    } else if (version != nullptr) {
      Schedule(version->group, *std::move(parsed), std::move(admitted));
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

// What only people ask for may take as long as the cluster is large, and must not hold up HPAs and
// probes.
void MetricsApi::Schedule(const MetricsGroup& group, Reading reading, Responder respond) {
  const MetricRequest& request = reading.request;
  if (!reading.explain && !reading.as_table && !request.namespace_name.empty() &&
      !EqualsIgnoringCase(request.metric, kHpaStatus.name)) {
    Read(group, std::move(reading), std::move(respond));
    return;
  }
  const auto job = [this, &group, reading = std::move(reading),
                    respond](const std::stop_token& /*stop*/) { Read(group, reading, respond); };
  if (for_people_.TrySubmit(job)) return;
  respond(ErrorResponse(TooManyRequests(
      "{} other tables and explanations are waiting; try again shortly", kMostPeopleWaiting)));
}

void MetricsApi::Read(const MetricsGroup& group, Reading reading, Responder respond) const {
  const absl::StatusOr<Plan> plan = router_.PlanFor(reading.request);
  if (!plan.ok()) {
    const absl::Status& error = plan.status();
    respond(reading.explain && !IsOfUnknownName(error) ? ExplainedErrorResponse(error, {})
                                                       : ErrorResponse(error));
    return;
  }
  const std::shared_ptr<Trace> trace = reading.explain ? std::make_shared<Trace>() : nullptr;
  // Pass-through may call this after the API has gone, so it keeps only what the router outlives.
  auto reply = [&metric = *plan->metric,
                write = plan->metric->scope == Scope::kHpa ? WriteStatuses : group.write,
                reading = std::move(reading), trace,
                respond = std::move(respond)](const absl::StatusOr<Answer>& answer) {
    if (!answer.ok()) {
      respond(trace && trace->metric != nullptr ? ExplainedErrorResponse(answer.status(), *trace)
                                                : ErrorResponse(answer.status()));
      return;
    }
    respond(AnswerResponse(write(reading, metric, *answer, trace.get()), *answer));
  };
  router_.AskLater(*plan, trace.get(), /*trigger=*/nullptr, std::move(reply));
}

HttpResponse MetricsApi::Document(const std::string& path) const {
  if (const auto found = documents_.find(path); found != documents_.end())
    return {.body = found->second + "\n"};
  return ErrorResponse(
      NotFound("nothing is at /{}. Metrics are at /apis/{}/namespaces/NAMESPACE/METRIC and "
               "/apis/{}/namespaces/NAMESPACE/pods/*/METRIC",
               Excerpt(path), kExternalMetrics.GroupVersion(), kCustomMetrics.GroupVersion()));
}

}  // namespace usage_adapter
