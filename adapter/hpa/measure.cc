#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "base/text.h"
#include "hpa/steering.h"

namespace usage_adapter {
namespace {

// One pod, and its stretch of all the rows.
struct PodRows {
  const Pod* pod;
  // A replica is one pod, or for a LeaderWorkerSet a leader and then its workers.
  bool leads;
  ptrdiff_t first;
  ptrdiff_t last;
};

// A sample covers the time before it, when the pod may still have been loading its model.
Instant WarmFrom(const Pod& pod, absl::Duration warm_up) {
  return pod.first_ready.value_or(Instant::InfiniteFuture()) + warm_up;
}

struct Timing {
  absl::Duration warm_up{};
  absl::Duration max_age{};
};

// Those of the slowest source that the plan reads.
Timing TimingOf(const Plan& plan, const World& world) {
  Timing timing;
  for (const auto& source : world.sources) {
    if (source->Find(plan.metric->feed) == nullptr || !plan.Admits(Field::kSource, source->name))
      continue;
    timing = {std::max(timing.warm_up, 2 * source->interval),
              std::max(timing.max_age, source->MaxAge())};
  }
  return timing;
}

// One sample of 0 proves nothing, so a GPU must have read 0 for as long as its samples are held.
bool HasUnusedGpu(std::span<const SeriesRow> rows) {
  constexpr double kBusy = 10;
  const auto is_busy = [](const SeriesRow& row) {
    return !row.series->gpu.empty() && row.sample.value >= kBusy;
  };
  const auto is_unused = [](const SeriesRow& row) {
    return row.sample.value == 0 &&
           std::ranges::all_of(row.points->After(Instant::InfinitePast()),
                               [](const HeldPoint& point) { return point.value == 0; });
  };
  return std::ranges::any_of(rows, is_busy) && std::ranges::any_of(rows, is_unused);
}

// The key that is likeliest to have left out a workload's own samples.
std::string KeyToShow(const Plan& plan) {
  const auto of_hardware = std::ranges::find(plan.filters, SelectorKey::Group::kHardware,
                                             [](const Filter& filter) { return filter.key.group; });
  return of_hardware == plan.filters.end() ? "pod" : of_hardware->key.name;
}

// Measures a workload's own pods, one replica after another.
class OwnSurvey {
 public:
  OwnSurvey(Sampler& sampler, const Binding& binding, Trace::Hpa* account)
      : sampler_(sampler),
        binding_(binding),
        account_(account),
        metric_(*sampler.plan().metric),
        // The measurement is one pod's figure, so a sum is read as the mean.
        reducer_(sampler.plan().reducer == kSum ? kMean : sampler.plan().reducer) {}

  absl::StatusOr<Measurement> Run() && {
    GatherRows();
    values_.reserve(pods_.size());
    rows_of_value_.reserve(pods_.size());
    counted_.reserve(all_rows_.size());
    for (auto leader = pods_.begin(); leader != pods_.end();) {
      const auto next = std::ranges::find_if(leader + 1, pods_.end(), &PodRows::leads);
      Survey({std::exchange(leader, next), next});
    }
    if (sampler_.trace() != nullptr) TraceOtherPods();
    if (account_ != nullptr) {
      account_->silent.assign(measurement_.silent.begin(), measurement_.silent.end());
      account_->warming = warming_;
    }
    if (values_.empty()) return ExplainNoSample();
    // A window that is cut short on purpose is not held against the series.
    if (cuts_.window_start <= measurement_.time - sampler_.plan().window)
      RETURN_IF_ERROR(sampler_.CheckWindow());
    measurement_.value = reducer_ == kMean ? WeightedMean() : reducer_.Apply(values_);
    measurement_.look_back += sampler_.plan().window;
    return std::move(measurement_);
  }

 private:
  // Every pod's window starts where that of the newest pod with a sample does. Older points hold
  // load that has since moved to that pod, and would count it twice.
  void GatherRows() {
    const Workload& workload = *binding_.workload;
    pods_.reserve(workload.pods.size());
    all_rows_.reserve(workload.pods.size());
    const auto gather = [&](const Pod* pod, bool leads) {
      const auto first = std::ssize(all_rows_);
      sampler_.AppendRowsOfPod(pod->name, all_rows_);
      pods_.push_back({pod, leads, first, std::ssize(all_rows_)});
      for (const SeriesRow& row : all_rows_ | std::views::drop(first)) {
        const Instant warm = WarmFrom(*pod, row.WarmUp());
        if (pod->IsServing() && row.points->newest().time >= warm)
          cuts_.window_start = std::max(cuts_.window_start, warm);
      }
    };
    for (size_t i = 0; i < workload.pods.size(); ++i) {
      gather(workload.pods[i], /*leads=*/true);
      if (workload.workers.empty()) continue;
      for (const Pod* worker : workload.workers[i]) gather(worker, /*leads=*/false);
    }
    cuts_.snapshots_start =
        std::max({cuts_.window_start, workload.ready.changed(), binding_.hpa->last_scale_time});
  }

