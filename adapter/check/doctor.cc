#include "check/doctor.h"

#include <set>

#include "check/cluster_rules.h"
#include "check/rules.h"

namespace usage_adapter {
namespace {

// Only its refusal of the name itself shows that the running adapter lacks a metric.
bool RunningAdapterHas(const ClusterReader& cluster, const Install& install,
                       const MetricRequest& request) {
  const GroupHolder& holder = request.subject.Exists() ? install.custom : install.external;
  const bool may_have = IsConfigurable(request.metric) || request.subject.Is("Pod");
  return holder.answers && may_have && !IsOfUnknownName(cluster.ReadMetric(request).status());
}

void CheckScaledObjects(const ClusterReader& cluster, const std::string& namespace_name,
                        const std::vector<Manifest>& hpas, const HpaContext& context,
                        Diagnosis& diagnosis) {
  const absl::StatusOr<std::vector<Manifest>> found = cluster.ScaledObjects(namespace_name);
  if (found.ok()) {
    std::map<ObjectKey, Hpa> by_owner;
    for (const Manifest& manifest : hpas) {
      const Hpa hpa = ModelOf(manifest);
      by_owner[{TextAt(manifest, "metadata.namespace"), hpa.scaled_object}] = hpa;
    }
    for (const Manifest& object : *found) {
      const auto owned =
          by_owner.find({TextAt(object, "metadata.namespace"), TextAt(object, "metadata.name")});
      CheckScaledObject(object, owned == by_owner.end() ? nullptr : &owned->second, context,
                        diagnosis);
    }
  } else if (!absl::IsNotFound(found.status())) {
    diagnosis.notes.push_back(
        fmt::format("ScaledObjects were not checked: {}.", MessageOf(found.status())));
  }
}

}  // namespace

absl::Status DiagnoseFile(const std::string& text, const std::string& path,
                          const std::optional<AnswerOptions>& options, Diagnosis& diagnosis) {
  ASSIGN_OR_RETURN(const ManifestFile file, ReadManifests(text, path));
  const size_t before = diagnosis.findings.size();
  const HpaContext context{.options = options.value_or(AnswerOptions()),
                           .file = path,
                           .configured = options.has_value()};
  if (file.hpas.empty() && file.scaled_objects.empty()) {
    diagnosis.notes.push_back(path + " holds no HorizontalPodAutoscaler or ScaledObject.");
  }
  CheckHpasOfFile(file.hpas, context, diagnosis);
  for (const Manifest& object : file.scaled_objects)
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

absl::Status DiagnoseCluster(KubeApi& api, const ClusterCheckOptions& options,
                             Diagnosis& diagnosis) {
  const ClusterReader cluster(api);
  RETURN_IF_ERROR(cluster.Get("/version").status());

  // What may be asked about HPAs depends on the install, though its findings come after theirs.
  Diagnosis of_install;
  const Install install = CheckInstall(cluster, of_install);
  const bool answers = install.external.answers || install.custom.answers;
  if (options.hpas) {
    ASSIGN_OR_RETURN(
        const std::vector<Manifest> hpas,
        WithContext(options.namespace_name.empty() ? "listing HPAs (try -n)" : "listing HPAs",
                    cluster.Hpas(options.namespace_name)));
    if (hpas.empty() && !options.namespace_name.empty()) {
      diagnosis.notes.push_back(
          fmt::format("Namespace {} has no HPA, or does not exist.", options.namespace_name));
    }
    HpaContext context{.options = options.query.value_or(AnswerOptions()),
                       .install = install,
                       .configured = options.query.has_value()};
    if (!context.configured)
      context.is_served = std::bind_front(RunningAdapterHas, cluster, install);
    CheckScaledObjects(cluster, options.namespace_name, hpas, context, diagnosis);
    for (const Manifest& hpa : hpas) {
      const CheckedHpa checked = CheckHpa(hpa, context, diagnosis);
      CheckReachesAdapter(checked, install, diagnosis);
      CheckWorkload(cluster, checked, {options.now, options.grace, install}, diagnosis);
    }
    if (!answers && !hpas.empty()) {
      diagnosis.notes.emplace_back(
          "What HPAs are answered was not checked, since no usage-adapter answers them.");
    }
  }
  if (!options.install) return absl::OkStatus();

  std::ranges::move(of_install.findings, std::back_inserter(diagnosis.findings));
  std::ranges::move(of_install.notes, std::back_inserter(diagnosis.notes));
  if (options.polled != nullptr) {
    CheckPolledSources(*options.polled, diagnosis);
  } else if (answers) {
    CheckServedSources(cluster, install, diagnosis);
  } else {
    diagnosis.notes.emplace_back(
        "The sources were not checked; give --config, or run this in the adapter's pod.");
  }
  return absl::OkStatus();
}

}  // namespace usage_adapter
