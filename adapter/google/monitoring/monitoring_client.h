#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "google/auth/token_source.h"
#include "http/client/http_client.h"
#include "model/series.h"

// NOLINTNEXTLINE(readability-identifier-naming)
namespace google::monitoring::v3 {
class TimeSeries;
class ListTimeSeriesResponse;
}  // namespace google::monitoring::v3

namespace grpc {
class Channel;
class ClientContext;
class Status;
}  // namespace grpc

namespace usage_adapter {

// A time series, or the part of it that is on one page, without Protobuf.
struct MonitoredSeries {
  static MonitoredSeries From(const google::monitoring::v3::TimeSeries& series);

  // The metric's, then those of the resource that it does not hide.
  SeriesLabels BareLabels() const;

  std::string type{};
  std::string resource_type{};
  // Each sorted.
  SeriesLabels metric_labels{};
  SeriesLabels resource_labels{};
  // Newest first. One with no time, or whose value is not a number, has the value NaN.
  std::vector<Point> points{};
  // Of the newest point.
  std::optional<int64_t> integer{};
  // What the newest point is if it is not a number: "BOOL", "STRING" or "DISTRIBUTION".
  std::string_view other_type{};
};

struct MonitoringEndpoint {
  std::string address{};
  bool plaintext = false;
  ClientTls tls{};
  // For all the pages of one query together.
  int64_t max_reply_bytes = 0;
  absl::Duration timeout{};
};

struct TimeSeriesQuery {
  std::string project{};
  std::string filter{};
  absl::Time after{};
  absl::Time until{};
  // By Google's names, such as ALIGN_RATE and REDUCE_SUM. With no aligner the points are raw.
  std::string aligner{};
  absl::Duration alignment_period{};
  std::string reducer{};
  // The label, if any, whose values the reducer keeps apart.
  std::string group_by{};
};

struct MetricDescriptor {
  std::string type{};
  // Otherwise DELTA or CUMULATIVE.
  bool gauge = true;
  bool distribution = false;
  // Neither a number nor a distribution.
  bool boolean_or_string = false;
};

using MonitoredSeriesHandler = std::function<absl::Status(MonitoredSeries)>;

// Hands over each series of a page. An error if Google says that some may be missing.
absl::Status ReadPage(const google::monitoring::v3::ListTimeSeriesResponse& page,
                      const MonitoredSeriesHandler& on_series);

// One connection to Cloud Monitoring, for one thread. A quota error is TooManyRequests, a refused
// token Unauthorized, a missing right Forbidden, and a service that is out of reach Unavailable. A
// query that it rejects is BadRequest, and any other fault of one query Incomplete.
class MonitoringClient {
 public:
  struct Listener {
    // The service has refused the token.
    std::function<void()> on_refusal;
    // A reply has shown that this time has really come.
    std::function<void(absl::Time)> on_time_passed;
  };

  MonitoringClient(MonitoringEndpoint endpoint, AccessToken token, Listener listener);

  // A series that continues on the next page arrives twice. After an error those seen are
  // incomplete.
  absl::Status ListTimeSeries(const TimeSeriesQuery& query, const MonitoredSeriesHandler& on_series,
                              const std::stop_token& stop) const;

  // Of the metric with this type, or else of one whose type differs only in case.
  absl::StatusOr<MetricDescriptor> FindDescriptor(const std::string& project,
                                                  const std::string& type,
                                                  const std::stop_token& stop) const;

 private:
  // `resource` is the request's name.
  absl::Status Call(const std::string& project, const std::string& resource, Instant deadline,
                    const std::function<grpc::Status(grpc::ClientContext*)>& rpc,
                    const std::stop_token& stop) const;

  MonitoringEndpoint endpoint_;
  AccessToken token_;
  Listener listener_;
  std::shared_ptr<grpc::Channel> channel_;
  // A page has been read, and paid for, with this client.
  mutable bool has_read_ = false;
};

}  // namespace usage_adapter
