#include "hpa/status.h"

#include <algorithm>

#include "base/text.h"
#include "hpa/steering.h"

namespace usage_adapter {
namespace {

// Models take minutes to load, so a pod is taken to be stuck only after this long.
constexpr absl::Duration kLongestStart = absl::Minutes(10);
// By then the workload's controller has made the pods of a scale-up, if it can.
constexpr absl::Duration kLongestCreation = absl::Seconds(30);
// By then the HPA controller has tried again three times.
constexpr absl::Duration kLongestRetry = absl::Seconds(50);

std::string PodsCounted(int64_t count) {
  return fmt::format("{} pod{}", count, count == 1 ? "" : "s");
}

// What a workload's own pods are doing, beside serving.
struct PodSurvey {
  static PodSurvey Of(const Workload& workload, const Moment& now) {
    PodSurvey survey;
    for (const Pod* pod : workload.pods) survey.Add(*pod, now);
    return survey;
  }

  void Add(const Pod& pod, const Moment& now) {
    if (pod.terminating) ++leaving;
    if (!pod.IsLive()) return;
    ++live;
    if (!pod.ready && pod.first_ready) ++were_ready;
    if (pod.ready) {
      ++ready;
    } else if (pod.unscheduled) {
      if (unschedulable++ == 0)
        scheduler_says =
            pod.unscheduled->message.empty() ? pod.unscheduled->reason : pod.unscheduled->message;
    } else if (!pod.failure.empty() || (pod.restarts > 0 && !pod.first_ready)) {
      ++crashing;
      if (!pod.failure.empty()) kubelet_says = pod.failure;
    } else if (now.instant - pod.created > kLongestStart) {
      ++(pod.first_ready ? failing_probes : never_ready);
    }
  }

  // What keeps pods from serving, or "". Pods that overload keeps from being Ready are no obstacle
  // to adding more.
  std::string Obstacle() const {
    if (unschedulable > 0)
      return fmt::format("{} unschedulable ({})", PodsCounted(unschedulable),
                         Excerpt(scheduler_says, 150));
    if (crashing > 0)
      return fmt::format("{} crashing ({})", PodsCounted(crashing), Excerpt(kubelet_says, 50));
    if (never_ready > 0)
      return fmt::format("{} not Ready after {}", PodsCounted(never_ready),
                         DescribeDuration(kLongestStart));
    return "";
  }

  int64_t live = 0;
  int64_t ready = 0;
  int64_t were_ready = 0;
  int64_t leaving = 0;
  int64_t unschedulable = 0;
  int64_t crashing = 0;
  int64_t never_ready = 0;
  int64_t failing_probes = 0;
  std::string_view scheduler_says{};
  std::string_view kubelet_says = "restarted, and not Ready since";
};

bool IsRefusal(const absl::Status& error) {
  return absl::IsInvalidArgument(error) || absl::IsPermissionDenied(error) ||
         absl::IsNotFound(error) || absl::IsAborted(error) || absl::IsFailedPrecondition(error);
}

// Finds the state of one metric.
class Judge {
 public:
  Judge(const HpaQuestion& question, const World& world, HpaStatus& status)
      : question_(question),
        now_(world.now),
        status_(status),
        hpa_(*status.hpa),
        workload_(WorkloadOf(world.cluster->Namespace(status.namespace_name), hpa_)) {
    status_.replicas = workload_.ok() ? (*workload_)->scale->spec_replicas : hpa_.current_replicas;
    if (workload_.ok()) {
      pods_ = PodSurvey::Of(**workload_, now_);
      status_.ready = pods_.ready;
    }
    if (question.listed == nullptr) return;
    goal_ = Goal::Of(hpa_, *question.listed);
    status_.type = question.listed->source;
    status_.target = goal_.target;
  }

