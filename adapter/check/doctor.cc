#include "check/doctor.h"

#include <set>

#include "base/text.h"
#include "check/cluster_rules.h"
#include "check/rules.h"
#include "kube/watch/cluster_watcher.h"

namespace usage_adapter {
namespace {

// Checks a cluster's HPAs with a few calls, however many there are.
class HpasCheck {
 public:
  HpasCheck(const Clock& clock, const ClusterReader& cluster, const ClusterCheckOptions& options,
            const Install& install, Diagnosis& diagnosis)
      : clock_(clock),
        cluster_(cluster),
        options_(options),
        diagnosis_(diagnosis),
        context_(HpaContext::With(options.query)) {
    context_.install = install;
    if (!context_.configured)
      context_.is_served = std::bind_front(&HpasCheck::RunningAdapterHas, this);
  }

  absl::Status Run() {
    const std::string& namespace_name = options_.namespace_name;
    ASSIGN_OR_RETURN(const std::vector<Manifest> hpas,
                     WithContext(namespace_name.empty() ? "listing HPAs (try -n)" : "listing HPAs",
                                 cluster_.Hpas(namespace_name)));
    if (hpas.empty() && !namespace_name.empty())
      diagnosis_.notes.push_back(
          fmt::format("Namespace {} has no HPA, or does not exist.", namespace_name));
    std::vector<CheckedHpa> checked;
    checked.reserve(hpas.size());
    for (const Manifest& hpa : hpas) checked.push_back(CheckHpa(hpa, context_, diagnosis_));
    CheckScaled(checked);
    if (checked.empty()) return absl::OkStatus();

    WorkloadContext workloads{.grace = options_.grace, .view = ReadWorkloads()};
    diagnosis_.NoteUnchecked("The HPAs' states were", ReadStatuses(checked, workloads));
    workloads.now = clock_.Read();
    for (const CheckedHpa& hpa : checked) {
      CheckReachesAdapter(hpa, context_.install, diagnosis_);
      CheckWorkload(hpa, workloads, diagnosis_);
    }
    return absl::OkStatus();
  }

 private:
  // Only its refusal of the name itself shows that the running adapter lacks a metric.
  bool RunningAdapterHas(const MetricRequest& request) {
    const GroupHolder& holder =
        request.subject.Exists() ? context_.install.custom : context_.install.external;
    if (!holder.answers || !(IsConfigurable(request.metric) || request.subject.Is("Pod")))
      return false;
    const auto [known, is_new] = served_.try_emplace({request.metric, request.subject.object.kind});
    if (is_new) known->second = !IsOfUnknownName(cluster_.ReadMetric(request).status());
    return known->second;
  }

  void CheckScaled(const std::vector<CheckedHpa>& hpas) {
    std::map<ObjectKey, const Hpa*> by_owner;
    for (const CheckedHpa& checked : hpas)
      by_owner[{checked.namespace_name, checked.hpa.scaled_object}] = &checked.hpa;
    for (const std::string kind : {"ScaledObjects", "ScaledJobs"}) {
      const absl::StatusOr<std::vector<Manifest>> found =
          cluster_.Scaled(Lowercase(kind), options_.namespace_name);
      if (!absl::IsNotFound(found.status()))
        diagnosis_.NoteUnchecked(kind + " were", found.status());
      if (!found.ok()) continue;
      for (const Manifest& object : *found) {
        const auto owned =
            by_owner.find({TextAt(object, "metadata.namespace"), TextAt(object, "metadata.name")});
        CheckScaledObject(object, owned == by_owner.end() ? nullptr : owned->second, context_,
                          diagnosis_);
      }
    }
  }

  std::shared_ptr<const ClusterView> ReadWorkloads() {
    ClusterWatcher watcher(clock_, cluster_.api(),
                           {.namespace_name = options_.namespace_name,
                            .catalogue = context_.options.catalogue,
                            .workloads_only = true});
    const absl::Status listed = watcher.ListOnce();
    diagnosis_.NoteUnchecked("The HPAs' workloads and pods were", listed);
    return listed.ok() ? watcher.view().Get() : nullptr;
  }

