#include "sources/gridengine/grid_engine_source.h"

#include <algorithm>

namespace usage_adapter {
namespace {

template <typename T>
absl::StatusOr<T> EmptyIfAbsent(absl::StatusOr<T> read) {
  return absl::IsNotFound(read.status()) ? T() : std::move(read);
}

}  // namespace

GridEngineSource::GridEngineSource(const Clock& clock, DumpOptions dumps, absl::Duration max_age,
                                   int64_t max_series)
    : clock_(clock),
      fetcher_(clock, std::move(dumps)),
      max_age_(max_age),
      max_series_(max_series) {}

template <typename T>
absl::StatusOr<GridEngineSource::Dated<T>> GridEngineSource::Read(const DumpKind& kind,
                                                                  Decoder<T> decode,
                                                                  const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Dump dump, WithContext(fetcher_.Origin(kind), fetcher_.Fetch(kind, stop)));
  ASSIGN_OR_RETURN(T content, WithContext(fetcher_.Origin(kind), decode(dump.text)));
  return Dated<T>{std::move(content), dump.written};
}

absl::Status GridEngineSource::CheckAge(const DumpKind& kind, absl::Time time) const {
  const absl::Duration age = clock_.Wall() - time;
  if (age > max_age_) {
    return Unavailable.Because(Reason::kStale)(
        "{}: it was written at {}, longer ago than maxAge ({}); check the cron job that writes it",
        fetcher_.Origin(kind), FormatRfc3339(time), DescribeDuration(max_age_));
  }
  if (age < -kClockSkew) {
    return Unavailable("{}: its time, {}, is in the future; check the clocks",
                       fetcher_.Origin(kind), FormatRfc3339(time));
  }
  return absl::OkStatus();
}

template <typename T>
absl::StatusOr<GridEngineSource::Dated<T>> GridEngineSource::ReadFresh(
    const DumpKind& kind, Decoder<T> decode, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Dated<T> dated, Read(kind, decode, stop));
  RETURN_IF_ERROR(CheckAge(kind, dated.time));
  return dated;
}

absl::StatusOr<PollResult> GridEngineSource::Poll(const PollContext& context) {
  const absl::StatusOr<QueueReadings> shares = ReadShares(context.stop);
  const absl::StatusOr<Dated<JobList>> jobs = ReadFresh(kJobDump, DecodeJobs, context.stop);
  QueueReadings readings = {{"queue_usage", ReadUsage(jobs, context.stop)},
                            {"queue_pending_slots", ReadPending(jobs, context.stop)}};
  for (const char* metric : {"share_usage", "share_entitlement", "share_usage_of_entitlement"}) {
    readings[metric] = shares.ok() ? WithContext(fetcher_.Origin(kShareDump), shares->at(metric))
                                   : shares.status();
  }
  // One missing dump may be a choice, but not all.
  const bool has_none = std::ranges::all_of(
      readings, [](const auto& reading) { return absl::IsNotFound(reading.second.status()); });
  for (auto& [metric, reading] : readings) {
    if (has_none) reading = Unavailable("{}", MessageOf(reading.status()));
    if (reading.ok() && std::ssize(reading->values) > max_series_)
      reading = Unavailable("{} has more than {} series (limits.series)", metric, max_series_);
  }
  PollResult result;
  result.Add(readings);
  return result;
}

absl::StatusOr<QueueReadings> GridEngineSource::ReadShares(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Dated<QueueReadings> shares, Read(kShareDump, DecodeShares, stop));
  for (auto& [metric, reading] : shares.content) {
    if (!reading.ok()) continue;
    // A copy of an old dump has a new file's time, so its own wins.
    if (reading->time == absl::UnixEpoch()) reading->time = shares.time;
    RETURN_IF_ERROR(CheckAge(kShareDump, reading->time));
  }
  return std::move(shares.content);
}

absl::StatusOr<QueueReading> GridEngineSource::ReadUsage(const absl::StatusOr<Dated<JobList>>& jobs,
                                                         const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Dated<QueueSummary> queues,
                   ReadFresh(kQueueDump, DecodeQueueSummary, stop));
  ASSIGN_OR_RETURN(const Dated<SharedSlots> hosts,
                   EmptyIfAbsent(ReadFresh(kHostDump, DecodeHosts, stop)));
  // Where slots are known to be shared, the summary alone would be wrong.
  if (!jobs.ok() && (hosts.content.of_cell || !hosts.content.by_host.empty())) return jobs.status();
  const Dated<JobList> none;
  const Dated<JobList>& listed = jobs.ok() && jobs->content.shared ? *jobs : none;
  QueueReading reading = SlotUsage(queues.content, listed.content, hosts.content);
  reading.time = std::min(queues.time, listed.time);
  return reading;
}

absl::StatusOr<QueueReading> GridEngineSource::ReadPending(
    const absl::StatusOr<Dated<JobList>>& jobs, const std::stop_token& stop) {
  RETURN_IF_ERROR(jobs.status());
  Dated<TaskLimits> limits;
  Dated<GlobalConf> conf;
  // Every job's details are costly for qmaster. They are read after the list, so that they cover
  // it.
  if (!jobs->content.waiting.empty()) {
    ASSIGN_OR_RETURN(limits, EmptyIfAbsent(ReadFresh(kJobDetailsDump, DecodeTaskLimits, stop)));
    ASSIGN_OR_RETURN(conf, EmptyIfAbsent(Read(kGlobalConfDump, DecodeGlobalConf, stop)));
  }
  QueueReading reading = PendingSlots(jobs->content, limits.content, conf.content);
  reading.time = jobs->time;
  return reading;
}

absl::StatusOr<ShareSettings> GridEngineSource::ReadShareSettings(
    const SettingsOverrides& overrides) {
  Dump dump{.written = absl::InfiniteFuture()};
  const std::string origin = fetcher_.Origin(kSettingsDump);
  if (!overrides.Whole()) {
    ASSIGN_OR_RETURN(
        dump, WithContext("without the cell's settings, give --half-life and --weights: " + origin,
                          fetcher_.Fetch(kSettingsDump, {})));
  }
  ASSIGN_OR_RETURN(ShareSettings settings,
                   WithContext(origin, DecodeShareSettings(dump.text, overrides)));
  const absl::StatusOr<Dated<GlobalConf>> conf = Read(kGlobalConfDump, DecodeGlobalConf, {});
  if (conf.ok()) {
    settings.cpu = conf->content.cpu;
    dump.written = std::min(dump.written, conf->time);
  } else if (absl::IsNotFound(conf.status()) || overrides.Whole()) {
    settings.notes.push_back(fmt::format(
        "Whether the cell charges reserved usage is unknown, so cpu is as recorded ({}).",
        MessageOf(conf.status())));
  } else {
    return conf.status();
  }
  if (clock_.Wall() - dump.written > max_age_) {
    settings.notes.push_back(
        fmt::format("The cell's settings are those of {}, and may have changed since; check the "
                    "cron job that writes the dumps.",
                    FormatRfc3339(dump.written)));
  }
  return settings;
}

}  // namespace usage_adapter
