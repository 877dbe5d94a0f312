#include "sources/common/source.h"

namespace usage_adapter {

void SourceTiming::Read(ConfigSection& section) {
  section.Read("interval", interval, absl::Milliseconds(100));
  section.Read("timeout", timeout);
  if (max_age == absl::ZeroDuration()) max_age = 4 * interval;
  section.Read("maxAge", max_age);
  if (max_age < interval) {
    section.Refuse(section.Has("maxAge") ? "maxAge" : "interval",
                   fmt::format("maxAge ({}) is shorter than interval ({}), so samples would expire "
                               "between polls",
                               DescribeDuration(max_age), DescribeDuration(interval)));
  }
}

ConfiguredSource SourceType::Configure(ConfigSection& section, const SourceLimits& limits,
                                       const Clock& clock) const {
  ConfiguredSource source{.type = this, .metrics = {metrics.begin(), metrics.end()}};
  configure(section, limits, clock, source);
  return source;
}

void FinishReadings(QueueReadings& readings, absl::Time time, int64_t most_series) {
  for (auto& [metric, reading] : readings) {
    if (!reading.ok()) continue;
    reading->time = time;
    if (std::ssize(reading->values) > most_series)
      reading = Unavailable("{} has more than {} series (limits.series)", metric, most_series);
  }
}

}  // namespace usage_adapter
