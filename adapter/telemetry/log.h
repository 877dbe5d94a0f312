// What the adapter says about itself: its log (here), and the figures on /metrics. A task that
// repeats reports through a HealthLog, so that an outage is one line when it starts and one when it
// ends.

#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"
#include "os/clock.h"

namespace usage_adapter {

enum class LogLevel { kInfo, kWarning };
enum class LogFormat { kText, kJson };

// Text unless set. Call it before any thread starts.
void SetLogFormat(LogFormat format);

// One line on standard error. Any thread may call it.
void WriteLog(LogLevel level, std::string_view message);

template <typename... Args>
void LogInfo(fmt::format_string<Args...> format, Args&&... args) {
  WriteLog(LogLevel::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void LogWarning(fmt::format_string<Args...> format, Args&&... args) {
  WriteLog(LogLevel::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

// Logs when a repeated task starts to fail, fails differently or recovers, and not in between. A
// task that flaps, or whose error never reads the same, gets a few lines a minute. For one thread.
class HealthLog {
 public:
  explicit HealthLog(std::string task) : task_(std::move(task)) {}

  // Returns whether it logged.
  bool Record(const absl::Status& outcome, Instant now = SystemClock().Now());

 private:
  std::string task_;
  absl::Status logged_;
  Instant minute_began_ = Instant::InfinitePast();
  int failures_this_minute_ = 0;
};

}  // namespace usage_adapter
