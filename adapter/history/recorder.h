#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "config/config_section.h"
#include "history/writer.h"
#include "os/clock.h"
#include "os/worker_pool.h"
#include "telemetry/log.h"

namespace usage_adapter {

struct HistoryOptions {
  static HistoryOptions Read(ConfigSection section);

  std::string path = "/var/lib/usage-adapter/history.db";
  absl::Duration retention = absl::Hours(400 * 24);
  // The pod labels that are recorded.
  std::vector<std::string> labels = {"team", "app", "app.kubernetes.io/name",
                                     "kueue.x-k8s.io/cluster-queue-name"};
};

// Writes polls to the history on a thread of its own. Whatever is wrong with the file costs only
// the history: it is logged and counted, and no caller waits.
class Recorder {
 public:
  // Polls are left out while those that wait take this much. One is taken whatever its size.
  static constexpr size_t kMostWaitingBytes = 32 << 20;

  Recorder(const Clock& clock, HistoryOptions options);

  // Before the first Submit(): hands each stored checkpoint to `restore`.
  void Restore(const std::function<absl::Status(const std::string& source,
                                                const std::string& checkpoint)>& restore);

  // Any thread may call these.
  void Submit(PollRecord poll);
  int64_t errors() const { return errors_; }
  const HistoryOptions& options() const { return options_; }

 private:
  absl::StatusOr<HistoryWriter*> Writer();
  void Record(const PollRecord& poll, const std::stop_token& stop);
  absl::Status Write(const PollRecord& poll, const std::stop_token& stop);
  absl::Status KeepHouse(HistoryWriter& writer, const std::stop_token& stop);

  const Clock& clock_;
  const HistoryOptions options_;
  std::optional<HistoryWriter> writer_;
  // Why the file will not be tried again.
  absl::Status refusal_;
  Instant next_count_ = Instant::InfinitePast();
  Instant next_tidy_ = Instant::InfinitePast();
  bool told_of_delay_ = false;
  HealthLog log_;
  HealthLog tidy_log_;
  std::atomic<int64_t> errors_ = 0;
  std::atomic<bool> behind_ = false;
  std::atomic<size_t> waiting_bytes_ = 0;
  WorkerPool worker_{1, kMostWaitingBytes / sizeof(PollRecord)};
};

}  // namespace usage_adapter
