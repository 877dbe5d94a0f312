#include "router/router.h"

#include <algorithm>
#include <future>

#include "passthrough/query_cache.h"
#include "query/query.h"
#include "router/demand.h"
#include "router/status_board.h"

namespace usage_adapter {

Router::Router(const Clock& clock, AnswerOptions options,
               std::vector<const Published<SourceSnapshot>*> sources,
               const Published<ClusterView>* cluster, QueryCache* pass_through,
               StatusBoard* statuses, Demand* demand)
    : clock_(clock),
      options_(std::move(options)),
      sources_(std::move(sources)),
      cluster_(cluster),
      pass_through_(pass_through),
      statuses_(statuses),
      demand_(demand) {}

void Router::AnswerPolled(const Plan& plan, Trace* trace, const ScalerTrigger* trigger,
                          const Callback& done) const {
  const Instant until = demand_ == nullptr ? Instant::InfinitePast() : demand_->Note(*plan.metric);
  World world = Now();
  if (world.now.instant < until) {
    const auto is_read = [this, &metric = *plan.metric] {
      return std::ranges::all_of(Now().Serving(metric).sources,
                                 [&](const auto& source) { return source->FeedOf(metric).polled; });
    };
    const auto answer = [this, plan, trace, trigger, done] {
      done(AnswerPlan(plan, Now(), options_, trace, trigger));
    };
    if (!is_read() && demand_->Await(is_read, until, answer)) return;
    world = Now();
  }
  done(AnswerPlan(plan, std::move(world), options_, trace, trigger));
}

void Router::AskLater(const Plan& plan, Trace* trace, const ScalerTrigger* trigger,
                      Callback done) const {
  if (plan.metric->scope == Scope::kHpa) {
    done(Ask(plan, trace));
  } else {
    MeasureLater(plan, trace, trigger, std::move(done));
  }
}

absl::StatusOr<Answer> Router::Ask(const Plan& plan, Trace* trace,
                                   const ScalerTrigger* trigger) const {
  if (plan.metric->scope != Scope::kHpa) return Measure(plan, trace, trigger);
  if (statuses_ == nullptr)
    return BadRequest("{} needs a cluster; give --kubeconfig", plan.metric->name);
  return statuses_->Ask(*this, plan, trace);
}

void Router::MeasureLater(const Plan& plan, Trace* trace, const ScalerTrigger* trigger,
                          Callback done) const {
  if (!plan.google) {
    AnswerPolled(plan, trace, trigger, done);
    return;
  }
  if (trace != nullptr) trace->metric = plan.metric;
  if (trace != nullptr && !plan.google->as_gpus) {
    trace->steps.push_back("Cloud Monitoring's own values, unchanged, for " +
                           plan.google->Filter(plan.google->type));
    if (plan.subject.Exists())
      trace->steps.emplace_back(
          "each live pod's series are added, but those of different GPUs are averaged");
  }

  INVARIANT(pass_through_ != nullptr);
  pass_through_->Get(
      *plan.google, plan.namespace_name,
      [this, plan, trace, trigger, done = std::move(done)](
          const std::shared_ptr<const Fetched>& fetched, const absl::Status& problem) {
        if (fetched == nullptr) {
          done(problem);
          return;
        }
        World world = Now();
        if (fetched->gpus != nullptr) world.sources = {fetched->gpus};
        absl::StatusOr<Answer> answer =
            fetched->gpus == nullptr ? AnswerFromFetched(plan, world, fetched->items)
                                     : AnswerPlan(plan, std::move(world), options_, trace, trigger);
        if (answer.ok() && !problem.ok()) {
          answer->warnings.push_back(
              fmt::format("this answer is an earlier one: {}", MessageOf(problem)));
        }
        done(std::move(answer));
      });
}

absl::StatusOr<Answer> Router::Measure(const Plan& plan, Trace* trace,
                                       const ScalerTrigger* trigger) const {
  const auto answer = std::make_shared<std::promise<absl::StatusOr<Answer>>>();
  std::future<absl::StatusOr<Answer>> answered = answer->get_future();
  MeasureLater(plan, trace, trigger,
               [answer](absl::StatusOr<Answer> given) { answer->set_value(std::move(given)); });
  return answered.get();
}

bool Router::HasFetched(const Plan& plan) const {
  return plan.google && pass_through_->Has(*plan.google);
}

World Router::Now() const {
  World world{.now = clock_.Read()};
  for (const Published<SourceSnapshot>* source : sources_) world.sources.push_back(source->Get());
  if (cluster_ != nullptr) world.cluster = cluster_->Get();
  return world;
}

}  // namespace usage_adapter
