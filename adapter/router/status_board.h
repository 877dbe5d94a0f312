#pragma once

#include <memory>
#include <vector>

#include "base/mutex.h"
#include "hpa/status.h"
#include "os/clock.h"

namespace usage_adapter {

class Router;

// Whose HPAs ask this adapter.
struct Clientele {
  std::vector<ApiGroup> groups{};
  bool keda = false;
  // It is not known who holds the groups, so a metric that we lack is taken for another adapter's.
  bool only_our_metrics = false;

  bool operator==(const Clientele&) const = default;
};

// The state of every HPA that the adapter serves, and how each came to it. Its router has a
// cluster. Any thread may call it but the serving one, since a pass takes as long as answering
// every HPA once.
class StatusBoard {
 public:
  struct Row {
    HpaStatus status;
    Instant since{};
    // When it last went from well to trouble. A change from one trouble to another does not count.
    Instant trouble_since{};
    // When its HPA's questions last began to get values.
    Instant answered_since{};
    // It is blind only because the adapter is still fetching its first data.
    bool awaits_data = false;
    // The last few, oldest first.
    std::shared_ptr<const std::vector<StateChange>> changes{};
  };
  // In the order of namespace, HPA and metric.
  using Rows = std::vector<Row>;

  // A command that asks once `waits` for what pass-through has yet to fetch.
  StatusBoard(const Clock& clock, bool waits) : clock_(clock), waits_(waits) {}

  void SetClientele(Clientele clientele);
  // Judges every HPA again, unless that would take more than 1 / `sparing` of a core.
  std::shared_ptr<const Rows> Refresh(const Router& router, int sparing);
  // The same, but while nothing is happening it judges them only as often as they ask.
  std::shared_ptr<const Rows> Tend(const Router& router, int sparing);
  std::shared_ptr<const Rows> rows() const { return rows_.Get(); }

  // The answer to a plan of hpa_status.
  absl::StatusOr<Answer> Ask(const Router& router, const Plan& plan, Trace* trace);

 private:
  Rows JudgeAll(const Router& router, const World& world, const Clientele& clientele) const;
  absl::StatusOr<Answer> AskFor(const Router& router, const HpaQuestion& question, Trace& trace,
                                bool& awaits_data) const;
  Trace::Behind Explain(const Router& router, const Row& row) const;

  const Clock& clock_;
  const bool waits_;
  Published<Rows> rows_;
  // It is held for the whole of a pass.
  Mutex mutex_;
  Clientele clientele_ ABSL_GUARDED_BY(mutex_);
  Instant judged_at_ ABSL_GUARDED_BY(mutex_) = Instant::InfinitePast();
  // The snapshots that the last pass read, and whether it found every state to have lasted.
  std::vector<std::weak_ptr<const void>> judged_from_ ABSL_GUARDED_BY(mutex_);
  bool calm_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Duration took_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace usage_adapter
