#include "hpa/hpa.h"

#include <algorithm>
#include <cmath>

#include "hpa/steering.h"
#include "query/query.h"

namespace usage_adapter {
namespace {

// How whoever is shown a shaped answer can see a plain one.
std::string PlainRequestFor(const Plan& plan) {
  if (plan.subject.Exists()) {
    return plan.metric->IsPerPod() ? "pods/* with no labelSelector shows each pod's own measurement"
                                   : "nodes/* shows each node's own measurement";
  }
  const bool asks_by_pod = plan.shaped && plan.GroupsBy(Field::kPod);
  if (plan.metric->IsPerPod() && !asks_by_pod)
    return "the selector by=pod shows each pod's own measurement";
  return fmt::format("`kubectl get {} -A` shows the measurement", plan.metric->feed);
}

// The stages before this one fill in only the rows and the steps.
Trace* UnlessBrief(Trace* trace) { return trace != nullptr && trace->brief ? nullptr : trace; }

// Makes the answer to one bound request.
class Steerer {
 public:
  Steerer(const Plan& plan, const World& world, const Binding& binding, Trace* trace, bool for_keda)
      : plan_(plan),
        metric_(*plan.metric),
        world_(world),
        binding_(binding),
        trace_(UnlessBrief(trace)),
        for_keda_(for_keda) {
    if (trace == nullptr) return;
    account_ =
        &trace->hpa.emplace(Trace::Hpa{binding.hpa->name, binding.hpa->target.ToString(),
                                       binding.goal.type, binding.goal.target, binding.replicas()});
  }

  absl::StatusOr<Answer> Own(Sampler& sampler) const {
    if (binding_.replicas() > 0) {
      const absl::StatusOr<Measurement> measurement = MeasureOwn(sampler, binding_, account_);
      return measurement.ok() ? Steer(*measurement, {}) : Hold(measurement.status(), {});
    }
    if (binding_.goal.source == MetricType::kPods) {
      return Unavailable.Because(Reason::kNoReadyPod)(
          "{} has no replicas, and so no pods to measure", binding_.hpa->target.ToString());
    }
    // KEDA starts the first pod only after a call that succeeds, and no HPA acts at zero replicas.
    return Shaped(SituationOf({}), for_keda_ ? binding_.goal.target : 0, {{"estimated", "true"}},
                  world_.now.instant, {});
  }

  // `answer` has the warnings so far, and any item that it has gives its labels to the new ones.
  absl::StatusOr<Answer> Steer(const Measurement& measurement, Answer answer) const {
    const Situation situation = SituationOf(measurement);
    const Estimate estimate = EstimateLoad(situation);
    answer.measured = metric_.Round(measurement.value);
    if (account_ != nullptr) TraceEstimate(situation, measurement, estimate);
    RETURN_IF_ERROR(CheckCanGrow(answer));
    const std::optional<double> value = Encode(situation, estimate.wanted);
    if (!value) return Hold(Unsettled(situation), std::move(answer));

    ItemLabels labels =
        answer.items.empty() ? ItemLabels() : std::move(answer.items.front().labels);
    const double carried = measurement.value *
                           static_cast<double>(binding_.replicas() == 0 ? 1 : measurement.carriers);
    if (std::abs(estimate.load - carried) > kEdge) labels["estimated"] = "true";
    return Shaped(situation, *value, std::move(labels), measurement.time, std::move(answer));
  }

 private:
  Situation SituationOf(const Measurement& measurement) const {
    return Situation::Of(metric_, binding_, measurement, world_);
  }

  absl::Status CheckCanGrow(Answer& answer) const {
    const Goal& goal = binding_.goal;
    if (JudgeTarget(goal.target, &metric_, goal.up_tolerance) != TargetFault::kUnreachable)
      return absl::OkStatus();
    const std::string problem =
        fmt::format("HPA {} can never scale up, because 100 is within its tolerance of {}",
                    binding_.hpa->name, goal.target);
    if (answer.measured < 100) {
      answer.warnings.push_back(problem + "; lower the target");
      return absl::OkStatus();
    }
    return BadRequest.Because(Reason::kBadTarget)(
        "{}, and {} now reads 100. Write {}: \"{}\" or less", problem, metric_.name,
        FieldOf(goal.type), HighestReachableTarget(goal.up_tolerance));
  }

  absl::Status Unsettled(const Situation& situation) const {
    const auto [least, most] = OutcomesOf(situation, binding_.goal.target);
    return Unavailable.Because(Reason::kUnsettled)(
        "pods are being added or removed ({} wants {}), and an answer now could make the HPA keep "
        "{}. This clears once the workload has settled",
        binding_.hpa->target.ToString(), binding_.replicas(),
        most == binding_.replicas() ? least : most);
  }

