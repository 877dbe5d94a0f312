// Joins the stages that do no I/O to the running adapter. For each request the router plans it,
// takes the latest snapshots and the time, has pass-through fetch if the plan needs that, and calls
// hpa/. The API, the KEDA scaler and `get` all come through here, which is why they agree.

#pragma once

#include <functional>
#include <vector>

#include "base/mutex.h"
#include "hpa/hpa.h"
#include "os/clock.h"

namespace usage_adapter {

class Demand;
class QueryCache;
class StatusBoard;

// The one entry for every way of asking. Any thread may call it.
class Router {
 public:
  using Callback = std::function<void(absl::StatusOr<Answer>)>;

  // `cluster` is null where there is none, and the last three if they are off. What
  // these point to must last as long as the router is asked, and the router as long as
  // `pass_through`.
  Router(const Clock& clock, AnswerOptions options,
         std::vector<const Published<SourceSnapshot>*> sources,
         const Published<ClusterView>* cluster, QueryCache* pass_through = nullptr,
         StatusBoard* statuses = nullptr, Demand* demand = nullptr);

  // The router must outlive the plan.
  absl::StatusOr<Plan> PlanFor(const MetricRequest& request) const {
    return Plan::Make(request, options_);
  }

  // Never blocks, except for hpa_status. Calls `done` at once, unless pass-through has to fetch or
  // a resting metric has to be read: then another thread does, and `trace` and `trigger`, which may
  // be null, must last until then.
  void AskLater(const Plan& plan, Trace* trace, const ScalerTrigger* trigger, Callback done) const;
  // Waits for that.
  absl::StatusOr<Answer> Ask(const Plan& plan, Trace* trace,
                             const ScalerTrigger* trigger = nullptr) const;

  // The same two for any metric but hpa_status, which is made of their answers.
  void MeasureLater(const Plan& plan, Trace* trace, const ScalerTrigger* trigger,
                    Callback done) const;
  absl::StatusOr<Answer> Measure(const Plan& plan, Trace* trace,
                                 const ScalerTrigger* trigger) const;

  // Whether pass-through could answer a plan of its own without waiting.
  bool HasFetched(const Plan& plan) const;

  const Catalogue& catalogue() const { return options_.catalogue; }
  World Now() const;

 private:
  void AnswerPolled(const Plan& plan, Trace* trace, const ScalerTrigger* trigger,
                    const Callback& done) const;

  const Clock& clock_;
  AnswerOptions options_;
  std::vector<const Published<SourceSnapshot>*> sources_;
  const Published<ClusterView>* cluster_;
  QueryCache* pass_through_;
  StatusBoard* statuses_;
  Demand* demand_;
};

}  // namespace usage_adapter
