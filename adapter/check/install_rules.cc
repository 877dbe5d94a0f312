#include <algorithm>

#include "base/text.h"
#include "check/cluster_rules.h"
#include "kube/registration/api_service.h"
#include "model/catalogue.h"

namespace usage_adapter {
namespace {

constexpr const char* kAllHold = "Every HPA with an external metric shows <unknown> and holds.";

std::vector<Permission> AdapterNeeds() {
  std::vector<Permission> needs = {{"create", "authentication.k8s.io", "tokenreviews"},
                                   {"create", "authorization.k8s.io", "subjectaccessreviews"}};
  for (const char* verb : {"list", "watch"}) {
    needs.insert(needs.end(),
                 {{verb, "", "pods"},
                  {verb, "", "nodes"},
                  {verb, "apps", "deployments"},
                  {verb, "apps", "statefulsets"},
                  {verb, "autoscaling", "horizontalpodautoscalers"},
                  {verb, "", "configmaps", "extension-apiserver-authentication", "kube-system"}});
  }
  return needs;
}

// What `user` lacks, as "list pods".
absl::StatusOr<std::vector<std::string>> Lacking(const ClusterReader& cluster,
                                                 const std::string& user,
                                                 const std::vector<Permission>& needs) {
  std::vector<std::string> lacking;
  for (const Permission& need : needs) {
    ASSIGN_OR_RETURN(const bool allowed, cluster.IsAllowed(user, need));
    if (!allowed) {
      lacking.push_back(need.verb + " " + need.resource +
                        (need.name.empty() ? "" : "/" + need.name));
    }
  }
  return lacking;
}

absl::Status CheckAdapterRbac(const ClusterReader& cluster, const ServiceRef& service,
                              Diagnosis& diagnosis) {
  ASSIGN_OR_RETURN(const std::string user, cluster.UserOf({service.namespace_name, service.name}));
  ASSIGN_OR_RETURN(const std::vector<std::string> lacking, Lacking(cluster, user, AdapterNeeds()));
  if (lacking.empty()) return absl::OkStatus();
  diagnosis.Add(
      user,
      {"adapter-rbac", fmt::format("the adapter may not {}.", Join(lacking)),
       "It cannot follow the cluster or admit callers, so it answers with errors or never becomes "
       "ready.",
       "restore its ClusterRole and binding, with helm upgrade or kubectl apply -k manifests/"});
  return absl::OkStatus();
}

absl::Status CheckHpaRbac(const ClusterReader& cluster, Diagnosis& diagnosis) {
  std::vector<std::string> users = {"system:serviceaccount:kube-system:horizontal-pod-autoscaler"};
  ASSIGN_OR_RETURN(const JsonDocument version, cluster.Get("/version"));
  if (version["gitVersion"].String().find("-gke") != std::string::npos) {
    users.emplace_back("system:vpa-recommender");
  }
  for (const std::string& user : users) {
    ASSIGN_OR_RETURN(
        const bool allowed,
        cluster.IsAllowed(user, {"list", std::string(kExternalMetrics.name), "gpu_duty_cycle"}));
    if (allowed) continue;
    diagnosis.Add(
        user,
        {"hpa-rbac", "the HPA controller may not list external metrics.", kAllHold,
         fmt::format(
             "kubectl create clusterrole read-external-metrics --verb=list --resource='*.{}' && "
             "kubectl create clusterrolebinding read-external-metrics "
             "--clusterrole=read-external-metrics --user={}",
             kExternalMetrics.name, user)});
  }
  return absl::OkStatus();
}

bool ListsOurMetrics(const JsonDocument& discovery) {
  return std::ranges::any_of(discovery["resources"].Items(), [](Json resource) {
    return resource["kind"].String() == "NodeGpuDutyCycle";
  });
}

Install CheckApiService(const ClusterReader& cluster, const ApiService& registered,
                        Diagnosis& diagnosis) {
  const std::string subject = fmt::format("APIService {}", kExternalMetrics.ApiServiceName());
  const ServiceRef& service = registered.service;
  const absl::StatusOr<JsonDocument> discovery =
      cluster.Get("/apis/" + kExternalMetrics.GroupVersion());
  const bool ours = discovery.ok() ? ListsOurMetrics(*discovery)
                                   : registered.made_by_usage_adapter ||
                                         service.name.find("usage-adapter") != std::string::npos;
  if (!ours && service.name.starts_with("keda-")) {
    diagnosis.notes.emplace_back(
        "KEDA has the APIService, so only ScaledObjects can use this adapter (docs/keda.md).");
    return {.kedas = true};
  }
  if (!ours) {
    diagnosis.Add(
        subject,
        {"api-service-taken", fmt::format("it belongs to {}.", registered.DescribeOwner()),
         "HPAs get that adapter's answers, and none of ours.", ChoicesWhenTaken(kExternalMetrics)});
    return {};
  }
  if (registered.skips_verification) {
    diagnosis.Add(subject,
                  {"unverified-tls", "it has insecureSkipTLSVerify.",
                   "Whatever takes the Service's address can give HPAs any number.",
                   "run the adapter with --register, as the chart does, which sets caBundle",
                   Finding::Severity::kWarning});
  }
  const std::string look =
      fmt::format("kubectl -n {0} get pods,endpointslices; kubectl -n {0} logs deployment/{1}",
                  service.namespace_name, service.name);
  if (!registered.outage.empty()) {
    diagnosis.Add(
        subject,
        {"api-service-unavailable", fmt::format("it is not Available ({}).", registered.outage),
         std::string(kAllHold) + " Namespaces cannot be deleted. A private cluster's firewall must "
                                 "let the control plane reach the pod's port.",
         look});
    return {.ours = true};
  }
  // Discovery needs no review, and a read of a metric does.
  absl::Status read = discovery.status();
  if (const absl::Status metric =
          cluster.ReadMetric({service.namespace_name, "node_gpu_duty_cycle"}).status();
      ReasonOf(metric) == Reason::kReviewFailed) {
    read.Update(metric);
  }
  if (read.ok()) return {.ours = true, .answers = true};
  diagnosis.Add(
      subject,
      {"read-fails",
       fmt::format(
           "it shows Available, but a real read fails: {}.{}", MessageOf(read),
           discovery.ok()
               ? ""
               : fmt::format(
                     " Most likely the certificate is not for {}, or caBundle is not its CA.",
                     service.Host())),
       kAllHold,
       discovery.ok()
           ? look
           : fmt::format(
                 "serve a certificate for {}, or let the adapter make one (--tls-secret); {}",
                 service.Host(), look)});
  return {.ours = true};
}

}  // namespace

Install CheckInstall(const ClusterReader& cluster, Diagnosis& diagnosis) {
  const auto note = [&](std::string_view what, const absl::Status& failure) {
    if (!failure.ok()) {
      diagnosis.notes.push_back(fmt::format("{} was not checked: {}.", what, MessageOf(failure)));
    }
  };
  const absl::StatusOr<std::optional<ApiService>> read =
      ApiService::Read(cluster.api(), kExternalMetrics, {});
  if (!read.ok()) {
    note("The APIService", read.status());
    const absl::StatusOr<JsonDocument> discovery =
        cluster.Get("/apis/" + kExternalMetrics.GroupVersion());
    const bool ours = discovery.ok() && ListsOurMetrics(*discovery);
    return {ours, ours};
  }
  const std::optional<ApiService>& registered = *read;
  if (!registered) {
    diagnosis.Add(fmt::format("APIService {}", kExternalMetrics.ApiServiceName()),
                  {"no-api-service", "it does not exist.", kAllHold,
                   "install the chart with apiService.create=true (docs/gke.md). If it is "
                   "installed, the adapter's log says why it has not registered"});
    return {};
  }
  const Install install = CheckApiService(cluster, *registered, diagnosis);
  if (!install.ours) return install;
  note("The adapter's RBAC", CheckAdapterRbac(cluster, registered->service, diagnosis));
  note("The HPA controller's RBAC", CheckHpaRbac(cluster, diagnosis));
  return install;
}

}  // namespace usage_adapter
