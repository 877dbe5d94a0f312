#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "base/mutex.h"
#include "kube/client/kube_api.h"
#include "model/hpa_state.h"
#include "model/workloads.h"
#include "telemetry/log.h"

namespace usage_adapter {

// What an Event is to say of one metric of one HPA.
struct TroubleReport {
  ObjectKey hpa{};
  std::string uid{};
  std::string metric{};
  HpaState state = HpaState::kBlind;
  std::string message{};
  // When the spell began, or for one that goes on, now.
  absl::Time time{};
  // Since when this replica had seen the HPA in other states. An Event from after that is another
  // replica's for the same spell. InfinitePast never adds to the count.
  absl::Time clear_since = absl::InfinitePast();
  // How many spells have begun since the Event was last written.
  int64_t spells = 1;
};

// Writes Warning Events on HPAs, a few a second. Each trouble of each metric has one Event, whose
// name every replica works out alike.
class EventWriter {
 public:
  // The API server drops an Event after an hour, so that of a long spell is to be submitted again
  // this often.
  static constexpr absl::Duration kRenewal = absl::Minutes(20);

  EventWriter(const Clock& clock, KubeApi& api) : clock_(clock), api_(api) {}

  // Writes from now on, on a thread of its own.
  void Start();
  // Never blocks. A report joins one of the same Event that still waits, so the queue is no longer
  // than the HPAs are many. Any thread may call it.
  void Submit(TroubleReport report);
  // Writes the next report, if there is one, and returns how long to pause.
  absl::Duration Step(const std::stop_token& stop = {});

  int64_t errors() const { return errors_; }

 private:
  std::optional<TroubleReport> Take();
  absl::Status Write(const TroubleReport& report, const std::stop_token& stop);

  const Clock& clock_;
  KubeApi& api_;
  std::atomic<int64_t> errors_ = 0;

  // Only Step() uses these.
  HealthLog log_{"writing Events on HPAs"};
  int failures_ = 0;
  // When the writes so far would have ended, if each had waited its turn.
  Instant paid_until_ = Instant::InfinitePast();
  std::string last_namespace_;

  Mutex mutex_;
  std::condition_variable_any submitted_;
  // By namespace, and then by the Event's name.
  std::map<std::string, std::map<std::string, TroubleReport>> waiting_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace usage_adapter
