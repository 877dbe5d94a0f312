#pragma once

#include <atomic>
#include <optional>
#include <set>
#include <string>

#include "config/config_section.h"
#include "history/history.h"
#include "os/clock.h"
#include "os/worker_pool.h"
#include "telemetry/log.h"

namespace usage_adapter {

struct HistoryOptions {
  static HistoryOptions Read(ConfigSection section) {
    HistoryOptions options;
    section.Read("path", options.path);
    if (options.path.empty()) section.Refuse("path", "name a file, such as history.db");
    options.path = section.PathTo(options.path);
    section.Read("retention", options.retention, absl::Hours(24));
    return options;
  }

  std::string path = "/var/lib/usage-adapter/history.db";
  absl::Duration retention = absl::Hours(400 * 24);
};

// Writes polls to the history on a thread of its own. Whatever is wrong with the file costs only
// the history: it is logged and counted, and no caller waits.
class Recorder {
 public:
  Recorder(const Clock& clock, HistoryOptions options);

  // Before the first Submit(): hands each stored checkpoint to `restore`.
  void Restore(const std::function<absl::Status(const std::string& source,
                                                const std::string& checkpoint)>& restore);

  // Any thread may call these.
  void Submit(PollRecord poll);
  int64_t errors() const { return errors_; }

 private:
  absl::StatusOr<HistoryWriter*> Writer();
  absl::Status Write(PollRecord& poll);

  const Clock& clock_;
  const HistoryOptions options_;
  std::optional<HistoryWriter> writer_;
  // Why the file will not be tried again.
  absl::Status refusal_;
  // The sources whose totals carry on from the stored ones.
  std::set<std::string> continuing_;
  Instant tidied_ = Instant::InfinitePast();
  HealthLog log_;
  std::atomic<int64_t> errors_ = 0;
  std::atomic<bool> behind_ = false;
  WorkerPool worker_{1, 32};
};

}  // namespace usage_adapter
