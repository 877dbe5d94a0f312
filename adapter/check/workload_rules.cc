#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/time.h"
#include "check/cluster_rules.h"

namespace usage_adapter {
namespace {

class WorkloadCheck {
 public:
  WorkloadCheck(const ClusterReader& cluster, const CheckedHpa& hpa, const WorkloadContext& context,
                Diagnosis& diagnosis)
      : cluster_(cluster), hpa_(hpa), context_(context), diagnosis_(diagnosis) {}

  void CheckPending(const std::vector<Pod>& pods, const std::string& namespace_name) {
    std::vector<std::string> stuck;
    std::string reason;
    for (const Pod& pod : pods) {
      if (pod.phase != Pod::Phase::kPending) continue;
      const Pod::Unscheduled waiting = pod.unscheduled.value_or(Pod::Unscheduled{pod.created});
      if (!HasLasted(std::min(pod.created, waiting.since), pod.name, "Pending")) continue;
      stuck.push_back(pod.name);
      if (reason.empty()) reason = waiting.message.str();
    }
    if (stuck.empty()) return;
    diagnosis_.Add(
        hpa_.subject,
        {"pending-pods",
         fmt::format("{} of its pods stay Pending: {}. {}", stuck.size(), ListSome(stuck), reason),
         "The running pods stay overloaded while the HPA holds, and may even show its target as "
         "met.",
         fmt::format(
             "kubectl -n {} describe pod {}, then add GPU nodes or quota, or lower maxReplicas",
             namespace_name, stuck[0])});
  }

  // Returns whether some pod has no sample, which explains a failing request.
  bool CheckSilent(const std::vector<Pod>& pods, MetricRequest request) {
    // An HPA that itself asks with by=pod would get a shaped answer.
    request.selector = "by=pod,pod";
    const absl::StatusOr<JsonDocument> list = cluster_.ReadMetric(request);
    if (!list.ok() && !absl::IsNotFound(list.status())) return false;
    std::set<std::string> reporting;
    for (const Json item : list.ok() ? (*list)["items"].Items() : std::vector<Json>()) {
      reporting.insert(item["metricLabels"]["pod"].String());
    }
    std::vector<std::string> silent;
    bool any = false;
    for (const Pod& pod : pods) {
      if (!pod.ready || reporting.contains(pod.name)) continue;
      any = true;
      if (HasLasted(pod.first_ready.value_or(context_.now.instant), pod.name,
                    "Ready without a sample")) {
        silent.push_back(pod.name);
      }
    }
    if (silent.empty()) return any;
    diagnosis_.Add(
        hpa_.subject,
        {"silent-pods",
         fmt::format("{} of its Ready pods report no {}: {}.", silent.size(), request.metric,
                     ListSome(silent)),
         "They count as the target, so with many of them the HPA does not scale up, and with all "
         "it gets an error.",
         fmt::format("see who reports with usage-adapter get '{}' -n {} -l by=pod. GKE's own duty "
                     "cycle needs a whole nvidia.com/gpu; shared or partitioned ones need DCGM",
                     request.metric, request.namespace_name)});
    return true;
  }

  void CheckAnswer(const HpaRequest& asked, bool has_silent_pods) {
    const MetricRequest request = asked.Request();
    const absl::StatusOr<JsonDocument> list = cluster_.ReadMetric(request);
    const absl::Status& refusal = list.status();
    const std::string_view message = MessageOf(refusal);
    if (list.ok()) {
      const auto is_bound = [](Json item) { return item["metricLabels"]["hpa"].Exists(); };
      if (asked.IsOwn() && std::ranges::none_of((*list)["items"].Items(), is_bound)) {
        diagnosis_.Add(hpa_.subject, OtherWorkloadFinding(asked));
      }
      return;
    }
    if (has_silent_pods && absl::IsUnavailable(refusal)) return;
    // An outage has its own finding, and a rollout passes. The caller may lack the HPA's rights.
    const bool lasting = !absl::IsUnavailable(refusal) || ReasonOf(refusal) == Reason::kNoSource ||
                         (ReasonOf(refusal) == Reason::kNoSample && !noted_);
    const bool lacks_rights =
        absl::IsPermissionDenied(refusal) && ReasonOf(refusal) == Reason::kOther;
    if (!lasting || lacks_rights) {
      diagnosis_.notes.push_back(
          fmt::format("Reading {} for {} fails now: {}.", request.metric, hpa_.subject, message));
      return;
    }
    diagnosis_.Add(hpa_.subject,
                   {"request-fails",
                    fmt::format("its request for {} is refused: {}.", request.metric, message),
                    "The HPA shows <unknown> and holds.",
                    fmt::format("do as the refusal says, and try it with usage-adapter get '{}' -n "
                                "{} --hpa {} --explain",
                                request.metric, request.namespace_name, hpa_.hpa.name)});
  }

 private:
  bool HasLasted(Instant since, const std::string& pod, std::string_view state) {
    if (context_.now.instant - since >= context_.grace) return true;
    if (!std::exchange(noted_, true)) {
      diagnosis_.notes.push_back(
          fmt::format("Pod {} of {} has been {} for only {}, less than --grace.", pod, hpa_.subject,
                      state, DescribeDuration(context_.now.instant - since)));
    }
    return false;
  }

  const ClusterReader& cluster_;
  const CheckedHpa& hpa_;
  const WorkloadContext& context_;
  Diagnosis& diagnosis_;
  bool noted_ = false;
};

}  // namespace

void CheckWorkload(const ClusterReader& cluster, const CheckedHpa& checked,
                   const WorkloadContext& context, Diagnosis& diagnosis) {
  if (checked.requests.empty()) return;
  const std::string& namespace_name = checked.namespace_name;
  const WorkloadRef& target = checked.hpa.target;
  const absl::StatusOr<std::vector<Pod>> pods = cluster.PodsOf(namespace_name, target, context.now);
  if (absl::IsNotFound(pods.status())) {
    diagnosis.Add(
        checked.subject,
        {"missing-workload",
         fmt::format("its target, {} {}, does not exist.", target.kind, target.name),
         "The HPA does nothing.",
         fmt::format(
             "correct scaleTargetRef; kubectl -n {} get deployments,statefulsets lists the choices",
             namespace_name)});
    return;
  }
  if (!pods.ok()) {
    diagnosis.notes.push_back(fmt::format("The pods of {} were not checked: {}.", checked.subject,
                                          MessageOf(pods.status())));
    return;
  }
  WorkloadCheck check(cluster, checked, context, diagnosis);
  check.CheckPending(*pods, namespace_name);
  for (const HpaRequest& asked : checked.requests) {
    if (asked.listed.source != MetricType::kExternal || !context.install.external.answers ||
        !asked.sound || (asked.plan.metric->IsPerPod() && pods->empty()))
      continue;
    check.CheckAnswer(asked, asked.IsOwn() && check.CheckSilent(*pods, asked.Request()));
  }
}

}  // namespace usage_adapter