  absl::Status ReadStatuses(const std::vector<CheckedHpa>& hpas, WorkloadContext& workloads) {
    const Install& install = context_.install;
    if (!install.external.answers && !install.custom.answers)
      return Unavailable("no usage-adapter answers them");
    const auto lacks_row = [&](const CheckedHpa& hpa) {
      const auto is_served = [&](const HpaRequest& asked) {
        return install.For(asked.listed.source).answers;
      };
      return std::ranges::any_of(hpa.requests, is_served) &&
             !workloads.statuses.contains({hpa.namespace_name, hpa.hpa.name});
    };
    // The adapter may be a moment behind an HPA that has just been made.
    constexpr int kTries = 4;
    for (int tries = 1;; ++tries) {
      ASSIGN_OR_RETURN(
          statuses_, cluster_.Statuses(install.external.answers ? kExternalMetrics : kCustomMetrics,
                                       options_.namespace_name));
      workloads.statuses.clear();
      for (const Json item : statuses_["items"].Items()) {
        const Json labels = item["metricLabels"];
        workloads.statuses.emplace(ObjectKey{labels["namespace"].String(), labels["hpa"].String()},
                                   labels);
      }
      const auto lacking = std::ranges::find_if(hpas, lacks_row);
      if (lacking == hpas.end()) return absl::OkStatus();
      if (tries == kTries) return Unavailable("the adapter has none for {}", lacking->subject);
      SleepFor(absl::Milliseconds(500), {});
    }
  }

  const Clock& clock_;
  const ClusterReader& cluster_;
  const ClusterCheckOptions& options_;
  Diagnosis& diagnosis_;
  HpaContext context_;
  // By metric and the kind of object.
  std::map<std::pair<std::string, std::string>, bool> served_;
  JsonDocument statuses_;
};

Finding FindingOf(const RepeatedKey& repeated) {
  if (repeated.begins_object) {
    return {"repeated-key",
            fmt::format("another object begins here, with a second {}, but no --- comes before it.",
                        repeated.key),
            "kubectl applies only the last of the two, or refuses the file.",
            "put a line of --- between them"};
  }
  return {"repeated-key", fmt::format("{} is given a second time.", repeated.key),
          "kubectl keeps only the last, as any correction here does, or refuses the file.",
          "make one of the two"};
}

}  // namespace

absl::Status DiagnoseFile(const std::string& text, const std::string& path,
                          const std::optional<AnswerOptions>& options, Diagnosis& diagnosis) {
  ASSIGN_OR_RETURN(const ManifestFile file, ReadManifests(text, path));
  diagnosis.objects_read += file.objects;
  const size_t before = diagnosis.findings.size();
  HpaContext context = HpaContext::With(options, path);
  context.model_servers = file.model_servers;
  if (file.hpas.empty() && file.scaled.empty()) {
    diagnosis.notes.push_back(path +
                              " holds no HorizontalPodAutoscaler, ScaledObject or ScaledJob.");
  }
  for (const RepeatedKey& repeated : file.repeated_keys)
    diagnosis.Add(fmt::format("line {} of {}", repeated.line, path), FindingOf(repeated));
  CheckHpasOfFile(file.hpas, context, diagnosis);
  for (const Manifest& object : file.scaled)
    CheckScaledObject(object, /*owned=*/nullptr, context, diagnosis);
  std::set<std::string> corrected;
  for (const Finding& finding : std::span(diagnosis.findings).subspan(before)) {
    corrected.insert(finding.manifest);
  }
  corrected.erase("");
  if (!corrected.empty() && corrected.size() < file.objects) {
    diagnosis.notes.push_back(
        fmt::format("This output has only the corrected HPAs, not the rest of {}, so it cannot "
                    "replace that file.",
                    path));
  }
  return absl::OkStatus();
}

absl::Status DiagnoseCluster(const Clock& clock, KubeApi& api, const ClusterCheckOptions& options,
                             Diagnosis& diagnosis) {
  const ClusterReader cluster(api);
  RETURN_IF_ERROR(cluster.Get("/version").status());

  // What may be asked about HPAs depends on the install, though its findings come after theirs.
  Diagnosis of_install;
  const Install install = CheckInstall(cluster, of_install);
  if (options.hpas) RETURN_IF_ERROR(HpasCheck(clock, cluster, options, install, diagnosis).Run());
  if (!options.install) return absl::OkStatus();

  std::ranges::move(of_install.findings, std::back_inserter(diagnosis.findings));
  std::ranges::move(of_install.notes, std::back_inserter(diagnosis.notes));
  diagnosis.unchecked += of_install.unchecked;
  absl::Status sources;
  if (options.polled != nullptr) {
    CheckPolledSources(*options.polled, diagnosis);
  } else if (install.external.answers || install.custom.answers) {
    sources = CheckServedSources(cluster, install, diagnosis);
  } else {
    sources = Unavailable("give --config, or run this in the adapter's pod");
  }
  diagnosis.NoteUnchecked("The sources were", sources);
  diagnosis.checked_nothing = !options.hpas && !install.read && !sources.ok();
  return absl::OkStatus();
}

}  // namespace usage_adapter
