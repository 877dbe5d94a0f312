#pragma once

#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "query/gpu_query.h"

namespace usage_adapter {

// Decides, for one request, which series count and what each one's sample is. Every row that it is
// offered ends up in the trace, counted or with the reason why not.
class Sampler {
 public:
  // `trace` may be null.
  Sampler(const GpuQuery& query, const World& world, Trace* trace);

  const GpuQuery& query() const { return query_; }
  const World& world() const { return world_; }
  // Null unless the caller wants one.
  Trace* trace() const { return trace_; }

  // Every row that the request may read.
  std::vector<SeriesRow> RowsInScope() const;
  void AppendRowsOfPod(std::string_view pod, std::vector<SeriesRow>& rows) const;

  // Why a row's pod or node no longer counts, or "".
  std::string_view WhyGone(const SeriesRow& row) const;

  // Fills in the row's sample. False if it does not count, as when it has no point at or after
  // `not_before`. A window reaches back no further than `window_start`.
  bool Sample(SeriesRow& row, absl::Time not_before = absl::InfinitePast(),
              absl::Time window_start = absl::InfinitePast());
  void LeaveOut(const SeriesRow& row, std::string_view reason);
  // Keeps and counts the freshest row of each GPU, and each pod's own share of it.
  void CountEachGpuOnce(std::vector<SeriesRow>& rows);

  // An error if the sampled series are all shorter than the window.
  absl::Status CheckWindow() const;
  // The newest point among the selected rows that were too old, or InfinitePast.
  absl::Time newest_stale() const { return newest_stale_; }
  // What is wrong with the sources that the request reads.
  std::vector<std::string> SourceFailures() const;

 private:
  void AppendRows(const SourceSnapshot& source, std::span<const HeldSeries> series,
                  std::vector<SeriesRow>& rows) const;
  void AppendSharedGpu(const std::string& namespace_name, const NamespaceView::PodEntry& entry,
                       std::vector<SeriesRow>& rows) const;
  void Record(const SeriesRow& row, Point sample, std::string_view left_out);

  const GpuQuery& query_;
  const World& world_;
  Trace* trace_;
  // What AppendSharedGpu() has made, for rows to point to.
  mutable std::list<Series> borrowed_;
  absl::Duration longest_series_;
  absl::Time newest_stale_ = absl::InfinitePast();
};

// The mean of the rows' samples, at the time of the oldest. `rows` is not empty.
Point MeanOf(std::span<const SeriesRow> rows);

// The same for one pod's rows, except that counts are added.
Point SampleOfPod(const Metric& metric, std::span<const SeriesRow> rows);

}  // namespace usage_adapter