  // KEDA's fallback counts every error, so a wait must not be one there.
  absl::StatusOr<Answer> Hold(const absl::Status& why, Answer answer) const {
    if (!for_keda_ || !IsWait(why)) return why;
    if (account_ != nullptr) account_->wait = why;
    const Situation situation = SituationOf({});
    const double target = binding_.goal.target;
    if (OutcomesOf(situation, target) == Outcomes{binding_.replicas(), binding_.replicas()}) {
      return Shaped(situation, target, {}, world_.now.instant, std::move(answer));
    }
    answer.hpa = binding_.hpa->name;
    answer.items.clear();
    return answer;
  }

  Answer Shaped(const Situation& situation, double value, ItemLabels labels, Instant time,
                Answer answer) const {
    answer.hpa = labels["hpa"] = binding_.hpa->name;
    answer.items = ItemsOf(situation, {std::move(labels), world_.now.WallOf(time), value});
    answer.warnings.insert(
        answer.warnings.begin(),
        fmt::format("this answer is shaped for HPA {}; {}", answer.hpa, PlainRequestFor(plan_)));
    if (account_ != nullptr) TraceForecast(situation, value);
    return answer;
  }

  // The controller must find the one value once for each pod or replica by which it divides.
  std::vector<Item> ItemsOf(const Situation& situation, Item item) const {
    const auto count = static_cast<size_t>(situation.Items());
    const MetricType type = situation.goal.source;
    if (type == MetricType::kObject || situation.goal.MultipliesByReady()) {
      item.value = item.unrounded = item.value * static_cast<double>(count);
      return {std::move(item)};
    }
    if (plan_.values_only) return std::vector(count, Item{{}, item.time, item.value});
    std::vector<Item> items;
    items.reserve(count);
    if (type == MetricType::kPods) {
      for (const auto* pods : {&binding_.workload->pods, &binding_.workload->strangers}) {
        for (const Pod* pod : *pods) {
          if (pod->IsLive()) items.emplace_back(item).labels["pod"] = pod->name.str();
        }
      }
    } else {
      for (size_t i = 0; i < count; ++i)
        items.emplace_back(item).labels["replica"] = std::to_string(i);
    }
    return items;
  }

  void TraceEstimate(const Situation& situation, const Measurement& measurement,
                     const Estimate& estimate) const {
    account_->measured = metric_.Round(measurement.value);
    account_->wanted = estimate.wanted;
    account_->settled = IsSettled(situation);
    account_->cannot_grow =
        estimate.wanted > situation.replicas() && !CanGrow(situation, estimate.wanted);
    if (metric_.signal == Signal::kPool)
      account_->warming =
          std::ranges::count_if(binding_.workload->pods, &Pod::IsServing) - measurement.carriers;
    // Samples from before the Ready pods changed are of another number of pods, and give no load.
    const bool is_of_these_pods =
        account_->warming == 0 && measurement.time >= binding_.workload->ready.changed();
    if (const int64_t pods = situation.replicas() == 0 ? 1 : situation.carriers;
        pods > 0 && is_of_these_pods)
      account_->load = measurement.value * static_cast<double>(pods + situation.silent);
    if (estimate.fills_in) account_->filled_in = account_->silent;
    if (trace_ == nullptr) return;
    trace_->steps.push_back(
        fmt::format("the measurement is {:g}, and stands for {} pods; {} Ready pods have no "
                    "sample, and at most {} were recently Ready",
                    measurement.value, situation.carriers, situation.silent, situation.most_ready));
    trace_->steps.push_back(
        fmt::format("with target {} and {} replicas the load is {:g} ({}), which needs {}",
                    situation.goal.target, situation.replicas(), estimate.load, estimate.rule,
                    estimate.wanted));
    trace_->steps.emplace_back(account_->settled
                                   ? "the workload is settled, so the HPA gets the measurement"
                                   : "the workload is not settled, so the HPA gets the value that "
                                     "takes it nearest to that count");
  }

  void TraceForecast(const Situation& situation, double value) const {
    const Hpa& hpa = *binding_.hpa;
    const int64_t current = binding_.replicas();
    const int64_t computed =
        Propose(situation.goal, situation.seen.front(), value, situation.Items());
    std::vector<std::string> unwanted;
    std::vector<std::string>& steps = trace_ == nullptr ? unwanted : trace_->steps;
    steps.push_back(fmt::format("the answer is {} x {:g}, from which the HPA {} {} replicas",
                                situation.Items(), value,
                                computed == current ? "keeps" : "computes", computed));
    const bool parked = current == 0 && hpa.min_replicas > 0;
    const int64_t desired =
        parked ? 0 : Controller().Limit(hpa, current, computed, world_.now.instant, &steps);
    if (parked) steps.emplace_back("it leaves alone a workload that has no replicas");
    if (desired < current || (hpa.has_behavior && desired != current)) {
      steps.emplace_back(
          "its stabilisation window, its recent changes and its other metrics may hold the change "
          "back");
    }
    account_->sent = value;
    account_->forecast = {computed, desired};
  }

