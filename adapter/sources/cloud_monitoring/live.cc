#include <algorithm>

#include "sources/cloud_monitoring/cloud_monitoring.h"

namespace usage_adapter {
namespace {

// Whether the poll's other queries would only fail the same way, or make matters worse.
bool EndsThePoll(const absl::Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsUnauthenticated(status) ||
         absl::IsPermissionDenied(status) || absl::IsUnavailable(status);
}

// To the poller, NotFound would mean that nothing is wrong.
absl::Status AsFailure(const absl::Status& status) {
  return absl::IsNotFound(status) ? BadRequest("{}", MessageOf(status)) : status;
}

// Each call is billed, so none is made for a figure that is not wanted, that no exporter seems to
// have, or that the total makes needless. `rows` has the earlier fields.
bool IsNeeded(DcgmField field, bool wants_duty, bool wants_memory, const DcgmRows& rows) {
  using enum DcgmField;
  if (!IsOfMemory(field)) return wants_duty;
  const int64_t duties = rows.CountOf(kGpuUtil) + rows.CountOf(kUtilRatio) +
                         rows.CountOf(kEngineActive) + rows.CountOf(kEngineRatio);
  if (!wants_memory || (wants_duty && duties == 0)) return false;
  if (field <= kUsedBytes) return true;
  const bool in_bytes = kDcgmNames.at(static_cast<size_t>(field)).ends_with("_BYTES");
  return rows.CountOf(in_bytes ? kUsedBytes : kUsed) >
         (field <= kTotalBytes ? 0 : rows.CountOf(in_bytes ? kTotalBytes : kTotal));
}

}  // namespace

// The calls of one poll.
struct LiveSource::Round {
  absl::Status List(std::string_view type, std::string_view resource, absl::Time after,
                    TimeSeriesDecoder& decoder) {
    if (EndsThePoll(last)) return last;
    last = client.ListTimeSeries(
        {identity.project, ClusterFilter(type, resource, identity), after, now},
        std::bind_front(&TimeSeriesDecoder::Add, &decoder), stop);
    return last;
  }

  ClusterIdentity identity;
  MonitoringClient client;
  absl::Time now;
  std::stop_token stop;
  absl::Status last{};
};

LiveSource::LiveSource(std::shared_ptr<MonitoringService> service, LiveOptions options)
    : service_(std::move(service)), options_(options) {
  last_success_.values.fill(absl::InfinitePast());
}

absl::Status LiveSource::AddMetric(const UserMetric& metric) {
  RETURN_IF_ERROR(FilterMetric::Check(metric));
  metrics_.emplace_back(metric, absl::InfinitePast());
  return absl::OkStatus();
}

absl::StatusOr<PollResult> LiveSource::Poll(const PollContext& context) {
  const std::stop_token& stop = context.stop;
  ASSIGN_OR_RETURN(ClusterIdentity identity, service_->Identity(stop));
  ASSIGN_OR_RETURN(MonitoringClient client, service_->Connect(stop));
  ASSIGN_OR_RETURN(const absl::Time now, service_->Now());
  Round round{std::move(identity), std::move(client), now, stop};
  PerMeasure<bool> wanted{};
  for (const Measure measure : kAllMeasures) {
    wanted[measure] = context.Wants(MetricOf(measure));
    if (!wanted[measure]) last_success_[measure] = absl::InfinitePast();
  }
  PollResult result = WantsGpus(context) ? ReadGpus(round, wanted) : PollResult{round.identity};

  for (auto& [metric, last_success] : metrics_) {
    if (!context.Wants(metric.name())) {
      last_success = absl::InfinitePast();
      continue;
    }
    absl::StatusOr<PollResult::Reading>& reading = result.readings[metric.name()];
    if (!EndsThePoll(round.last)) {
      const TimeSeriesQuery query{.project = round.identity.project,
                                  .after = AskSince(last_success, round.now),
                                  .until = round.now};
      reading = metric.Read(round.client, query, round.identity, options_.limits.series, stop);
      round.last = reading.status();
    }
    if (round.last.ok()) {
      last_success = round.now;
    } else {
      reading = AsFailure(round.last);
    }
  }
  return result;
}

PollResult LiveSource::ReadGpus(Round& round, const PerMeasure<bool>& wanted) {
  TimeSeriesDecoder decoder(round.identity, options_.limits.series);
  PerMeasure<absl::Status> outcomes;
  for (const GoogleMetric& metric : kGoogleMetrics) {
    // Only a node's series say where a GPU is, so their newest points are read for any measure.
    if (!wanted[metric.measure] && metric.measure != Measure::kNodeDutyCycle) continue;
    const absl::Time after =
        AskSince(wanted[metric.measure] ? last_success_[metric.measure] : round.now, round.now);
    outcomes[metric.measure].Update(
        AsFailure(round.List(metric.type, metric.resource, after, decoder)));
  }
  // A failure that has already ended the poll is reported with its own measure.
  const bool asks_dcgm = options_.dcgm && !EndsThePoll(round.last);
  const absl::Status dcgm = asks_dcgm ? ReadManagedDcgm(round, wanted, decoder) : absl::OkStatus();
  const bool whole = !options_.dcgm || (asks_dcgm && dcgm.ok());

  PerMeasure<SeriesReading> readings = std::move(decoder).Finish(&percent_exporters_);
  PollResult result{round.identity};
  for (const Measure measure : kAllMeasures) {
    if (!wanted[measure]) continue;
    if (!outcomes[measure].ok()) {
      result.readings.emplace(MetricOf(measure), outcomes[measure]);
      continue;
    }
    SeriesReading& reading = readings[measure];
    // What DCGM said before must outlast a poll that could not ask it.
    reading.since = whole ? AskSince(last_success_[measure], round.now) : absl::InfiniteFuture();
    reading.partial_failure = WithContext("managed DCGM", dcgm);
    result.readings.emplace(MetricOf(measure), std::move(reading));
    last_success_[measure] = round.now;
  }
  return result;
}

absl::Status LiveSource::ReadManagedDcgm(Round& round, const PerMeasure<bool>& wanted,
                                         TimeSeriesDecoder& decoder) {
  absl::Time of_duty = absl::InfiniteFuture();
  for (const Measure measure : {Measure::kDutyCycle, Measure::kNodeDutyCycle}) {
    if (wanted[measure]) of_duty = std::min(of_duty, last_success_[measure]);
  }
  const bool wants_duty = of_duty != absl::InfiniteFuture();
  for (size_t i = 0; i < kDcgmNames.size(); ++i) {
    const auto field = static_cast<DcgmField>(i);
    if (!IsNeeded(field, wants_duty, wanted[Measure::kMemoryUsage], decoder.dcgm())) continue;
    const absl::Time last_success =
        IsOfMemory(field) ? last_success_[Measure::kMemoryUsage] : of_duty;
    const std::string type = fmt::format("prometheus.googleapis.com/{}/gauge",
                                         kDcgmNames.at(static_cast<size_t>(field)));
    const absl::Status listed =
        round.List(type, kPrometheusTarget, AskSince(last_success, round.now), decoder);
    if (!listed.ok() && !absl::IsNotFound(listed)) return listed;
  }
  return absl::OkStatus();
}

// Points arrive late, so each poll overlaps the last by maxAge. The first fills the longest window.
absl::Time LiveSource::AskSince(absl::Time last_success, absl::Time now) const {
  return std::clamp(last_success, now - options_.limits.longest_window, now) -
         options_.timing.max_age;
}

}  // namespace usage_adapter
