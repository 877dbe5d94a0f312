#include <set>

#include "base/text.h"
#include "http/client/http_client.h"
#include "sources/dcgm/dcgm_source.h"

namespace usage_adapter {
namespace {

std::optional<int64_t> ChoosePort(const std::vector<Json>& ports, const std::string& wanted) {
  for (const Json port : ports) {
    const std::string name = port["name"].String();
    const std::optional<int64_t> number = port["port"].Integer();
    const bool usual =
        ports.size() == 1 || name == "metrics" || name == "gpu-metrics" || number == 9400;
    if (wanted.empty() ? usual : wanted == name || ParseNumber(wanted) == number) return number;
  }
  return std::nullopt;
}

JsonFields SliceFields() {
  JsonFields keep;
  for (const char* field :
       {"addressType", "ports", "endpoints.addresses", "endpoints.conditions.ready",
        "endpoints.nodeName", "endpoints.targetRef.uid"}) {
    keep.Add(fmt::format("items.{}", field));
  }
  return keep;
}

}  // namespace

absl::StatusOr<std::vector<Exporter>> ExporterService::List(KubeApi& api, absl::Duration timeout,
                                                            const std::stop_token& stop) const {
  const std::string service = fmt::format("Service {}/{}", namespace_name, name);
  const std::string slices =
      fmt::format("/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices?labelSelector={}",
                  namespace_name, UrlEscape("kubernetes.io/service-name=" + name));
  ASSIGN_OR_RETURN(const JsonDocument list,
                   WithContext("listing the EndpointSlices of " + service,
                               api.Get(slices, SliceFields(), timeout, stop)));
  std::vector<Exporter> exporters;
  // A pod is in two slices while it moves between them, and always on a dual-stack Service.
  std::set<std::string> seen;
  for (const Json slice : list["items"].Items()) {
    const std::optional<int64_t> number = ChoosePort(slice["ports"].Items(), port);
    for (const Json endpoint : slice["endpoints"].Items()) {
      const Json ready = endpoint["conditions"]["ready"];
      const std::vector<std::string> addresses = endpoint["addresses"].Strings();
      if (addresses.empty() || (ready.Exists() && !ready.IsTrue())) continue;
      if (!number) {
        return BadRequest("{} has no port {}; set the source's port to one of its pods' ports",
                          service, port.empty() ? "named metrics" : port);
      }
      const bool bracketed = slice["addressType"].String() == "IPv6";
      const std::string url =
          fmt::format("{}://{}:{}{}", scheme, bracketed ? "[" + addresses[0] + "]" : addresses[0],
                      *number, path);
      const std::string uid = endpoint["targetRef"]["uid"].String();
      if (seen.insert(uid.empty() ? url : uid).second) {
        exporters.push_back({url, endpoint["nodeName"].String()});
      }
    }
  }
  return exporters;
}

}  // namespace usage_adapter