  void Survey(std::span<const PodRows> replica) {
    bool carries = false;
    double sum = 0;
    int picked = 0;
    const auto first_row = std::ssize(counted_);
    // A request describes a group of pods by its leader.
    const bool described = sampler_.described().Has(*replica.front().pod);
    for (const PodRows& one : replica) {
      rows_.assign(all_rows_.begin() + one.first, all_rows_.begin() + one.last);
      carries = SamplePod(*one.pod, rows_, described) || carries;
      if (rows_.empty()) continue;
      if (account_ != nullptr && HasUnusedGpu(rows_))
        account_->with_unused_gpu.push_back(one.pod->name);
      const HeldPoint sample = SampleOfPod(metric_, rows_);
      measurement_.time = std::min(measurement_.time, sample.time);
      sum += sample.value;
      ++picked;
      for (const SeriesRow& row : rows_) counted_.push_back(row.series);
    }
    if (carries) ++measurement_.carriers;
    NoteSilence(*replica.front().pod, carries);
    if (picked == 0) return;
    values_.push_back(sum / picked);
    rows_of_value_.emplace_back(first_row, std::ssize(counted_));
  }

  void NoteSilence(const Pod& pod, bool carries) {
    const absl::Status failure =
        pod.IsLive() ? sampler_.NoteFailureOf(sampler_.plan().namespace_name, pod.name)
                     : absl::OkStatus();
    if (ReasonOf(failure) == Reason::kNotAnswering) {
      measurement_.may_be_more = true;
      if (account_ != nullptr) account_->not_answering.push_back(pod.name);
    }
    if (carries || !pod.IsServing()) return;
    measurement_.silent.emplace_back(pod.name);
    silent_.push_back(&pod);
    if (failure.ok() && IsTooNew(pod)) ++warming_;
  }

  bool IsTooNew(const Pod& pod) const {
    const Timing timing = TimingOf(sampler_.plan(), sampler_.world());
    if (sampler_.world().now.instant < WarmFrom(pod, timing.warm_up + timing.max_age)) return true;
    // Its HPA may be newer than the last poll.
    std::vector<SeriesRow> rows;
    if (metric_.asks_pods) sampler_.AppendRowsOfPod(pod.name, rows);
    return metric_.asks_pods && rows.empty();
  }

  // Keeps the rows that the selector picks and that count. Returns whether any row counts, picked
  // or not: one instance's GPU stands for the whole workload.
  bool SamplePod(const Pod& pod, std::vector<SeriesRow>& rows, bool described) {
    if (pod.IsLive() && !pod.ready && !IsOverloaded(pod, rows)) {
      for (const SeriesRow& row : std::exchange(rows, {}))
        sampler_.LeaveOut(row, "its pod is not Ready");
      return false;
    }
    bool carries = false;
    size_t kept = 0;
    for (SeriesRow& row : rows) {
      cuts_.not_before = WarmFrom(pod, row.WarmUp());
      if (!described) sampler_.LeaveOut(row, "its pod is not one that the request describes");
      const bool picked = described && sampler_.Sample(row, cuts_);
      if (!picked && !sampler_.HasSample(row, cuts_.not_before)) continue;
      carries = true;
      measurement_.look_back = std::max(measurement_.look_back, row.MaxAge());
      if (picked) rows[kept++] = row;
    }
    rows.resize(kept);
    sampler_.CountEachGpuOnce(rows);
    return carries;
  }

  // Overload fails readiness probes, and must not hide itself. Any reducer but the mean would let
  // one sick pod stand for all the others.
  bool IsOverloaded(const Pod& pod, std::span<const SeriesRow> rows) const {
    std::vector<SeriesRow> warm;
    for (const SeriesRow& row : rows) {
      if (!sampler_.HasSample(row, WarmFrom(pod, row.WarmUp()))) continue;
      warm.emplace_back(row).sample = row.points->newest();
    }
    TakeRepeatedScrapes(warm);
    return reducer_ == kMean && !warm.empty() &&
           SampleOfPod(metric_, warm).value > binding_.goal.target;
  }

  // Pods that each repeat one shared GPU's figure weigh as one pod, so that the GPU counts once.
  double WeightedMean() const {
    const auto repeats = [](const Series* series) {
      return !series->own_share && !series->gpu.empty();
    };
    // Equal names share their text, so its address stands for the GPU.
    std::vector<const std::string*> gpus;
    gpus.reserve(counted_.size());
    for (const Series* series : counted_) {
      if (repeats(series)) gpus.push_back(&series->gpu.str());
    }
    std::ranges::sort(gpus);
    const auto sharers = [&](const Series* series) {
      return static_cast<double>(std::ranges::equal_range(gpus, &series->gpu.str()).size());
    };
    double sum = 0;
    double weights = 0;
    for (size_t i = 0; i < values_.size(); ++i) {
      const auto [first, last] = rows_of_value_[i];
      double weight = 0;
      for (const Series* series : std::span(counted_.begin() + first, counted_.begin() + last)) {
        weight += (repeats(series) ? 1 / sharers(series) : 1.0) / static_cast<double>(last - first);
      }
      sum += weight * values_[i];
      weights += weight;
    }
    return sum / weights;
  }

