// The yarn source. A fetcher gets a ResourceManager's four replies, or saved ones. scheduler.h and
// apps.h decode them, usage.h works out the percentages and counts, and the ledger turns
// applications' preemptions into totals for each queue. past.h estimates the time before the
// history began. Only the fetcher does I/O.

#pragma once

#include <memory>

#include "sources/common/source.h"
#include "sources/yarn/app_ledger.h"
#include "sources/yarn/fetcher.h"
#include "sources/yarn/past.h"
#include "sources/yarn/usage.h"

namespace usage_adapter {

const SourceType& YarnType();

// Polls a YARN cluster. A reply that fails costs only the metrics that need it.
class YarnSource final : public Source {
 public:
  YarnSource(const Clock& clock, std::unique_ptr<YarnFetcher> fetcher,
             std::optional<CountedResources> counted, SourceLimits limits);

  absl::StatusOr<PollResult> Poll(const PollContext& context) override;
  absl::Status Restore(const std::string& checkpoint) override;
  absl::StatusOr<Estimates> EstimatePast(const std::optional<SavedPast>& saved) override;

 private:
  absl::StatusOr<YarnToday> ReadToday(bool with_apps);
  // An error names the URL or the file.
  template <typename T>
  absl::StatusOr<T> Read(const std::string& endpoint, const std::string& query,
                         const JsonFields& keep, absl::StatusOr<T> (*decode)(Json),
                         const std::stop_token& stop);
  absl::Status AddTotals(Scheduler& scheduler, const std::stop_token& stop);
  void RememberShape(const absl::StatusOr<Scheduler>& scheduler, const std::stop_token& stop);
  absl::StatusOr<std::vector<YarnApp>> ListApps(const std::string& query, JsonFields keep,
                                                const std::stop_token& stop);
  absl::StatusOr<std::vector<YarnApp>> ReadApps(const std::stop_token& stop);
  // Says how many of the scheduler's applications `apps` lacks, if it lacks any. They were asked
  // for at `began`.
  static std::optional<std::string> Unlisted(const Scheduler& scheduler,
                                             const std::vector<YarnApp>& apps, absl::Time began);
  QueueReadings ReadPreemptions(const absl::StatusOr<Scheduler>& scheduler,
                                absl::StatusOr<std::vector<YarnApp>>& apps,
                                std::optional<int64_t> active_since, absl::Time began);

  const Clock& clock_;
  const std::unique_ptr<YarnFetcher> fetcher_;
  Calculator calculator_;
  const SourceLimits limits_;
  // From the last good replies.
  QueueTree tree_;
  bool fifo_ = false;
  bool has_labels_ = false;
  AppLedger ledger_;
};

}  // namespace usage_adapter
