// The vocabulary that every stage shares: metrics, selectors, samples, workloads, answers and
// timelines. These are plain values, which do no I/O and know of no stage.
//
// A metric is a row of data. Code asks it for the property that it needs, never for which metric it
// is, so a new metric is a new row in catalogue.cc and a source that declares it.

#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/series.h"

namespace usage_adapter {

// What each of a metric's figures is of.
enum class Scope {
  kPod,
  kNode,
  // A user's series, which is served in the namespace that it names, or else in all.
  kNamespace,
  kQueue,
  kShare,
  // Cloud Monitoring's own series, which are passed through as they are.
  kGoogle,
  // The adapter's own view of each HPA that it serves.
  kHpa,
};

enum class Unit {
  kPercent,
  // It may pass 100, to show borrowing.
  kPercentOfShare,
  kCount,
  // This count never falls, and its `window` is the increase.
  kTotal,
};

// How a metric's load relates to the replicas of a workload that is scaled on it.
enum class Signal {
  // They do not share it, so the HPA gets the plain answer.
  kNone,
  // It is measured on the workload's own pods.
  kOwn,
  // It is a percentage of something to which each replica adds capacity.
  kPool,
};

// What a selector's key can name. query/keys.cc has the spellings.
// clang-format off
enum class Field {
  kSource, kGoogleProject, kLocation, kCluster, kResourceType, kMake, kGoogleReducer,
  kNamespace, kDeployment, kStatefulSet, kControllerName, kControllerType, kContainer, kPodLabel,
  kPod, kNode, kNodeLabel, kInstanceId, kGpu, kModel, kModelName,
  kQueue, kCohort, kPartition, kResource, kUser, kProject,
  kHpa, kMetric, kState,
  // Any other key is taken for one of the series' own labels.
  kResultLabel,
};
// clang-format on

class FieldSet {
 public:
  constexpr FieldSet() = default;
  constexpr FieldSet(std::initializer_list<Field> fields) {
    for (const Field field : fields) bits_ |= BitOf(field);
  }

  constexpr bool Has(Field field) const { return (bits_ & BitOf(field)) != 0; }
  constexpr FieldSet With(FieldSet more) const {
    more.bits_ |= bits_;
    return more;
  }

 private:
  static constexpr uint64_t BitOf(Field field) { return uint64_t{1} << static_cast<int>(field); }

  uint64_t bits_ = 0;
};

// Turns several values into one.
struct Reducer {
  double Apply(std::vector<double> values) const;
  bool operator==(const Reducer&) const = default;

  std::string_view name;
  // It is taken by nearest rank, so the result is one of the values. The mean and the sum have
  // none.
  int percentile = -1;
};

inline constexpr Reducer kMean{"mean"};
inline constexpr Reducer kSum{"sum"};
inline constexpr Reducer kMax{"max", 100};

// How messages speak of a metric's series.
struct Wording {
  // As in "no fresh GPU sample", "no selected GPU" and "the 2 GPUs of pod a".
  std::string_view sample{};
  std::string_view one{};
  std::string_view many{};
  // These say what to check when samples have grown old, and when they were impossible.
  std::string_view if_stale{};
  std::string_view if_impossible{};
  // This is the error when there is no series at all: {0} is the metric, and {1} where it looked.
  std::string_view if_none{};
  // What to check when an HPA's pods have no sample.
  std::string_view if_silent = "Check that the source reports them";
};

struct Metric {
  bool IsPerPod() const { return scope == Scope::kPod; }
  // A request reads only its own namespace's series.
  bool IsNamespaced() const { return IsPerPod() || scope == Scope::kNamespace; }
  // Its samples are in a SeriesTable.
  bool HasSeries() const { return IsNamespaced() || scope == Scope::kNode; }
  bool IsPercentage() const { return unit == Unit::kPercent || unit == Unit::kPercentOfShare; }

  // Its kind in discovery, where kubectl confuses resources that share one. Google's names have
  // none and are not listed, because kubectl reads a dot as the start of an API group.
  std::string Kind() const;

  // As it is reported: a whole percentage, or a count rounded down to thousandths.
  double Round(double value) const;

  std::string_view name;
  std::string_view description{};
  Unit unit = Unit::kPercent;
  Scope scope = Scope::kQueue;
  FieldSet keys{};
  // This applies unless the selector names another.
  Reducer reducer = kMean;
  Signal signal = Signal::kNone;
  // The metric whose samples answer it, which differs from its own name only for Google's names.
  std::string_view feed = name;
  // The node metric that stands in for a pod which shares a GPU and has no sample, if there is one.
  std::string_view device_feed{};
  // The value of Google's key resource.type.
  std::string_view resource_type{};
  Wording wording{};
  // A pod's series are counts to be added, even if their sum is served as a percentage.
  bool adds_series = false;
  // It gives one item a pod unless asked otherwise, as Google's adapter does.
  bool lists_pods = false;
  // TPUs count too, as they do for Google's adapter.
  bool has_tpus = false;
  // It is fetched from Cloud Monitoring when it is asked for, not polled.
  bool on_demand = false;
  // Its sources ask the pods themselves, so each pod that has been tried has a sample or a failure.
  // A server outside the cluster counts as a pod of every namespace.
  bool asks_pods = false;
  // It falls when the load does, so an HPA on it can scale down.
  bool follows_load = true;
  // Each of its changes is an event, so the history never averages it.
  bool keeps_changes = false;
};

// One entry of the config's `metrics`.
struct UserMetric {
  enum class Unit { kPercent, kRatio, kCount };

  std::string name{};
  std::string description{};
  std::string source{};
  // PromQL, or a Cloud Monitoring filter.
  std::string query{};
  Unit unit = Unit::kCount;
  bool per_pod = false;
  // The count that is served as 100%, or 0 to serve the count itself.
  double capacity = 0;
  // The namespaces whose exporters speak for others, through exported_namespace.
  std::vector<std::string> trusted_namespaces{};
};

}  // namespace usage_adapter