  void Run(Asker ask) {
    // An HPA asks nothing in these two cases, and its request might bind to another's.
    if (ReasonOf(workload_.status()) == Reason::kNoSample) return Fail(workload_.status());
    const bool parked = workload_.ok() && status_.replicas == 0 && hpa_.min_replicas > 0;
    // KEDA goes on asking, to learn when to wake the workload.
    if (parked && !question_.trigger) return Say(HpaState::kOk, "its workload is parked at 0");

    Trace trace{.brief = true};
    const absl::StatusOr<Answer> answer =
        question_.request.ok() ? ask(question_, trace) : question_.request.status();
    if (trace.hpa) Read(*std::move(trace.hpa));
    const absl::Status& error = answer.ok() ? account_.wait : answer.status();
    status_.reason = ReasonOf(error);
    if (!error.ok() && !IsWait(error)) return Fail(error);
    status_.answered = error.ok();
    if (answer.ok() && answer->hpa.empty()) ReadPlain(*trace.metric, *answer);
    if (parked) return Say(HpaState::kOk, "its workload is at 0 until KEDA wakes it");

    if (const std::string obstacle = Starvation(); !obstacle.empty())
      return Say(HpaState::kStarved, obstacle);
    if (next_ > hpa_.max_replicas)
      return Say(HpaState::kAtMax, fmt::format("its load needs {} replicas, and maxReplicas is {}",
                                               status_.wanted.value_or(next_), hpa_.max_replicas));
    if (status_.reason == Reason::kNotAnswering) return Fail(error);
    if (!account_.not_answering.empty() && next_ <= status_.replicas) {
      return Say(HpaState::kBlind,
                 fmt::format("it holds, since {} may be too busy to answer a scrape",
                             ListSome(account_.not_answering)));
    }
    if (!error.ok()) return Say(HpaState::kScaling, std::string(MessageOf(error)));
    if (const std::string change = Change(); !change.empty())
      return Say(HpaState::kScaling, change);
    if (above_target_ && !status_.silent.empty()) {
      return Say(HpaState::kBlind,
                 PodsCounted(std::ssize(status_.silent)) +
                     " Ready with no sample, which holds it though the rest are above the target");
    }
    Say(HpaState::kOk, Rest());
  }

 private:
  void Say(HpaState state, std::string why) {
    status_.state = state;
    status_.why = std::move(why);
  }

  void Fail(const absl::Status& error) {
    status_.reason = ReasonOf(error);
    Say(IsRefusal(error) ? HpaState::kRefused : HpaState::kBlind, Excerpt(MessageOf(error), 800));
  }

  void Read(Trace::Hpa account) {
    account_ = std::move(account);
    status_.measured = account_.measured;
    status_.wanted = account_.wanted;
    status_.sent = account_.sent;
    status_.load = account_.load;
    status_.silent = account_.silent;
    status_.with_unused_gpu = account_.with_unused_gpu;
    // A settled HPA gets the rounded measurement, which may lie just inside its tolerance.
    next_ = account_.settled && account_.forecast ? account_.forecast->computed
                                                  : account_.wanted.value_or(next_);
    const double measured = account_.measured.value_or(0);
    above_target_ = measured > goal_.target && !goal_.Tolerates(measured / goal_.target);
  }

  // The controller makes of a plain answer what it will.
  void ReadPlain(const Metric& metric, const Answer& answer) {
    double sum = 0;
    for (const Item& item : answer.items) sum += item.value;
    const auto items = static_cast<double>(answer.items.size());
    const double value = goal_.source == MetricType::kPods ? sum / items : sum;
    const Seen seen = Latest();
    const bool per_replica =
        question_.listed != nullptr && goal_.DividesByStatus() && !metric.IsPercentage();
    status_.plain = true;
    status_.sent = value;
    status_.measured = metric.Round(
        metric.IsPercentage()
            ? sum / items
            : value / static_cast<double>(per_replica ? std::max<int64_t>(1, seen.status_replicas)
                                                      : 1));
    status_.load = metric.IsPercentage()
                       ? sum / items * static_cast<double>(std::max<int64_t>(1, seen.ready))
                       : sum;
    if (goal_.target <= 0) return;
    status_.wanted = next_ = Propose(goal_, seen, value, 1);
    // Only the Ready pods do the work that AverageValue divides among all.
    const double ratio =
        value / goal_.target /
        static_cast<double>(goal_.DividesByStatus() ? std::max<int64_t>(1, seen.ready) : 1);
    above_target_ = ratio > 1 && !goal_.Tolerates(ratio);
  }

  Seen Latest() const {
    const int64_t replicas = status_.replicas;
    if (!workload_.ok()) return {replicas, replicas, replicas, replicas, 0};
    const PodCounts counts = (*workload_)->counts.At(now_.instant).front();
    return {replicas, counts.status_replicas, counts.ready, counts.listed, counts.pending};
  }

  // Why it cannot get the pods that it needs, or "".
  std::string Starvation() const {
    const int64_t replicas = status_.replicas;
    if (replicas == 0 && next_ < 0 && !question_.trigger && hpa_.metrics.size() == 1)
      return "it is at 0, and a metric of its own pods cannot wake it";
    const bool none_serves = workload_.ok() && replicas > 0 && pods_.ready == 0;
    if (!above_target_ && !none_serves) return "";
    if (std::string obstacle = pods_.Obstacle(); !obstacle.empty()) return obstacle;
    if (workload_.ok() && pods_.live < replicas && pods_.ready == pods_.live &&
        pods_.leaving == 0 && now_.instant - hpa_.last_scale_time > kLongestCreation) {
      return fmt::format(
          "{} not created; `kubectl -n {} get events --field-selector reason=FailedCreate` shows "
          "any quota or other cause",
          PodsCounted(replicas - pods_.live), status_.namespace_name);
    }
    if (none_serves && !above_target_ && pods_.failing_probes == pods_.live && pods_.live > 0)
      return "every pod fails its readiness probe";
    if (next_ <= replicas || replicas >= hpa_.max_replicas) return "";
    if (hpa_.scale_up.select == ScalingRules::Select::kDisabled)
      return "behavior.scaleUp is Disabled";
    if (!account_.cannot_grow) return "";
    return fmt::format(
        "its load needs {} replicas, but with {} of {} Ready no answer could make it grow", next_,
        pods_.ready, replicas);
  }

