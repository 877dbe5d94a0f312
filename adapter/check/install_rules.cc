#include <algorithm>

#include "base/text.h"
#include "check/cluster_rules.h"
#include "kube/registration/api_service.h"
#include "model/catalogue.h"

namespace usage_adapter {
namespace {

std::string AllHold(const ApiGroup& group) {
  return fmt::format("Every HPA with {} metric shows <unknown> and holds.",
                     group == kExternalMetrics ? "an external" : "a Pods or Object");
}

std::string SubjectOf(const ApiGroup& version) { return "APIService " + version.ApiServiceName(); }

std::vector<Permission> AdapterNeeds() {
  std::vector<Permission> needs = {{"create", "authentication.k8s.io", "tokenreviews"},
                                   {"create", "authorization.k8s.io", "subjectaccessreviews"},
                                   {"get", "", "events"},
                                   {"create", "", "events"},
                                   {"patch", "", "events"}};
  for (const char* verb : {"list", "watch"}) {
    needs.insert(needs.end(),
                 {{verb, "", "pods"},
                  {verb, "", "nodes"},
                  {verb, "", "services"},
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
       "It may answer with errors, never become ready, or write no Events on HPAs in trouble.",
       "restore its ClusterRole and binding, with helm upgrade or kubectl apply -k manifests/"});
  return absl::OkStatus();
}

absl::Status CheckHpaRbac(const ClusterReader& cluster, const ApiGroup& group,
                          Diagnosis& diagnosis) {
  std::vector<std::string> users = {"system:serviceaccount:kube-system:horizontal-pod-autoscaler"};
  ASSIGN_OR_RETURN(const JsonDocument version, cluster.Get("/version"));
  if (version["gitVersion"].String().find("-gke") != std::string::npos) {
    users.emplace_back("system:vpa-recommender");
  }
  const std::string name(group.name);
  const Permission need = group == kExternalMetrics ? Permission{"list", name, "gpu_duty_cycle"}
                                                    : Permission{.verb = "get",
                                                                 .group = name,
                                                                 .resource = "pods",
                                                                 .name = "*",
                                                                 .subresource = "gpu_duty_cycle"};
  const std::string kind = name.substr(0, name.find('.'));
  for (const std::string& user : users) {
    ASSIGN_OR_RETURN(const bool allowed, cluster.IsAllowed(user, need));
    if (allowed) continue;
    diagnosis.Add(
        user,
        {"hpa-rbac", fmt::format("the HPA controller may not {} {} metrics.", need.verb, kind),
         AllHold(group),
         fmt::format("kubectl create clusterrole read-{0}-metrics --verb={1} --resource='*.{2}' && "
                     "kubectl create clusterrolebinding read-{0}-metrics "
                     "--clusterrole=read-{0}-metrics --user={3}",
                     kind, need.verb, name, user)});
  }
  return absl::OkStatus();
}

// A registered version of a group, and what its discovery says.
struct Registered {
  bool IsOurs() const {
    if (discovery.ok()) return ListsOurMetrics(*discovery);
    return object.made_by_usage_adapter ||
           object.service.name.find("usage-adapter") != std::string::npos;
  }

  ApiService object;
  absl::StatusOr<JsonDocument> discovery;
};

// Returns whether reads through it work.
bool CheckOurApiService(const ClusterReader& cluster, const Registered& ours,
                        Diagnosis& diagnosis) {
  const auto& [registered, discovery] = ours;
  const ApiGroup& group = registered.group;
  const std::string subject = SubjectOf(group);
  const ServiceRef& service = registered.service;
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
  const bool has_rival = registered.made_by_usage_adapter && !registered.other_ca_writer.empty();
  const std::string bad_certificate =
      !has_rival
          ? fmt::format("Most likely the certificate is not for {}, or caBundle is not its CA.",
                        service.Host())
          : fmt::format("Its caBundle was last written by {}, and not by the adapter.",
                        registered.other_ca_writer);
  const std::string mend_certificate =
      has_rival ? registered.HowToStopCaWriter()
                : fmt::format(
                      "serve a certificate for {}, or let the adapter make one (--tls-secret); {}",
                      service.Host(), look);
  if (!registered.outage.empty()) {
    // From Kubernetes 1.36 the probe verifies the certificate.
    const bool is_of_tls = registered.outage.find("x509") != std::string::npos;
    diagnosis.Add(subject, {"api-service-unavailable",
                            fmt::format("it is not Available ({}).", registered.outage),
                            AllHold(group) + " Namespaces cannot be deleted. " +
                                (is_of_tls ? bad_certificate
                                           : "A private cluster's firewall must let the control "
                                             "plane reach the pod's port."),
                            is_of_tls ? mend_certificate : look});
    return false;
  }
  // Discovery needs no review, and a read of a metric does.
  absl::Status read = discovery.status();
  if (const absl::Status metric =
          cluster
              .ReadMetric({service.namespace_name,
                           "node_gpu_duty_cycle",
                           "",
                           {{.kind = group == kExternalMetrics ? "" : "Node"}}})
              .status();
      ReasonOf(metric) == Reason::kReviewFailed) {
    read.Update(metric);
  }
  if (read.ok()) return true;
  diagnosis.Add(subject, {"read-fails",
                          fmt::format("it shows Available, but a real read fails: {}.{}",
                                      MessageOf(read), discovery.ok() ? "" : " " + bad_certificate),
                          AllHold(group), discovery.ok() ? look : mend_certificate});
  return false;
}

// Every version of one group.
class GroupCheck {
 public:
  GroupCheck(const ClusterReader& cluster, const ApiGroup& group)
      : cluster_(cluster), group_(group) {
    for (const ApiGroup& version : VersionsOf(group)) {
      absl::StatusOr<std::optional<ApiService>> read = ApiService::Read(cluster.api(), version, {});
      unread_.Update(read.status());
      const std::optional<ApiService> object = read.value_or(ApiService{version});
      if (!object) continue;
      Registered one{*object, cluster.Get("/apis/" + version.GroupVersion())};
      if (!read.ok() && absl::IsNotFound(one.discovery.status())) continue;
      (one.IsOurs() ? ours_ : others_).push_back(std::move(one));
    }
  }

  // Null unless it is ours, and could be read.
  const ServiceRef* service() const {
    return ours_.empty() || !unread_.ok() ? nullptr : &ours_.front().object.service;
  }
  bool IsOurs() const { return !ours_.empty(); }
  bool IsRead() const { return unread_.ok(); }

  // A group that is not `needed` may be another's, or nobody's.
  GroupHolder Run(bool needed, Diagnosis& diagnosis) const {
    GroupHolder holder{
        .exists = IsOurs() || !others_.empty(), .ours = IsOurs(), .answers = IsOurs()};
    if (!unread_.ok()) {
      if (needed || IsOurs()) diagnosis.NoteUnchecked("The " + SubjectOf(group_) + " was", unread_);
      return holder;
    }
    if (IsOurs()) {
      // Both versions have one Service and one certificate, and so would have the same findings.
      holder.answers = CheckOurApiService(cluster_, ours_.front(), diagnosis);
      for (const Registered& other : others_)
        diagnosis.Add(SubjectOf(other.object.group), Split(other.object));
      diagnosis.NoteUnchecked("The HPA controller's RBAC was",
                              CheckHpaRbac(cluster_, group_, diagnosis));
    } else if (others_.empty()) {
      if (!needed) return holder;
      diagnosis.Add(SubjectOf(group_),
                    {"no-api-service", "it does not exist.", AllHold(group_),
                     "install the chart with apiService.create=true (docs/gke.md). If it is "
                     "installed, the adapter's log says why it has not registered"});
    } else if (const ApiService& other = others_.front().object;
               other.service.name.starts_with("keda-")) {
      diagnosis.notes.emplace_back(
          "KEDA has the external APIService, so only ScaledObjects can use this adapter in that "
          "group (docs/keda.md).");
      holder.kedas = true;
    } else if (needed) {
      diagnosis.Add(
          SubjectOf(group_),
          {"api-service-taken", fmt::format("it belongs to {}.", other.DescribeOwner()),
           "HPAs get that adapter's answers, and none of ours.", ChoicesWhenTaken(other)});
    } else if (!other.outage.empty()) {
      diagnosis.notes.push_back(fmt::format("{} belongs to {}. {}.", SubjectOf(other.group),
                                            other.DescribeOwner(), ChoicesWhenTaken(other)));
    }
    return holder;
  }

 private:
  static Finding Split(const ApiService& other) {
    return {"api-service-taken",
            fmt::format("it belongs to {}, while the group's other version is ours.",
                        other.DescribeOwner()),
            "HPAs ask whichever version is preferred and Available, so the two adapters' answers "
            "may alternate.",
            ChoicesWhenTaken(other)};
  }

  const ClusterReader& cluster_;
  const ApiGroup group_;
  absl::Status unread_;
  std::vector<Registered> ours_;
  std::vector<Registered> others_;
};

}  // namespace

Install CheckInstall(const ClusterReader& cluster, Diagnosis& diagnosis) {
  const GroupCheck external(cluster, kExternalMetrics);
  const GroupCheck custom(cluster, kCustomMetrics);
  const Install install{external.Run(/*needed=*/!custom.IsOurs(), diagnosis),
                        custom.Run(/*needed=*/false, diagnosis),
                        external.IsRead() || custom.IsRead()};
  if (const ServiceRef* service = external.IsOurs() ? external.service() : custom.service()) {
    diagnosis.NoteUnchecked("The adapter's RBAC was",
                            CheckAdapterRbac(cluster, *service, diagnosis));
  }
  return install;
}

void CheckReachesAdapter(const CheckedHpa& checked, const Install& install, Diagnosis& diagnosis) {
  for (const HpaRequest& asked : checked.requests) {
    const bool external = asked.listed.source == MetricType::kExternal;
    const GroupHolder& holder = install.For(asked.listed.source);
    // With neither group, the install has its own finding.
    if (holder.ours || (external && !holder.kedas && !install.custom.ours)) continue;
    const std::string_view other = holder.kedas ? "KEDA" : "another adapter";
    std::string fix = external ? "install the chart with apiService.create=true"
                               : "install the chart with apiService.custom=true";
    if (holder.exists)
      fix = holder.kedas ? "write a ScaledObject in its place (docs/keda.md)"
                         : "hand the group over (docs/migrating.md)";
    if (external && install.custom.ours && asked.IsOwn())
      fix = "write type: Pods, and pods: for external:";
    if (!external && install.external.ours) fix += ", or write type: External";
    diagnosis.Add(checked.subject,
                  {holder.exists ? "api-service-taken" : "no-api-service",
                   fmt::format("it asks {} for {}, but {} has the APIService.",
                               GroupFor(asked.listed.source).name, asked.listed.name,
                               holder.exists ? other : "nobody"),
                   "The HPA shows <unknown> and holds.", fix});
    return;
  }
}

}  // namespace usage_adapter
