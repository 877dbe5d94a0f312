#include "sources/gridengine/grid_engine_source.h"

namespace usage_adapter {

GridEngineSource::GridEngineSource(const Clock& clock, DumpOptions dumps, absl::Duration max_age,
                                   int64_t max_series)
    : clock_(clock),
      fetcher_(clock, std::move(dumps)),
      max_age_(max_age),
      max_series_(max_series) {}

absl::StatusOr<PollResult> GridEngineSource::Poll(const PollContext& context) {
  PollResult result;
  bool any_dump = false;
  const auto take = [&](const DumpKind& kind, Decoder decode,
                        std::initializer_list<const char*> metrics) {
    const absl::StatusOr<QueueReadings> readings = Read(kind, decode, context.stop);
    any_dump = any_dump || !absl::IsNotFound(readings.status());
    for (const char* metric : metrics) {
      result.readings[metric] = WithContext(
          fetcher_.Origin(kind), readings.ok() ? readings->at(metric) : readings.status());
    }
  };
  take(kShareDump, DecodeShares,
       {"share_usage", "share_entitlement", "share_usage_of_entitlement"});
  take(kQueueDump, DecodeQueueSummary, {"queue_usage"});
  take(kJobDump, DecodeJobs, {"queue_pending_slots"});
  // One missing dump may be a choice, but not all.
  for (auto& [metric, reading] : result.readings) {
    if (!any_dump) reading = Unavailable("{}", MessageOf(reading.status()));
  }
  return result;
}

absl::StatusOr<QueueReadings> GridEngineSource::Read(const DumpKind& kind, Decoder decode,
                                                     const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Dump dump, fetcher_.Fetch(kind, stop));
  const absl::Duration age = clock_.Wall() - dump.written;
  if (age > max_age_) {
    return Unavailable.Because(Reason::kStale)(
        "it was written at {}, longer ago than maxAge ({}); check the cron job that writes it",
        FormatRfc3339(dump.written), DescribeDuration(max_age_));
  }
  if (age < -kClockSkew) {
    return Unavailable("its time, {}, is in the future; check the clocks",
                       FormatRfc3339(dump.written));
  }
  ASSIGN_OR_RETURN(QueueReadings readings, decode(dump.text));
  for (auto& [metric, reading] : readings) {
    if (!reading.ok()) continue;
    reading->time = dump.written;
    if (std::ssize(reading->values) > max_series_) {
      return Unavailable("{} has more than {} series (limits.series)", metric, max_series_);
    }
  }
  return readings;
}

absl::StatusOr<ShareSettings> GridEngineSource::ReadShareSettings(
    const SettingsOverrides& overrides) {
  const std::string origin = fetcher_.Origin(kSettingsDump);
  ASSIGN_OR_RETURN(
      const Dump dump,
      WithContext("without the cell's settings, give --half-life and --weights: " + origin,
                  fetcher_.Fetch(kSettingsDump, {})));
  return WithContext(origin, DecodeShareSettings(dump.text, overrides));
}

}  // namespace usage_adapter
