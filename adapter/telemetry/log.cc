#include "telemetry/log.h"

#include <nlohmann/json.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/json.h"
#include "base/text.h"

namespace usage_adapter {
namespace {

struct Log {
  Log() { SetFormat(LogFormat::kText); }

  void SetFormat(LogFormat chosen) {
    format = chosen;
    logger.set_pattern(format == LogFormat::kText
                           ? "%Y-%m-%dT%H:%M:%S.%eZ %l %v"
                           : R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                       spdlog::pattern_time_type::utc);
  }

  LogFormat format = LogFormat::kText;
  spdlog::logger logger{"", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
};

Log& TheLog() {
  static Log log;
  return log;
}

}  // namespace

void SetLogFormat(LogFormat format) { TheLog().SetFormat(format); }

void WriteLog(LogLevel level, std::string_view message) {
  std::string line = Excerpt(message, 2000);
  if (TheLog().format == LogFormat::kJson) line = DumpJson(line);
  TheLog().logger.log(level == LogLevel::kInfo ? spdlog::level::info : spdlog::level::warn,
                      spdlog::string_view_t(line));
}

bool HealthLog::Record(const absl::Status& outcome, Instant now) {
  if (outcome == logged_) return false;
  if (outcome.ok()) {
    LogInfo("{} works again", task_);
  } else {
    if (now - minute_began_ >= absl::Minutes(1)) {
      minute_began_ = now;
      failures_this_minute_ = 0;
    }
    // A new outage is worth more than a new wording of the same one.
    if (failures_this_minute_ >= (logged_.ok() ? 5 : 1)) return false;
    ++failures_this_minute_;
    LogWarning("{} failed: {}", task_, MessageForLog(outcome));
  }
  logged_ = outcome;
  return true;
}

}  // namespace usage_adapter
