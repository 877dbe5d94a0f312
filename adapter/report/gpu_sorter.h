#pragma once

#include <set>
#include <string>
#include <vector>

#include "history/spool.h"
#include "report/gpu_claims.h"
#include "report/reports.h"
#include "report/series_filter.h"

namespace usage_adapter {

// Stands for a label that a GPU lacks because no pod holds it.
inline constexpr const char* kNoPod = "(no pod)";

// Sorts the history's GPU series into the rows of a report, in two Spools. The first brings
// together all who claim a device on a day, whichever rows they are in. The second brings together
// each row's claims, with those that they compete with. Neither holds any sample.
class GpuSorter {
 public:
  // What a reader must be told of the series that count.
  struct Findings {
    std::set<std::string> unpriced_models{};
    std::set<const GpuPrices::Price*> used_prices{};
    std::set<std::string> labels_seen{};
    bool has_unsized_instances = false;
  };

  // `claims` are all on one device and day. A row's days come in order, and its devices together.
  using OnClaims = std::function<absl::Status(std::string_view row, Millis day,
                                              std::span<const GpuClaim> claims)>;

  // A row has the labels `by`. The other arguments must outlive the sorter.
  static absl::StatusOr<GpuSorter> Sort(const HistoryReader& history, const ReportRequest& request,
                                        std::vector<std::string> by);

  // In the order of the rows' labels, with GPUs that no pod holds last.
  absl::Status ForEach(const OnClaims& visit);
  static absl::StatusOr<ItemLabels> LabelsOf(std::string_view row);
  // For when there is no row: OK if the period is a gap, and else an error that says what the
  // history has.
  absl::Status CheckIsGap();

  const Findings& findings() const { return findings_; }

 private:
  GpuSorter(const HistoryReader& history, const ReportRequest& request, std::vector<std::string> by,
            SeriesFilter filter, Spool devices, Spool rows)
      : history_(&history),
        request_(&request),
        by_(std::move(by)),
        filter_(std::move(filter)),
        by_device_(std::move(devices)),
        by_row_(std::move(rows)) {}

  class DeviceDay;

  absl::Status ForEachSeries(const OnSeries& visit) const;
  absl::Status Add(const StoredSeries& series);
  absl::Status AddCover(const StoredSeries& series);
  // Says whether the series has any sample in the period.
  absl::StatusOr<bool> AddDays(const StoredSeries& series, const std::string& device,
                               GpuClaim claim, const std::string& row);
  absl::Status SortByRow();
  std::string RowOf(const ItemLabels& labels, bool is_unheld) const;

  const HistoryReader* history_;
  const ReportRequest* request_;
  std::vector<std::string> by_;
  SeriesFilter filter_;
  Spool by_device_;
  Spool by_row_;
  // Hashes of the workloads that have a series which names no GPU.
  std::vector<size_t> with_unnamed_;
  bool has_named_ = false;
  bool has_any_ = false;
  Findings findings_;
};

}  // namespace usage_adapter
