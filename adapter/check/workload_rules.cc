#include <algorithm>

#include "base/text.h"
#include "base/time.h"
#include "check/cluster_rules.h"

namespace usage_adapter {
namespace {

class WorkloadCheck {
 public:
  WorkloadCheck(const CheckedHpa& hpa, const WorkloadContext& context, Diagnosis& diagnosis)
      : hpa_(hpa),
        context_(context),
        diagnosis_(diagnosis),
        explain_(fmt::format("usage-adapter explain {} -n {}", hpa.hpa.name, hpa.namespace_name)) {}

  // Returns whether there is more to check.
  bool CheckTarget() {
    if (context_.view == nullptr) return true;
    const WorkloadRef& target = hpa_.hpa.target;
    const Workload* workload = context_.view->Namespace(hpa_.namespace_name).FindWorkload(target);
    // The manifest's rules have named that cause.
    if (!DescribedKind::VersionLackedBy(target).empty()) return false;
    if (workload == nullptr ? target.IsWatched() : absl::IsNotFound(workload->scale.status())) {
      Add({"missing-workload",
           fmt::format("its target, {} {}, does not exist.", target.kind, target.name),
           "The HPA does nothing.",
           fmt::format("correct scaleTargetRef; `kubectl -n {} get deployments,statefulsets` lists "
                       "the choices",
                       hpa_.namespace_name)});
      return false;
    }
    if (workload == nullptr) return true;
    diagnosis_.NoteUnchecked(fmt::format("The pods of {} were", hpa_.subject),
                             workload->scale.status());
    if (std::ranges::any_of(workload->pods, &Pod::serves_models))
      SuggestRequestsInFlight(hpa_, diagnosis_);
    if (workload->scale.ok() && workload->scale->spec_replicas > 0) CheckPending(*workload);
    return true;
  }

  // `row` is the labels of an item of hpa_status.
  void CheckState(Json row) {
    const std::string metric = row["metric"].String();
    const std::string state = row["state"].String();
    const std::string why = row["why"].String();
    const Reason reason = ReasonNamed(row["reason"].String());
    const bool source_is_well = reason != Reason::kSourceFailing && reason != Reason::kStale;
    const bool has_silent_pods =
        source_is_well && CheckSilent(metric, Split(row["silent"].String(), ','));
    CheckUnusedGpus(Split(row["unusedGpu"].String(), ','));
    CheckIsBound(row);
    const std::string figures = row["measured"].Exists()
                                    ? fmt::format("{} reads {} against {}, and ", metric,
                                                  row["measured"].String(), row["target"].String())
                                    : "";
    if (state == NameOf(HpaState::kStarved)) {
      Add({"starved", fmt::format("{}it cannot grow: {}.", figures, why),
           "Its pods stay overloaded, while the HPA may show its target as met.",
           fmt::format("mend that; `{}` has the details", explain_)});
    } else if (state == NameOf(HpaState::kAtMax)) {
      Add({"at-max", fmt::format("{}{}.", figures, why), "Its metric stays above the target.",
           fmt::format("raise maxReplicas, or the target; `{}` has the details", explain_)});
    } else if ((state == NameOf(HpaState::kRefused) && !hpa_.faulty) ||
               (state == NameOf(HpaState::kBlind) && !has_silent_pods)) {
      const bool is_outage = state == NameOf(HpaState::kBlind) && reason != Reason::kNoSource &&
                             reason != Reason::kNoSample;
      Add({is_outage ? "blind" : "request-fails",
           fmt::format("its request for {} is {}: {}.", metric,
                       state == NameOf(HpaState::kBlind) ? "failing" : "refused", why),
           "The HPA shows <unknown> and holds.",
           fmt::format("do as that says; `{}` has the details", explain_)});
    }
  }

 private:
  void Add(Finding finding) { diagnosis_.Add(hpa_.subject, std::move(finding)); }