  const Plan& plan_;
  const Metric& metric_;
  const World& world_;
  const Binding& binding_;
  // These two are null unless the caller wants them.
  Trace* trace_;
  Trace::Hpa* account_ = nullptr;
  const bool for_keda_;
};

absl::StatusOr<std::optional<Binding>> BindWithin(int64_t max_replicas, const Plan& plan,
                                                  const DescribedPods& described,
                                                  const ScalerTrigger* trigger,
                                                  const World& world) {
  ASSIGN_OR_RETURN(std::optional<Binding> binding, Bind(plan, described, trigger, world));
  if (!binding) return binding;
  const int64_t replicas = std::max(binding->replicas(), binding->workload->scale->status_replicas);
  if (replicas <= max_replicas) return binding;
  return BadRequest("{} has or wants {} replicas, and the limit is {} (limits.replicas)",
                    binding->hpa->target.ToString(), replicas, max_replicas);
}

absl::StatusOr<Answer> AnswerPool(Plan plan, const World& world, const Binding& binding,
                                  const Catalogue& catalogue, Trace* trace, bool for_keda) {
  plan.by.clear();
  if (binding.shared) {
    ASSIGN_OR_RETURN(Answer answer,
                     RunQuery(plan, world, catalogue, UnlessBrief(trace), PlainAnswer));
    answer.warnings.emplace_back(
        "several HPAs make this request, so none is steered; give each the selector term hpa=NAME");
    return answer;
  }
  const Steerer steerer(plan, world, binding, trace, for_keda);
  absl::Duration warm_up;
  ASSIGN_OR_RETURN(Answer answer,
                   RunQuery(plan, world, catalogue, UnlessBrief(trace), [&](Sampler& sampler) {
                     absl::StatusOr<Answer> plain = PlainAnswer(sampler);
                     warm_up = sampler.warm_up();
                     return plain;
                   }));
  INVARIANT(answer.items.size() == 1);
  const Measurement measurement = MeasurePool(plan, world, binding, answer.items.front(), warm_up);
  return steerer.Steer(measurement, std::move(answer));
}

bool ReadsOnlyOutsiders(const Plan& plan, const World& world) {
  const auto is_read = [&](const auto& source) {
    return plan.Admits(Field::kSource, source->name);
  };
  return std::ranges::any_of(world.sources, is_read) &&
         std::ranges::all_of(world.sources, [&](const auto& source) {
           return source->is_outside || !is_read(source);
         });
}

// An HPA may scale on pods that are not its own, and must not shrink on a figure that lacks the
// busiest.
absl::StatusOr<Answer> AnswerUnbound(Sampler& sampler, bool for_keda) {
  const Plan& plan = sampler.plan();
  const ClusterView* cluster = sampler.world().cluster.get();
  absl::StatusOr<Answer> answer = PlainAnswer(sampler);
  const absl::Status whole = sampler.CheckAllAnswer();
  if (whole.ok()) return answer;
  const bool scales = for_keda || (cluster != nullptr &&
                                   !cluster->Namespace(plan.namespace_name)
                                        .UsesOf(plan.metric->name, plan.selector, plan.subject)
                                        .empty());
  return scales ? whole : answer;
}

}  // namespace

absl::StatusOr<Answer> AnswerPlan(const Plan& plan, World world, const AnswerOptions& options,
                                  Trace* trace, const ScalerTrigger* trigger) {
  const bool bindable = IsBindable(plan, options);
  const bool for_keda = trigger != nullptr;
  if (trace != nullptr) trace->metric = plan.metric;
  if (bindable && plan.metric->signal == Signal::kPool) {
    ASSIGN_OR_RETURN(const std::optional<Binding> binding,
                     BindWithin(options.max_replicas, plan, {}, trigger, world));
    if (binding) return AnswerPool(plan, world, *binding, options.catalogue, trace, for_keda);
  }
  const auto answer_series = [&](Sampler& sampler) -> absl::StatusOr<Answer> {
    if (!bindable || plan.metric->signal != Signal::kOwn) return PlainAnswer(sampler);
    if (ReadsOnlyOutsiders(plan, sampler.world())) return AnswerUnbound(sampler, for_keda);
    ASSIGN_OR_RETURN(
        const std::optional<Binding> binding,
        BindWithin(options.max_replicas, plan, sampler.described(), trigger, sampler.world()));
    if (!binding) return AnswerUnbound(sampler, for_keda);
    return Steerer(plan, sampler.world(), *binding, trace, for_keda).Own(sampler);
  };
  return RunQuery(plan, std::move(world), options.catalogue, UnlessBrief(trace), answer_series);
}

bool IsWait(const absl::Status& error) {
  const Reason reason = ReasonOf(error);
  return reason == Reason::kNoReadyPod || reason == Reason::kNoWarmSample ||
         reason == Reason::kUnsettled || reason == Reason::kNotAnswering;
}

}  // namespace usage_adapter
