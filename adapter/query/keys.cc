#include <algorithm>
#include <array>

#include "base/text.h"
#include "query/plan.h"

namespace usage_adapter {
namespace {

using enum Field;
using enum SelectorKey::Group;

enum class Needs { kNothing, kCluster };

struct KeyRow {
  Field field;
  SelectorKey::Group group;
  Needs needs;
  // The first is the name that answers give it. One that ends in a dot is followed by a label's
  // key.
  std::array<std::string_view, 5> spellings;
};

// clang-format off
constexpr auto kKeys = std::to_array<KeyRow>({
    {kSource,         kOrigin,   Needs::kNothing, {"source"}},
    {kNamespace,      kWorkload, Needs::kNothing, {"namespace", "resource.labels.namespace_name", "resource.labels.namespace", "metric.labels.namespace", "metric.labels.exported_namespace"}},
    {kDeployment,     kWorkload, Needs::kCluster, {"deployment"}},
    {kStatefulSet,    kWorkload, Needs::kCluster, {"statefulset"}},
    {kContainer,      kWorkload, Needs::kNothing, {"container", "resource.labels.container_name", "metric.labels.container", "metric.labels.exported_container"}},
    {kPodLabel,       kWorkload, Needs::kCluster, {"label.", "metadata.user_labels."}},
    {kPod,            kHardware, Needs::kNothing, {"pod", "resource.labels.pod_name", "metric.labels.pod", "metric.labels.exported_pod"}},
    {kNode,           kHardware, Needs::kNothing, {"node", "resource.labels.node_name", "metadata.system_labels.node_name", "metric.labels.Hostname"}},
    {kInstanceId,     kHardware, Needs::kCluster, {"instance_id", "resource.labels.instance_id"}},
    {kGpu,            kHardware, Needs::kNothing, {"gpu", "metric.labels.accelerator_id", "metric.labels.UUID"}},
    {kModel,          kHardware, Needs::kNothing, {"model", "metric.labels.model", "metric.labels.modelName"}},
    {kModelName,      kHardware, Needs::kNothing, {"model_name"}},
    {kMake,           kOrigin,   Needs::kNothing, {"metric.labels.make"}},
    {kGoogleProject,  kOrigin,   Needs::kNothing, {"resource.labels.project_id"}},
    {kLocation,       kOrigin,   Needs::kNothing, {"resource.labels.location"}},
    {kCluster,        kOrigin,   Needs::kNothing, {"resource.labels.cluster_name", "resource.labels.cluster"}},
    {kResourceType,   kOrigin,   Needs::kNothing, {"resource.type"}},
    {kControllerName, kWorkload, Needs::kCluster, {"metadata.system_labels.top_level_controller_name"}},
    {kControllerType, kWorkload, Needs::kCluster, {"metadata.system_labels.top_level_controller_type"}},
    {kNodeLabel,      kHardware, Needs::kCluster, {"metadata.user_labels.", "label."}},
    {kQueue,          kOrigin,   Needs::kNothing, {"queue"}},
    {kCohort,         kOrigin,   Needs::kNothing, {"cohort"}},
    {kPartition,      kOrigin,   Needs::kNothing, {"partition"}},
    {kResource,       kOrigin,   Needs::kNothing, {"resource"}},
    {kUser,           kOrigin,   Needs::kNothing, {"user"}},
    {kProject,        kOrigin,   Needs::kNothing, {"project"}},
    {kHpa,            kOrigin,   Needs::kNothing, {"hpa"}},
    {kMetric,         kOrigin,   Needs::kNothing, {"metric"}},
    {kState,          kOrigin,   Needs::kNothing, {"state"}},
});
// clang-format on

std::vector<std::string> SpellingsOf(const Metric& metric, bool googles) {
  std::vector<std::string> spellings;
  for (const KeyRow& key : kKeys) {
    for (const std::string_view known : key.spellings) {
      if (known.empty() || !metric.keys.Has(key.field)) continue;
      if (const bool is_googles = known.find('.') < known.size() - 1; is_googles != googles)
        continue;
      spellings.push_back(std::string(known) + (known.ends_with('.') ? "KEY" : ""));
    }
  }
  return spellings;
}

absl::Status UnknownKey(std::string_view spelling, const Metric& metric) {
  std::vector<std::string> known = OwnKeysOf(metric);
  const bool looks_googles = spelling.starts_with("resource.") || spelling.starts_with("met");
  if (looks_googles && metric.keys.Has(kGoogleReducer)) {
    known.emplace_back("reducer");
    std::ranges::move(SpellingsOf(metric, /*googles=*/true), std::back_inserter(known));
  }
  absl::Status unknown = UnknownKeyError(spelling, metric, std::move(known));
  if (!metric.keys.Has(kPodLabel)) return unknown;
  return BadRequest("{}. For a pod label, write label.{}", MessageOf(unknown),
                    Excerpt(spelling, 100));
}

}  // namespace

absl::StatusOr<SelectorKey> SelectorKey::Find(std::string_view spelling, const Metric& metric) {
  for (const KeyRow& key : kKeys) {
    const auto* known = std::ranges::find_if(key.spellings, [&](std::string_view candidate) {
      if (!candidate.ends_with('.')) return !candidate.empty() && candidate == spelling;
      return spelling.starts_with(candidate) && spelling != candidate;
    });
    if (known == key.spellings.end() || !metric.keys.Has(key.field)) continue;
    const std::string label(spelling.substr(known->size()));
    return SelectorKey{.field = key.field,
                       .group = key.group,
                       .needs_cluster = key.needs == Needs::kCluster,
                       .name = std::string(key.spellings[0]) + label,
                       .label = label};
  }
  if (!metric.keys.Has(kResultLabel)) return UnknownKey(spelling, metric);
  return SelectorKey{
      .field = kResultLabel, .name = std::string(spelling), .label = std::string(spelling)};
}

std::vector<std::string> OwnKeysOf(const Metric& metric) {
  return SpellingsOf(metric, /*googles=*/false);
}

absl::Status UnknownKeyError(std::string_view key, const Metric& metric,
                             std::vector<std::string> known) {
  if (metric.scope != Scope::kHpa) known.insert(known.begin(), {"by", "reduce", "window"});
  if (metric.signal != Signal::kNone) known.emplace_back("hpa");
  return BadRequest("{} has no selector key \"{}\"; the nearest is {}. Its keys are {}",
                    metric.name, Excerpt(key, 100), Nearest(key, known), Join(known));
}

}  // namespace usage_adapter