  void CheckPending(const Workload& workload) {
    std::vector<std::string> stuck;
    std::string reason;
    for (const Pod* pod : workload.pods) {
      if (!pod->IsLive() || pod->phase != Pod::Phase::kPending) continue;
      const Pod::Unscheduled waiting = pod->unscheduled.value_or(Pod::Unscheduled{pod->created});
      if (!HasLasted(std::min(pod->created, waiting.since), pod->name, "Pending")) continue;
      stuck.push_back(pod->name);
      if (reason.empty()) reason = waiting.message.str();
    }
    if (stuck.empty()) return;
    Add({"pending-pods",
         fmt::format("{} of its pods stay Pending: {}. {}", stuck.size(), ListSome(stuck), reason),
         "Under load the running pods carry it all, while the HPA holds and may even show its "
         "target as met.",
         fmt::format("run `kubectl -n {} describe pod {}`, then add GPU nodes or quota, or lower "
                     "maxReplicas",
                     hpa_.namespace_name, stuck[0])});
  }

  // Returns whether it found any, which explains a request that fails.
  bool CheckSilent(const std::string& metric, std::vector<std::string> pods) {
    std::erase_if(pods, [&](const std::string& name) {
      const auto* entry = context_.view == nullptr
                              ? nullptr
                              : context_.view->Namespace(hpa_.namespace_name).FindPod(name);
      return entry == nullptr || !HasLasted(entry->pod->first_ready.value_or(context_.now.instant),
                                            name, "Ready without a sample");
    });
    if (pods.empty()) return false;
    const absl::StatusOr<const Metric*> known = Catalogue().Find(metric, Subject::EachPod({}));
    Add({"silent-pods",
         fmt::format("{} of its Ready pods report no {}: {}.", pods.size(), metric, ListSome(pods)),
         "They count as the target, so with many of them the HPA does not scale up, and with all "
         "it gets an error.",
         fmt::format("see who reports with `{}`{}", explain_,
                     known.ok() && (*known)->keys.Has(Field::kGpu)
                         ? ". GKE's own duty cycle needs a whole nvidia.com/gpu; shared or "
                           "partitioned ones need DCGM"
                         : "")});
    return true;
  }

  void CheckUnusedGpus(const std::vector<std::string>& pods) {
    if (pods.empty()) return;
    Add({"unused-gpu",
         fmt::format("{} of its pods leave a GPU unused while another of theirs is busy: {}.",
                     pods.size(), ListSome(pods)),
         "The idle GPU is paid for, and lowers its pod's mean: 100 and 0 read as 50, so the HPA "
         "may not grow a saturated workload.",
         fmt::format("request fewer GPUs, or have the server use them all; `{}` shows each GPU",
                     explain_),
         Finding::Severity::kWarning});
  }

  void CheckIsBound(Json row) {
    const auto asked =
        std::ranges::find(hpa_.requests, Lowercase(row["metric"].String()), &HpaRequest::name);
    if (row["plain"].Exists() && asked != hpa_.requests.end() && asked->IsOwn())
      Add(OtherWorkloadFinding(*asked));
  }

  bool HasLasted(Instant since, const std::string& pod, std::string_view state) {
    if (context_.now.instant - since >= context_.grace) return true;
    if (!std::exchange(noted_, true)) {
      diagnosis_.notes.push_back(
          fmt::format("Pod {} of {} has been {} for only {}, less than --grace.", pod, hpa_.subject,
                      state, DescribeDuration(context_.now.instant - since)));
    }
    return false;
  }

  const CheckedHpa& hpa_;
  const WorkloadContext& context_;
  Diagnosis& diagnosis_;
  const std::string explain_;
  bool noted_ = false;
};

}  // namespace

void CheckWorkload(const CheckedHpa& checked, const WorkloadContext& context,
                   Diagnosis& diagnosis) {
  const auto [first, last] =
      context.statuses.equal_range({checked.namespace_name, checked.hpa.name});
  if (checked.requests.empty() && first == last) return;
  WorkloadCheck check(checked, context, diagnosis);
  if (!check.CheckTarget()) return;
  for (auto row = first; row != last; ++row) check.CheckState(row->second);
}

}  // namespace usage_adapter
