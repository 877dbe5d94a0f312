#include "sources/prometheus/prometheus_source.h"

#include <cmath>

#include <absl/strings/escaping.h>

#include "base/text.h"
#include "http/client/http_client.h"
#include "sources/common/user_series.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kTwoUsualScrapes = absl::Minutes(2);

absl::Status NoNumberError() {
  return BadRequest("a result has no [time, value]; histograms are not supported");
}

// A range keeps each sample's own time, where an instant query would give them all the query's.
std::string RangeSelector(std::string_view name, const std::map<std::string, std::string>& match,
                          absl::Duration range) {
  std::vector<std::string> terms;
  terms.reserve(match.size());
  for (const auto& [key, value] : match) {
    terms.push_back(fmt::format("{}=\"{}\"", key, absl::Utf8SafeCHexEscape(value)));
  }
  return fmt::format("{}{}[{}s]", name, terms.empty() ? "" : "{" + Join(terms, ",") + "}",
                     absl::ToInt64Seconds(absl::Ceil(range, absl::Seconds(1))));
}

}  // namespace

absl::StatusOr<PollResult> PrometheusSource::Poll(const PollContext& context) {
  unreachable_ = absl::OkStatus();
  PollResult result;
  has_duty_ = has_duty_ && WantsGpus(context);
  has_memory_ = has_memory_ && context.Wants(MetricOf(Measure::kMemoryUsage));
  if (options_.dcgm && WantsGpus(context)) {
    absl::StatusOr<PerMeasure<SeriesReading>> gpus = ReadGpus(context);
    if (gpus.ok()) {
      result = PollOfGpus(*std::move(gpus));
    } else {
      for (const std::string_view metric : kMeasureMetrics)
        result.readings.emplace(metric, gpus.status());
    }
  }
  for (const UserMetric& metric : metrics_) {
    if (!context.Wants(metric.name)) continue;
    result.readings.emplace(metric.name, ReadMetric(metric, context.stop));
  }
  return result;
}

absl::StatusOr<PerMeasure<SeriesReading>> PrometheusSource::ReadGpus(const PollContext& context) {
  DcgmRows rows(options_.limits.series);
  ClusterGuard guard(options_.match_labels);
  // Memory also shows an exporter's scale, and whether it sees pods' processes.
  const bool reads_memory =
      context.Wants(MetricOf(Measure::kMemoryUsage)) || credentials_ == nullptr;
  for (size_t i = 0; i < kDcgmNames.size(); ++i) {
    const auto field = static_cast<DcgmField>(i);
    if (IsOfMemory(field) && !reads_memory) break;
    absl::Duration range = options_.timing.max_age;
    if (!IsOfMemory(field) && !has_duty_) range += options_.limits.longest_window;
    // Memory takes four times the series, so its window is left to fill up with time.
    if (IsOfMemory(field) && !has_memory_ && options_.timing.follows_pace)
      range += kTwoUsualScrapes;
    const auto add = [&](const Series& series) -> absl::Status {
      ASSIGN_OR_RETURN(const bool ours, guard.Admits(series.labels));
      if (ours && series.points.empty()) return NoNumberError();
      return ours ? rows.Add(field, series.labels, series.points) : absl::OkStatus();
    };
    RETURN_IF_ERROR(Query(RangeSelector(kDcgmNames.at(i), options_.match_labels, range), {}, add,
                          context.stop));
  }
  has_duty_ = true;
  has_memory_ = reads_memory;
  return std::move(rows).Finish(&percent_exporters_);
}

absl::StatusOr<SeriesReading> PrometheusSource::ReadMetric(const UserMetric& metric,
                                                           const std::stop_token& stop) {
  UserSeries results(metric, options_.limits.series);
  std::map<std::string, ClusterGuard> guards;
  absl::Time evaluated;
  const auto add_value = [&](Series series) {
    const std::string name(results.NamespaceOf(series.labels));
    const absl::StatusOr<bool> ours =
        guards.try_emplace(name, options_.match_labels).first->second.Admits(series.labels);
    if (!ours.ok() || (*ours && series.points.empty())) {
      results.Fail(name, ours.ok() ? NoNumberError() : ours.status());
    } else if (*ours) {
      evaluated = series.points.back().time;
      results.Add(std::move(series.labels), std::span(series.points).last(1));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Query(metric.query, {}, add_value, stop));

  // Results carry the query's time, though their samples may be five minutes older. What a scrape
  // ends between the two queries keeps that time.
  const auto add_time = [&](const Series& series) {
    std::vector<Point>* points = results.Find(series.labels);
    if (points == nullptr) return absl::OkStatus();
    if (series.points.empty() || std::isnan(series.points.back().value))
      return BadRequest("timestamp() gave no number");
    points->front().time = PrometheusTime(series.points.back().value);
    points->resize(1);
    return absl::OkStatus();
  };
  if (!results.empty())
    RETURN_IF_ERROR(Query(fmt::format("timestamp({}\n)", metric.query), evaluated, add_time, stop));

  ASSIGN_OR_RETURN(SeriesReading reading, std::move(results).Finish());
  reading.lists_every_series = true;
  return reading;
}

absl::Status PrometheusSource::Query(const std::string& query, std::optional<absl::Time> time,
                                     const SeriesHandler& on_series, const std::stop_token& stop) {
  RETURN_IF_ERROR(unreachable_);
  std::map<std::string, std::string> params = options_.params;
  params["query"] = query;
  if (time)
    params["time"] = fmt::format("{:.3f}", absl::ToDoubleSeconds(*time - absl::UnixEpoch()));
  const std::string url = options_.url + "/api/v1/query?" + FormOf(params);
  const absl::StatusOr<HttpReply> reply = WithContext(options_.url, Send(url, stop));
  unreachable_ = reply.status();
  RETURN_IF_ERROR(unreachable_);

  const absl::Status read = ReadQueryReply(reply->body, options_.limits.nesting, on_series);
  if (reply->status == 200) return WithContext(options_.url, read);
  const std::string answered = fmt::format("{} answered {}", options_.url, reply->status);
  if (absl::IsUnavailable(read) && reply->body.starts_with('{')) return WithContext(answered, read);
  return Unavailable("{}", answered);
}

absl::StatusOr<HttpReply> PrometheusSource::Send(const std::string& url,
                                                 const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const ClientTls tls, options_.http.tls.Load());
  ASSIGN_OR_RETURN(HttpCall call, options_.http.CallTo(url, tls, options_.timing.timeout,
                                                       options_.limits.reply_bytes));
  if (credentials_) RETURN_IF_ERROR(credentials_->Apply(call, stop));
  ASSIGN_OR_RETURN(HttpReply reply, http_.Send(call, stop));
  if (reply.status == 429) {
    return TooManyRequests(
        "it answered 429. The adapter is backing off; raise the quota or interval");
  }
  if (reply.status == 401 || reply.status == 403) {
    // Amazon answers keys that have expired with a 403.
    if (credentials_ && (reply.status == 401 || call.aws)) credentials_->Forget();
    return WithWordsForLog(
        Unavailable(
            "it answered {}. Check the source's auth and headers, and what that identity may read",
            reply.status),
        Excerpt(Trim(reply.body)));
  }
  return reply;
}

}  // namespace usage_adapter
