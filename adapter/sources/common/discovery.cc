#include "sources/common/discovery.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/client/kube_api.h"
#include "sources/common/http_options.h"

namespace usage_adapter {
namespace {

JsonFields SliceFields() {
  JsonFields keep;
  for (const char* field : {"ports", "endpoints.addresses", "endpoints.conditions.ready",
                            "endpoints.nodeName", "endpoints.targetRef.uid"}) {
    keep.Add(fmt::format("items.{}", field));
  }
  return keep;
}

}  // namespace

std::vector<std::string> ReadPageUrls(ConfigSection& section, std::string_view example) {
  std::vector<std::string> urls;
  section.Read("urls", urls);
  for (std::string& url : urls) {
    CheckServerUrl(section, "urls", url, example);
    if (Split(url, '/').size() == 2) url += url.ends_with('/') ? "metrics" : "/metrics";
  }
  std::ranges::sort(urls);
  urls.erase(std::ranges::unique(urls).begin(), urls.end());
  return urls;
}

std::string UrlAt(std::string_view scheme, const std::string& ip, std::string_view port,
                  std::string_view path) {
  return fmt::format("{}://{}:{}{}", scheme,
                     ip.find(':') == std::string::npos ? ip : "[" + ip + "]", port, path);
}

Ports PortsOf(const Pod& pod) {
  Ports ports;
  pod.ports.ForEachPair([&](std::string_view pair) {
    ports.emplace_back(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
  });
  return ports;
}

bool IsPortNumber(std::string_view text) {
  return !text.empty() && text.size() <= 5 &&
         text.find_first_not_of("0123456789") == std::string_view::npos;
}

Discovery::Discovery(ConfigSection& section, UsualPlace usual)
    : usual_(std::move(usual)), urls_(ReadPageUrls(section, usual_.example_url)) {
  ReadPlaceInCluster(section);
  section.Read("port", port_);
  section.Read("scheme", scheme_);
  section.Read("path", path_);
  if (!section.Has("service") && !section.Has("selector")) {
    section.RefuseAny({"port", "scheme", "path"},
                      "has no effect without service or selector; remove it");
    return;
  }
  if (!urls_.empty())
    section.Refuse("urls", "give either the exporters' urls, or service or selector");
  if (scheme_ != "http" && scheme_ != "https") section.Refuse("scheme", "expected http or https");
  if (!path_.starts_with('/')) section.Refuse("path", "expected a path such as /metrics");
}

void Discovery::ReadPlaceInCluster(ConfigSection& section) {
  std::string service;
  std::string selector;
  section.Read("service", service);
  section.Read("namespace", namespace_);
  section.Read("selector", selector);
  if (!service.empty()) {
    section.RefuseAny({"namespace", "selector"}, "give this or service, not both");
    const std::vector<std::string> names = Split(service, '/');
    const bool valid =
        names.size() == 2 && CheckNamespaceName(names[0]).ok() && CheckNamespaceName(names[1]).ok();
    if (!valid)
      section.Refuse("service",
                     fmt::format("expected NAMESPACE/NAME, not \"{}\"", Excerpt(service)));
    namespace_ = valid ? names[0] : service;
    service_ = valid ? names[1] : service;
    return;
  }
  if (namespace_.empty() && selector.empty()) return;
  // Without a namespace, any tenant could label a pod and be believed.
  if (!CheckNamespaceName(namespace_).ok())
    section.Refuse("namespace", "a selector needs the namespace of its pods");
  const absl::StatusOr<Selector> parsed = Selector::Parse(selector);
  selector_ = parsed.value_or(Selector());
  if (selector_.requirements().empty())
    section.Refuse("selector",
                   parsed.ok() ? "a namespace needs the labels of its pods, such as app=exporter"
                               : MessageOf(parsed.status()));
}

absl::StatusOr<std::vector<Target>> Discovery::Find(const PollContext& context,
                                                    absl::Duration timeout) const {
  if (!urls_.empty()) {
    std::vector<Target> targets;
    targets.reserve(urls_.size());
    for (const std::string& url : urls_) targets.push_back({url});
    return targets;
  }
  if (context.api == nullptr)
    return Unavailable("its `{}` needs a cluster; give --kubeconfig, or list `urls` instead",
                       service_.empty() ? "selector" : "service");
  absl::StatusOr<std::vector<Target>> found =
      service_.empty() ? FindPods(context) : FindBehindService(context, timeout);
  // As it is, a NotFound would read as a figure that the source does not publish.
  if (!found.ok()) return Unavailable("{}", MessageOf(found.status()));
  return found;
}

std::optional<std::string> Discovery::ChoosePort(const Ports& ports) const {
  for (const auto& [number, name] : ports) {
    const bool usual = ports.size() == 1 || std::ranges::count(usual_.port_names, name) > 0 ||
                       number == std::to_string(usual_.port);
    if (port_.empty() ? usual : port_ == name || port_ == number) return number;
  }
  return std::nullopt;
}

Target Discovery::TargetAt(const std::string& ip, const std::string& port, std::string node) const {
  const bool named = scheme_ == "https" && !service_.empty();
  return {.url = UrlAt(scheme_, ip, port, path_),
          .node = std::move(node),
          .in_cluster = true,
          .server_name = named ? fmt::format("{}.{}.svc", service_, namespace_) : ""};
}

absl::StatusOr<std::vector<Target>> Discovery::FindBehindService(const PollContext& context,
                                                                 absl::Duration timeout) const {
  const std::string service = fmt::format("Service {}/{}", namespace_, service_);
  const std::string slices =
      fmt::format("/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices?labelSelector={}",
                  namespace_, UrlEscape("kubernetes.io/service-name=" + service_));
  ASSIGN_OR_RETURN(const JsonDocument list,
                   WithContext("listing the EndpointSlices of " + service,
                               context.api->Get(slices, SliceFields(), timeout, context.stop)));
  std::vector<Target> targets;
  // A pod is in two slices while it moves between them, and always on a dual-stack Service.
  std::set<std::string> seen;
  for (const Json slice : list["items"].Items()) {
    Ports ports;
    for (const Json port : slice["ports"].Items())
      ports.emplace_back(std::to_string(port["port"].Integer().value_or(0)), port["name"].String());
    const std::optional<std::string> port = ChoosePort(ports);
    for (const Json endpoint : slice["endpoints"].Items()) {
      const Json ready = endpoint["conditions"]["ready"];
      const std::vector<std::string> addresses = endpoint["addresses"].Strings();
      if (addresses.empty() || (ready.Exists() && !ready.IsTrue())) continue;
      if (!port)
        return BadRequest("{} has no port {}; set the source's port to one of its pods' ports",
                          service, port_.empty() ? "named metrics" : port_);
      Target target = TargetAt(addresses[0], *port, endpoint["nodeName"].String());
      const std::string uid = endpoint["targetRef"]["uid"].String();
      if (seen.insert(uid.empty() ? target.url : uid).second) targets.push_back(std::move(target));
    }
  }
  return targets;
}

absl::StatusOr<std::vector<Target>> Discovery::FindPods(const PollContext& context) const {
  ASSIGN_OR_RETURN(
      const std::vector<Pod> pods,
      WithContext("listing the pods of " + namespace_, context.find_pods(namespace_, selector_)));
  std::vector<Target> targets;
  absl::Status portless;
  for (const Pod& pod : pods) {
    if (!pod.IsServing() || pod.ip.empty()) continue;
    // A pod need not declare the ports on which it listens.
    const std::string undeclared = port_.empty() ? std::to_string(usual_.port) : port_;
    const std::string port = ChoosePort(PortsOf(pod)).value_or(undeclared);
    if (IsPortNumber(port)) {
      targets.push_back(TargetAt(pod.ip, port, pod.node));
    } else {
      portless = BadRequest("pod {} has no port {}; set the source's port to a number",
                            pod.name.str(), port);
    }
  }
  if (targets.empty()) RETURN_IF_ERROR(portless);
  return targets;
}

absl::Status Discovery::WhyNone() const {
  if (service_.empty())
    return Unavailable("namespace {} has no Ready pod with {}. Check the source's selector",
                       namespace_, selector_.ToString());
  return Unavailable(
      "Service {}/{} has no ready endpoint. Check its name, and that its pods run. Pods with no "
      "Service, as GKE's exporters are, are found by namespace and selector",
      namespace_, service_);
}

}  // namespace usage_adapter
