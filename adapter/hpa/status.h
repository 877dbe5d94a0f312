// What state an HPA is in. An HPA that is held shows its target as met, so its own status cannot
// say. This asks what the HPA would ask, and reads the state off the account that answering leaves:
// it has no arithmetic of its own.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "hpa/hpa.h"

namespace usage_adapter {

// What is asked on an HPA's behalf for one of its metrics, by its controller or by KEDA.
struct HpaQuestion {
  // For a trigger, the adapter's name of the metric and not KEDA's.
  std::string metric{};
  // Its place among the HPA's metrics, or its ScaledObject's triggers.
  size_t index = 0;
  // It points into the HPA. Null for a trigger that the HPA does not list, as under a formula.
  const HpaMetric* listed = nullptr;
  // An error if nothing can be asked, or if it is not known what is.
  absl::StatusOr<MetricRequest> request{};
  std::optional<ScalerTrigger> trigger{};
};

// Those of an HPA of KEDA's are the ones that KEDA would put to this adapter.
std::vector<HpaQuestion> QuestionsOf(const std::string& namespace_name, const Hpa& hpa,
                                     const World& world, const Catalogue& catalogue);

// The pods whose figures of `metrics` this HPA asks for: its workload's, or else those of its
// namespace that its request picks. A pod may be there twice.
std::vector<const Pod*> PodsAskedAbout(const std::string& namespace_name, const Hpa& hpa,
                                       std::span<const std::string_view> metrics,
                                       const World& world);

// How things stand with one metric of one HPA.
struct HpaStatus {
  std::string namespace_name{};
  std::shared_ptr<const Hpa> hpa{};
  std::string metric{};
  size_t index = 0;
  MetricType type = MetricType::kExternal;

  HpaState state = HpaState::kOk;
  std::string why{};
  // That of the error which the HPA gets, if it gets one.
  Reason reason = Reason::kOther;

  int64_t replicas = 0;
  // Each of these is absent if it is not known.
  std::optional<int64_t> ready{};
  std::optional<int64_t> wanted{};
  std::optional<double> target{};
  std::optional<double> measured{};
  std::optional<double> sent{};
  // What its replicas carry between them, in the metric's unit.
  std::optional<double> load{};

  // Each of its HPA's questions gets a value.
  bool answered = false;
  // Its answer is plain, and not shaped for it.
  bool plain = false;
  // As in Trace::Hpa.
  std::vector<std::string> silent{};
  std::vector<std::string> with_unused_gpu{};
};

// Answers a question as the HPA would be answered, and fills in the trace.
using Asker = absl::FunctionRef<absl::StatusOr<Answer>(const HpaQuestion&, Trace&)>;

// One for each question, all of which are of this HPA.
std::vector<HpaStatus> JudgeHpa(const std::string& namespace_name,
                                const std::shared_ptr<const Hpa>& hpa,
                                std::span<const HpaQuestion> questions, const World& world,
                                Asker ask);

// A controller can fail where the adapter does not: on a second HPA of the same pods, on a right
// that it lacks, or on another metric. Its word counts once it has had time to see the answers,
// which have been good since `answered_since`.
void HeedController(HpaStatus& status, Instant answered_since, Instant now);

}  // namespace usage_adapter
