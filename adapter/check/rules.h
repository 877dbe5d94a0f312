#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "check/finding.h"
#include "check/manifest.h"
#include "hpa/hpa.h"

namespace usage_adapter {

// Who answers for an API group in a cluster.
struct GroupHolder {
  bool exists = false;
  // It is a usage-adapter, so a metric that it lacks is served by nobody.
  bool ours = false;
  // Reads through it work.
  bool answers = false;
  bool kedas = false;
};

struct Install {
  const GroupHolder& For(MetricType type) const {
    return type == MetricType::kExternal ? external : custom;
  }

  GroupHolder external{};
  GroupHolder custom{};
  // The APIServices themselves could be read.
  bool read = false;
};

struct HpaContext {
  // `options` are those of the adapter's config, if that is known.
  static HpaContext With(const std::optional<AnswerOptions>& options, std::string file = "") {
    // Which node labels may be selected is in the config, so without one any might be.
    return {.options = options.value_or(AnswerOptions{{.node_labels = {""}}}),
            .file = std::move(file),
            .configured = options.has_value()};
  }

  AnswerOptions options{};
  // Nobody holds a group, for all that a file says.
  Install install{};
  // The file that the HPA is from, if any.
  std::string file{};
  // As in ManifestFile.
  std::set<std::pair<std::string, WorkloadRef>> model_servers{};
  // `options` are from the adapter's config, not the defaults.
  bool configured = false;
  // Without that, asks the running adapter whether its config has a metric.
  std::function<bool(const MetricRequest&)> is_served = [](const MetricRequest&) { return false; };
};

// "HPA ml/web", and its file.
std::string SubjectOf(std::string_view kind, const Manifest& object, const HpaContext& context);

// What stands under `external`, `pods` or `object` in an entry of an HPA's metrics. Rules correct
// it in place.
struct MetricSource {
  HpaMetric Model() const { return ModelOfSource(fields, type); }

  Manifest& fields;
  MetricType type;
};

// One of our metrics, as an HPA asks for it.
struct HpaRequest {
  bool IsOwn() const { return bound && plan.metric->signal == Signal::kOwn; }
  Plan plan{};
  // The metric's name, as the controller sends it.
  std::string name{};
  // It would be, for a workload that its selector matches.
  bool bound = false;
  // It rightly scales on another workload's pods.
  bool watches_others = false;
  // As the HPA lists it, at which place among its metrics, and under which key there.
  HpaMetric listed{};
  size_t index = 0;
  const char* key = "";
};

struct CheckedHpa {
  std::string subject{};
  std::string namespace_name{};
  // With every correction that could be made.
  Manifest corrected{};
  Hpa hpa{};
  std::vector<HpaRequest> requests{};
  // The manifest alone shows an error.
  bool faulty = false;
};

// For a request that should be bound, but whose selector leaves out the HPA's own pods.
Finding OtherWorkloadFinding(const HpaRequest& asked);

// Every rule that needs no cluster.
CheckedHpa CheckHpa(const Manifest& written, const HpaContext& context, Diagnosis& diagnosis);

// Each HPA of a file, then whether two would make the same request for different workloads.
void CheckHpasOfFile(const std::vector<Manifest>& hpas, const HpaContext& context,
                     Diagnosis& diagnosis);

// These two correct what they find.
void CheckKind(Manifest& object, std::vector<Finding>& findings);
// It leaves `hpa`, whose spec is a map, as autoscaling/v2.
void CheckVersion(Manifest& hpa, std::vector<Finding>& findings);

// What the API server would refuse: a removed version, v2beta1's fields under v2, and misspelt or
// missing fields. It leaves `hpa` as autoscaling/v2, corrected where that can be done.
void CheckSchema(Manifest& hpa, std::vector<Finding>& findings);

void CheckFollowsLoad(const Metric& metric, std::vector<Finding>& findings);

// Checks, and corrects where it can, the selector of a metric: first as the HPA
// controller does, then as the adapter does. Nothing if the request would still be refused.
std::optional<HpaRequest> CheckSelector(MetricSource source, const std::string& namespace_name,
                                        const HpaContext& context, std::vector<Finding>& findings);

// Removes every term on `key`.
void RemoveTerms(Manifest& metric, const std::string& key);

// Checks a target's type and number, and corrects them where it can. `metric` is null if it is
// another adapter's.
void CheckTarget(MetricSource source, const Metric* metric, double scale_up_tolerance,
                 std::vector<Finding>& findings);

// Finds fault with a target that is valid, but cannot be what was meant.
void CheckTargetMakesSense(double target, TargetFault fault, std::vector<Finding>& findings);

// An HPA adds up the items that it gets, so each shape of plain answer suits one target type.
void CheckAnswerShape(MetricSource source, const HpaRequest& asked, std::vector<Finding>& findings);

// Lists what would become of each of the HPA's metrics if this adapter had the APIServices.
void ListMetricsOf(const CheckedHpa& checked, const HpaContext& context, Diagnosis& diagnosis);

// Judges those of a ScaledObject's or a ScaledJob's triggers whose address or metric looks like
// ours. `owned` is its HPA in the cluster, or null if that is not known.
void CheckScaledObject(Manifest scaled_object, const Hpa* owned, const HpaContext& context,
                       Diagnosis& diagnosis);

// For an HPA whose pods are model servers: a note, if it scales on their duty cycle alone.
void SuggestRequestsInFlight(const CheckedHpa& checked, Diagnosis& diagnosis);

}  // namespace usage_adapter