  // What is under way, or "".
  std::string Change() const {
    const int64_t replicas = status_.replicas;
    const int64_t next = std::max(next_, MayShrink() ? hpa_.min_replicas : replicas);
    if (next_ >= 0 && next != replicas)
      return fmt::format("it has {} replicas, and wants {}", replicas, next);
    if (std::string obstacle = pods_.Obstacle(); !obstacle.empty()) return obstacle;
    if (workload_.ok() && pods_.ready < std::max(replicas, pods_.live))
      return PodsCounted(std::max(replicas, pods_.live) - pods_.ready) +
             (pods_.were_ready > 0 ? " not Ready" : " starting");
    if (account_.warming > 0) return PodsCounted(account_.warming) + " warming up";
    if (const int64_t extra = pods_.leaving + pods_.live - replicas; workload_.ok() && extra > 0)
      return PodsCounted(extra) + " leaving";
    return "";
  }

  bool MayShrink() const { return hpa_.scale_down.select != ScalingRules::Select::kDisabled; }

  std::string Rest() const {
    if (!status_.silent.empty())
      return PodsCounted(std::ssize(status_.silent)) +
             " Ready with no sample, and counted as the target";
    if (next_ < 0 && !question_.trigger) return "it has no pod to measure";
    if (next_ < 0) return "its HPA does not list this trigger, so only KEDA knows what it wants";
    if (next_ < status_.replicas && !MayShrink()) return "behavior.scaleDown is Disabled";
    return next_ < hpa_.min_replicas ? "it is at minReplicas"
                                     : "it has the replicas that its load needs";
  }

  const HpaQuestion& question_;
  const Moment now_;
  HpaStatus& status_;
  const Hpa& hpa_;
  const absl::StatusOr<const Workload*> workload_;
  PodSurvey pods_;
  Goal goal_;
  Trace::Hpa account_;
  // The count to which this metric leads the HPA, or -1 if that is unknown.
  int64_t next_ = -1;
  bool above_target_ = false;
};

// An HPA follows whichever of its metrics wants the most, so one that wants fewer may never get its
// way.
void AllowForOtherMetrics(const Hpa& hpa, std::span<HpaStatus> statuses) {
  const bool has_unknown = hpa.has_resource_metric || hpa.metrics.size() > statuses.size();
  const auto wants_fewer = [&](const HpaStatus& status) {
    return status.wanted && std::max(*status.wanted, hpa.min_replicas) < status.replicas;
  };
  if (!has_unknown && std::ranges::all_of(statuses, wants_fewer)) return;
  for (HpaStatus& status : statuses) {
    if (status.state != HpaState::kScaling || !wants_fewer(status) ||
        status.ready.value_or(status.replicas) != status.replicas)
      continue;
    status.state = HpaState::kOk;
    status.why = "it wants fewer replicas, but the HPA's other metrics have a say";
  }
}

}  // namespace

std::vector<HpaStatus> JudgeHpa(const std::string& namespace_name,
                                const std::shared_ptr<const Hpa>& hpa,
                                std::span<const HpaQuestion> questions, const World& world,
                                Asker ask) {
  std::vector<HpaStatus> statuses;
  for (const HpaQuestion& question : questions) {
    statuses.push_back({namespace_name, hpa, question.metric, question.index});
    Judge(question, world, statuses.back()).Run(ask);
  }
  AllowForOtherMetrics(*hpa, statuses);
  if (!std::ranges::all_of(statuses, &HpaStatus::answered)) {
    for (HpaStatus& status : statuses) status.answered = false;
  }
  return statuses;
}

void HeedController(HpaStatus& status, Instant answered_since, Instant now) {
  const Hpa& hpa = *status.hpa;
  if (!status.answered || hpa.controller_failure.empty() ||
      now - std::max(answered_since, hpa.failing_since) < kLongestRetry)
    return;
  status.state = HpaState::kRefused;
  status.why = "the HPA controller reports " + hpa.controller_failure;
}

}  // namespace usage_adapter
