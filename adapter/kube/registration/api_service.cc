#include "kube/registration/api_service.h"

#include <absl/strings/numbers.h>

#include "base/text.h"
#include "kube/registration/objects.h"
#include "model/selector.h"

namespace usage_adapter {

absl::StatusOr<ServiceRef> ServiceRef::Parse(std::string_view text) {
  const size_t colon = text.find(':');
  const std::vector<std::string> names = Split(text.substr(0, colon), '/');
  ServiceRef service;
  const bool has_port = colon != std::string_view::npos;
  const bool valid =
      names.size() == 2 && CheckNamespaceName(names[0]).ok() && CheckNamespaceName(names[1]).ok() &&
      (!has_port || absl::SimpleAtoi(std::string(text.substr(colon + 1)), &service.port));
  if (!valid || service.port < 1 || service.port > 65535) {
    return BadRequest("expected NAMESPACE/SERVICE or NAMESPACE/SERVICE:PORT, not \"{}\"",
                      Excerpt(text));
  }
  service.namespace_name = names[0];
  service.name = names[1];
  return service;
}

std::string ApiService::Path(const ApiGroup& group) {
  return fmt::format("/apis/apiregistration.k8s.io/v1/apiservices/{}", group.ApiServiceName());
}

absl::StatusOr<std::optional<ApiService>> ApiService::Read(KubeApi& api, const ApiGroup& group,
                                                           const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::optional<JsonDocument> object, GetIfExists(api, Path(group), stop));
  if (!object) return std::nullopt;
  const Json spec = (*object)["spec"];
  ApiService read{
      .group = group,
      .service = {spec["service"]["namespace"].String(), spec["service"]["name"].String(),
                  spec["service"]["port"].Integer().value_or(443)},
      .ca_bundle = BytesOf(spec["caBundle"]),
      .skips_verification = spec["insecureSkipTLSVerify"].IsTrue(),
      .outage = "it has no status yet",
      .made_by_usage_adapter = IsMadeByUs(object->root()),
      .owner_uid = OwnerUidOf(object->root()),
      .resource_version = (*object)["metadata"]["resourceVersion"].String()};
  for (const Json entry : (*object)["metadata"]["managedFields"].Items()) {
    const std::string manager = entry["manager"].String();
    if (entry["fieldsV1"]["f:spec"]["f:caBundle"].Exists() &&
        !manager.starts_with(kFieldManagerPrefix))
      read.other_ca_writer = Excerpt(manager, 128);
  }
  for (const Json condition : (*object)["status"]["conditions"].Items()) {
    if (condition["type"].String() != "Available") continue;
    read.outage = condition["status"].String() == "True"
                      ? ""
                      : condition["reason"].String() + ": " + condition["message"].String();
  }
  return read;
}

std::string ApiService::DescribeOwner() const {
  if (service.name.empty()) return "the API server itself";
  const auto names = [&](std::string_view word) {
    return service.name.find(word) != std::string::npos;
  };
  std::string owner = "Service " + service.ToString();
  if (made_by_usage_adapter) return owner + " (another usage-adapter)";
  if (names("stackdriver")) return owner + " (Google's Stackdriver adapter)";
  if (names("prometheus-adapter")) return owner + " (prometheus-adapter)";
  if (names("keda")) return owner + " (KEDA)";
  return owner;
}

std::string ApiService::HowToStopCaWriter() const {
  if (other_ca_writer.find("keda") == std::string::npos)
    return fmt::format("stop {} from writing to it", other_ca_writer);
  return "run KEDA's operator with --enable-apiservice-patching=false";
}

std::string ChoicesWhenTaken(const ApiService& taken) {
  const std::string_view leave =
      taken.group == kExternalMetrics
          ? "apiService.create=false, with keda.enabled=true if it is KEDA's"
          : "apiService.custom=false";
  return fmt::format(
      "{}Either leave it there (chart value {}), or hand it over as docs/migrating.md shows: see "
      "that its HPAs' metrics are ours or in passthrough.prefixes, save the APIService, and "
      "`kubectl delete apiservice {}`",
      taken.outage.empty() ? "" : "It is not Available, so it may be a leftover. ", leave,
      taken.group.ApiServiceName());
}

}  // namespace usage_adapter
