#include "sources/prometheus/prometheus_source.h"

#include <cmath>

#include <absl/strings/escaping.h>

#include "base/text.h"
#include "http/client/http_client.h"

namespace usage_adapter {
namespace {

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

PrometheusSource::PrometheusSource(const Clock& clock, PrometheusOptions options)
    : options_(std::move(options)),
      metadata_(MetadataServer::HostFromEnvironment(), options_.timing.timeout),
      tokens_(clock, metadata_, options_.credentials_file, options_.timing.timeout) {}

absl::StatusOr<PollResult> PrometheusSource::Poll(const PollContext& context) {
  unreachable_ = absl::OkStatus();
  PollResult result;
  if (options_.dcgm && WantsGpus(context)) {
    absl::StatusOr<PerMeasure<SeriesReading>> gpus = ReadGpus(context.stop);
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

absl::StatusOr<PerMeasure<SeriesReading>> PrometheusSource::ReadGpus(const std::stop_token& stop) {
  DcgmRows rows(options_.limits.series);
  ClusterGuard guard(options_.match_labels);
  for (size_t i = 0; i < kDcgmNames.size(); ++i) {
    const auto field = static_cast<DcgmField>(i);
    // Memory takes four times the series, so its window is left to fill up with time.
    const bool fills_window = !window_filled_ && field <= DcgmField::kEngineActive;
    const absl::Duration range = options_.timing.max_age +
                                 (fills_window ? options_.limits.longest_window : absl::Duration());
    const auto add = [&](const Series& series) -> absl::Status {
      ASSIGN_OR_RETURN(const bool ours, guard.Admits(series.labels));
      return ours ? rows.Add(field, series.labels, series.points) : absl::OkStatus();
    };
    RETURN_IF_ERROR(
        Query(RangeSelector(kDcgmNames.at(i), options_.match_labels, range), {}, add, stop));
  }
  window_filled_ = true;
  return std::move(rows).Finish();
}

absl::StatusOr<SeriesReading> PrometheusSource::ReadMetric(const UserMetric& metric,
                                                           const std::stop_token& stop) {
  ClusterGuard guard(options_.match_labels);
  std::map<SeriesLabels, Point> values;
  const auto add_value = [&](Series series) -> absl::Status {
    ASSIGN_OR_RETURN(const bool ours, guard.Admits(series.labels));
    if (ours) values.emplace(std::move(series.labels), series.points.back());
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Query(metric.query, {}, add_value, stop));

  // Results carry the query's time, though their samples may be five minutes older.
  std::vector<Series> results;
  const auto add_time = [&](Series series) {
    if (std::isnan(series.points.back().value)) return BadRequest("timestamp() gave no number");
    const auto value = values.extract(series.labels);
    if (value.empty()) return absl::OkStatus();
    series.points = {{PrometheusTime(series.points.back().value), value.mapped().value}};
    results.push_back(std::move(series));
    return absl::OkStatus();
  };
  if (!values.empty()) {
    const absl::Time evaluated = values.begin()->second.time;
    RETURN_IF_ERROR(Query(fmt::format("timestamp({}\n)", metric.query), evaluated, add_time, stop));
  }
  // What a scrape ended between the two queries was there at the first.
  for (const auto& [labels, point] : values)
    results.push_back({.labels = labels, .points = {point}});

  ASSIGN_OR_RETURN(SeriesReading reading, metric.ReadingOf(std::move(results)));
  reading.lists_every_series = true;
  return reading;
}

absl::Status PrometheusSource::Query(const std::string& query, std::optional<absl::Time> time,
                                     const SeriesHandler& on_series, const std::stop_token& stop) {
  RETURN_IF_ERROR(unreachable_);
  std::string url = fmt::format("{}/api/v1/query?query={}", options_.url, UrlEscape(query));
  if (time) url += fmt::format("&time={:.3f}", absl::ToDoubleSeconds(*time - absl::UnixEpoch()));
  const absl::StatusOr<HttpReply> reply = WithContext(options_.url, Send(url, stop));
  unreachable_ = reply.status();
  RETURN_IF_ERROR(unreachable_);

  const absl::Status read = ReadQueryReply(reply->body, options_.limits, on_series);
  if (reply->status == 200) return WithContext(options_.url, read);
  const bool explained = !read.ok() && reply->body.starts_with('{');
  return Unavailable("{} answered {}{}", options_.url, reply->status,
                     explained ? fmt::format(" ({})", MessageOf(read)) : "");
}

absl::StatusOr<HttpReply> PrometheusSource::Send(const std::string& url,
                                                 const std::stop_token& stop) {
  HttpCall call{.url = url,
                .timeout = options_.timing.timeout,
                .max_reply_bytes = static_cast<size_t>(options_.limits.reply_bytes),
                .limit_name = "limits.replyBytes"};
  ASSIGN_OR_RETURN(call.tls, options_.tls.Load());
  RETURN_IF_ERROR(options_.auth.Apply(call));
  if (options_.google_auth) {
    ASSIGN_OR_RETURN(const AccessToken token, tokens_.Get(stop));
    call.headers.push_back("Authorization: Bearer " + token.value);
    if (!token.quota_project.empty()) {
      call.headers.push_back("x-goog-user-project: " + token.quota_project);
    }
  }
  ASSIGN_OR_RETURN(HttpReply reply, http_.Send(call, stop));
  if (reply.status == 429) {
    return TooManyRequests(
        "it answered 429. The adapter is backing off; raise the quota or interval");
  }
  if (reply.status == 401) tokens_.Forget();
  if (reply.status == 401 || reply.status == 403) {
    return Unavailable("it answered {}. Check the source's auth, and what that identity may read",
                       reply.status);
  }
  return reply;
}

}  // namespace usage_adapter