  // Answering never looks at these, but whoever asks why wants to see that they do not count.
  void TraceOtherPods() {
    const Workload& workload = *binding_.workload;
    std::set<const Pod*> own(workload.pods.begin(), workload.pods.end());
    for (const auto& group : workload.workers) own.insert(group.begin(), group.end());
    for (const SeriesRow& row : sampler_.RowsInScope()) {
      if (row.series->namespace_name != sampler_.plan().namespace_name) continue;
      if (row.pod == nullptr) {
        sampler_.LeaveOut(row, sampler_.WhyGone(row));
      } else if (!own.contains(row.pod->pod.get())) {
        sampler_.LeaveOut(row, "its pod is not one of the HPA's");
      }
    }
  }

  // Whether the pods that might have had a sample are too new to have one.
  bool AreWarmingUp() const {
    return measurement_.carriers > 0 ? warming_ > 0 : warming_ == std::ssize(silent_);
  }

  absl::Status ExplainNoSample() const {
    RETURN_IF_ERROR(sampler_.CheckAllAnswer());
    const std::string workload = binding_.hpa->target.ToString();
    const std::string_view noun = metric_.wording.sample;
    // One exporter that is down somewhere says nothing of these pods.
    const auto is_down = [&](const auto& source) {
      const Feed& feed = source->FeedOf(metric_);
      return feed.Failed() && !feed.partial && sampler_.plan().Admits(Field::kSource, source->name);
    };
    const bool waits = AreWarmingUp() && std::ranges::none_of(sampler_.world().sources, is_down);
    if (!waits) RETURN_IF_ERROR(BlameSources(sampler_, workload));
    if (measurement_.carriers == 0 && silent_.empty()) {
      return Unavailable.Because(Reason::kNoReadyPod)(
          "{} has no Ready pod, and only Ready pods count. Check its pods", workload);
    }
    const ErrorMaker error = Unavailable.Because(waits ? Reason::kNoWarmSample : Reason::kNoSample);
    for (const auto& source : sampler_.world().sources) {
      const std::span impossible =
          source->FeedOf(metric_).series->ImpossibleIn(sampler_.plan().namespace_name);
      for (const Series& series : impossible) {
        if (!std::ranges::binary_search(silent_, series.pod, {}, &Pod::name)) continue;
        const double value = series.points.front().value;
        return error(
            "{} has no valid {} sample: source {} gives {} for pod {}, which is impossible. Check "
            "{} and the source's data",
            workload, noun, source->name, std::isnan(value) ? "NaN" : fmt::format("{:.10g}", value),
            series.pod.str(), metric_.wording.if_impossible);
      }
    }
    if (measurement_.carriers > 0) {
      return error(
          "{} pods of {} have samples, but the selector {} picks none of them. Ask with by={} to "
          "see what they have",
          measurement_.carriers, workload, Excerpt(sampler_.plan().selector.ToString()),
          KeyToShow(sampler_.plan()));
    }
    return error(
        "none of the {} Ready pods of {} has a {} sample taken two source intervals after it "
        "became Ready. {}",
        silent_.size(), workload, noun,
        waits ? (metric_.asks_pods ? "That takes a few seconds" : "New pods need a few minutes")
              : metric_.wording.if_silent);
  }

  Sampler& sampler_;
  const Binding& binding_;
  Trace::Hpa* account_;
  const Metric& metric_;
  const Reducer reducer_;
  Sampler::Cuts cuts_;
  std::vector<PodRows> pods_;
  std::vector<SeriesRow> all_rows_;
  // Those of the pod that is being surveyed.
  std::vector<SeriesRow> rows_;
  Measurement measurement_{.time = Instant::InfiniteFuture()};
  std::vector<const Pod*> silent_;
  // How many of those are too new to have a sample.
  int64_t warming_ = 0;
  // There is a value for each replica that the selector picks, made of a stretch of `counted_`.
  std::vector<double> values_;
  std::vector<std::pair<ptrdiff_t, ptrdiff_t>> rows_of_value_;
  std::vector<const Series*> counted_;
};

}  // namespace

absl::StatusOr<Measurement> MeasureOwn(Sampler& sampler, const Binding& binding,
                                       Trace::Hpa* account) {
  return OwnSurvey(sampler, binding, account).Run();
}

Measurement MeasurePool(const Plan& plan, const World& world, const Binding& binding,
                        const Item& item, absl::Duration warm_up) {
  const Timing timing = TimingOf(plan, world);
  const Instant sampled = world.now.InstantOf(item.time);
  // A pod that came during the window carried only part of what the window holds.
  const auto carries = [&](const Pod* pod) {
    return pod->IsServing() &&
           WarmFrom(*pod, std::max(warm_up, timing.warm_up)) <= sampled - plan.window;
  };
  return {.value = plan.metric->unit == Unit::kPercent ? std::min(item.unrounded, 100.0)
                                                       : item.unrounded,
          .carriers = std::ranges::count_if(binding.workload->pods, carries),
          .time = sampled,
          .look_back = timing.max_age + plan.window};
}

}  // namespace usage_adapter
