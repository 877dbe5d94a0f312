#pragma once

#include <list>
#include <span>
#include <string>
#include <vector>

#include "query/described_pods.h"
#include "query/plan.h"
#include "snapshots/world.h"

namespace usage_adapter {

// A series, joined with what the cluster knows of it. It points into a World.
struct SeriesRow {
  // How long after something a sample must be dated to hold nothing from before it.
  absl::Duration WarmUp() const;
  absl::Duration MaxAge() const { return source->MaxAge(points); }

  const SourceSnapshot* source = nullptr;
  const Metric* metric = nullptr;
  const Series* series = nullptr;
  // Null where there is no cluster.
  const ClusterView* cluster = nullptr;
  // Null too for a node's series, and for a pod that is gone.
  const NamespaceView::PodEntry* pod = nullptr;
  const PointHistory* points = nullptr;
  HeldPoint sample{};
};

// A row has none if the key's value is unknown, and several where workloads' selectors overlap.
std::vector<std::string_view> ValuesOf(const SelectorKey& key, const SeriesRow& row);
bool Accepts(const Filter& filter, const SeriesRow& row);
// Whether the plan's workload keys leave in this pod, whatever its series may be.
bool SelectsPod(const Plan& plan, const NamespaceView::PodEntry& entry);

// Decides, for one request, which series count and what each one's sample is. Every row that it is
// offered ends up in the trace, counted or with the reason why not.
class Sampler {
 public:
  // `trace` may be null.
  Sampler(const Plan& plan, const World& world, DescribedPods described, Trace* trace);

  const Plan& plan() const { return plan_; }
  const World& world() const { return world_; }
  const DescribedPods& described() const { return described_; }
  // Null unless the caller wants one.
  Trace* trace() const { return trace_; }

  // Every row that the request may read.
  std::vector<SeriesRow> RowsInScope() const;
  void AppendRowsOfPod(std::string_view pod, std::vector<SeriesRow>& rows) const;

  // Why a row's pod or node no longer counts, or "".
  std::string_view WhyGone(const SeriesRow& row) const;

  // Which of a row's points may be used.
  struct Cuts {
    Instant not_before = Instant::InfinitePast();
    // A window reaches back no further than this.
    Instant window_start = Instant::InfinitePast();
    // Without a window, snapshots are averaged back to this time, over a minute at most.
    Instant snapshots_start = Instant::InfiniteFuture();
  };

  // Whether the row would count, if the selector picked it.
  bool HasSample(const SeriesRow& row, Instant not_before) const;
  // Fills in the row's sample. False if it does not count.
  bool Sample(SeriesRow& row, const Cuts& cuts);
  bool Sample(SeriesRow& row) { return Sample(row, {}); }
  void LeaveOut(const SeriesRow& row, std::string_view reason);
  // Lists in the trace each series in scope whose newest value was impossible.
  void TraceImpossible() const;
  // Keeps and counts the freshest row of each GPU, and each pod's own share of it.
  void CountEachGpuOnce(std::vector<SeriesRow>& rows);

  // These two have the answer tell of the pods that failed: one, or all that the plan selects. The
  // first gives why, or OK.
  absl::Status NoteFailureOf(std::string_view namespace_name, std::string_view pod);
  void NoteFailuresInScope();
  // An error if any of those took too long.
  absl::Status CheckAllAnswer() const;

  // An error if the sampled series are all shorter than the window.
  absl::Status CheckWindow() const;
  // The newest point among the selected rows that were too old, or InfinitePast.
  Instant newest_stale() const { return newest_stale_; }
  // The longest WarmUp() of the rows that were sampled.
  absl::Duration warm_up() const { return warm_up_; }
  // What is wrong with the sources that the plan reads, and with the pods that were noted.
  std::vector<std::string> SourceFailures() const;
  // Those, and what is amiss with the rows that counted.
  std::vector<std::string> Warnings() const;

 private:
  bool IsSelected(const SourceSnapshot& source, const PodFailure& failure) const;
  void DropFallback(std::vector<SeriesRow>& rows) const;
  void AppendRows(const SourceSnapshot& source, std::span<const HeldSeries> series,
                  std::vector<SeriesRow>& rows) const;
  void AppendSharedGpu(const std::string& namespace_name, const NamespaceView::PodEntry& entry,
                       std::vector<SeriesRow>& rows) const;
  bool IsOfEarlierPod(const SeriesRow& row) const;
  void Record(const SeriesRow& row, HeldPoint sample, std::string_view left_out);

  const Plan& plan_;
  const World& world_;
  const DescribedPods described_;
  Trace* trace_;
  // What AppendSharedGpu() has made, for rows to point to.
  mutable std::list<Series> borrowed_;
  std::vector<absl::Status> failed_pods_;
  const bool leaves_out_tpus_;
  // These are of the plan's namespace: its objects, or null with no cluster, and each source's
  // series.
  const NamespaceView* view_;
  std::vector<std::span<const HeldSeries>> in_namespace_;
  bool shares_unseen_ = false;
  absl::Duration longest_series_;
  absl::Duration warm_up_;
  Instant newest_stale_ = Instant::InfinitePast();
};

// Takes out the rows that only repeat a pod's series as another source or another of Prometheus's
// jobs scraped them, and returns them.
std::vector<SeriesRow> TakeRepeatedScrapes(std::vector<SeriesRow>& rows);

// The mean of the rows' samples, at the time of the oldest. `rows` is not empty.
HeldPoint MeanOf(std::span<const SeriesRow> rows);

// The same for one pod's rows, except that counts are added.
HeldPoint SampleOfPod(const Metric& metric, std::span<const SeriesRow> rows);

// What the selected series measure, with nothing filled in: one item, or one for each value of
// `by`.
absl::StatusOr<Answer> PlainAnswer(Sampler& sampler);

// Whether the plan selects this running pod, which has no sample though it holds a GPU or has
// reported before.
bool IsSilent(const Sampler& sampler, const NamespaceView::PodEntry& entry);
// Names the workloads, as NAMESPACE/KIND/NAME, that the plan selects and that have running pods
// which should report but do not. An answer by workload has no item for them.
std::vector<std::string> SilentWorkloads(const Sampler& sampler);
std::string WarningOfSilent(const Metric& metric, std::vector<std::string> workloads);

// A 503 if a source is failing or its samples have grown old; otherwise OK. `subject` is what has
// no sample, such as "Deployment/web".
absl::Status BlameSources(const Sampler& sampler, std::string_view subject);

// A 400 for a key that none of a user's series has. Only the data can show that.
absl::Status CheckResultLabels(const Sampler& sampler);

// For a plain answer: the sources' fault, or else a 404 that says what exists.
absl::Status ExplainNoData(const Sampler& sampler);

}  // namespace usage_adapter
