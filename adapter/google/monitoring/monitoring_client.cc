#include "google/monitoring/monitoring_client.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include <absl/base/internal/sysinfo.h>
#include <google/monitoring/v3/metric_service.grpc.pb.h>
#include <google/monitoring/v3/metric_service.pb.h>
#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "base/text.h"

namespace usage_adapter {
namespace {

namespace api = google::monitoring::v3;

// A page is held whole, and each series in it takes a few KiB.
constexpr int kPointsPerPage = 10'000;
constexpr int kDescriptorsPerPage = 1'000;

// As Google's own clients retry UNAVAILABLE.
constexpr int kMostAttempts = 5;
constexpr absl::Duration kRetryPause = absl::Milliseconds(100);

void StartGrpc() {
  // gRPC 1.51 takes locks between connect() and its reading of errno. The first lock that has to
  // wait makes Abseil look in /sys for these two, and the ENOENT from that would fail the
  // connection.
  absl::base_internal::NumCPUs();
  absl::base_internal::NominalCPUFrequency();
  // Otherwise gRPC would stop and start its threads with each connection.
  grpc_init();
}

// A page is held both as bytes and decoded, so it may be only a part of a large reply.
int64_t LargestPage(const MonitoringEndpoint& endpoint) {
  constexpr int64_t kLargePage = int64_t{32} << 20;
  return std::min(endpoint.max_reply_bytes, std::max(kLargePage, endpoint.max_reply_bytes / 8));
}

std::shared_ptr<grpc::Channel> OpenChannel(const MonitoringEndpoint& endpoint) {
  static std::once_flag started;
  std::call_once(started, StartGrpc);

  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(static_cast<int>(LargestPage(endpoint)));
  // gRPC 1.51 inflates a message without limit, and its retries abort at a reply with no status.
  arguments.SetInt(GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1 << GRPC_COMPRESS_NONE);
  arguments.SetInt(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetUserAgentPrefix("usage-adapter");
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (IsLoopback(HostOf(endpoint.address).value_or(""))) {
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  }
  const auto credentials = endpoint.plaintext
                               ? grpc::InsecureChannelCredentials()
                               : grpc::SslCredentials({.pem_root_certs = endpoint.tls.ca,
                                                       .pem_private_key = endpoint.tls.key,
                                                       .pem_cert_chain = endpoint.tls.certificate});
  if (!endpoint.tls.server_name.empty())
    arguments.SetSslTargetNameOverride(endpoint.tls.server_name);
  return grpc::CreateCustomChannel(endpoint.address, credentials, arguments);
}

api::ListTimeSeriesRequest RequestFor(const TimeSeriesQuery& query) {
  api::ListTimeSeriesRequest request;
  request.set_name("projects/" + query.project);
  request.set_filter(query.filter);
  request.set_page_size(kPointsPerPage);
  request.mutable_interval()->mutable_start_time()->set_seconds(absl::ToUnixSeconds(query.after));
  const timespec until = absl::ToTimespec(query.until);
  request.mutable_interval()->mutable_end_time()->set_seconds(until.tv_sec);
  request.mutable_interval()->mutable_end_time()->set_nanos(static_cast<int32_t>(until.tv_nsec));
  if (api::Aggregation::Aligner aligner{};
      api::Aggregation::Aligner_Parse(query.aligner, &aligner)) {
    api::Aggregation& aggregation = *request.mutable_aggregation();
    aggregation.set_per_series_aligner(aligner);
    aggregation.mutable_alignment_period()->set_seconds(
        absl::ToInt64Seconds(query.alignment_period));
  }
  if (api::Aggregation::Reducer reducer{};
      api::Aggregation::Reducer_Parse(query.reducer, &reducer)) {
    request.mutable_aggregation()->set_cross_series_reducer(reducer);
    if (!query.group_by.empty()) request.mutable_aggregation()->add_group_by_fields(query.group_by);
  }
  return request;
}

MetricDescriptor DecodeDescriptor(const google::api::MetricDescriptor& descriptor,
                                  std::string type) {
  using Wire = google::api::MetricDescriptor;
  const Wire::MetricKind kind = descriptor.metric_kind();
  const Wire::ValueType value = descriptor.value_type();
  return {.type = std::move(type),
          .gauge = kind != Wire::DELTA && kind != Wire::CUMULATIVE,
          .distribution = value == Wire::DISTRIBUTION,
          .boolean_or_string = value == Wire::BOOL || value == Wire::STRING};
}

absl::Status TooLarge(int64_t most, std::string_view what = "") {
  return Incomplete("Cloud Monitoring's reply passes {} bytes{} (limits.replyBytes)", most, what);
}

absl::Status Explain(const grpc::Status& status, const MonitoringEndpoint& endpoint,
                     const std::string& project) {
  const std::string said = Excerpt(status.error_message());
  switch (status.error_code()) {
    case grpc::RESOURCE_EXHAUSTED:
      // gRPC reports our own size limit with the code that Google uses for quota, and with nothing
      // but its words to tell them apart.
      if (said.find("larger than max") != std::string::npos)
        return TooLarge(LargestPage(endpoint),
                        LargestPage(endpoint) < endpoint.max_reply_bytes ? " in one page" : "");
      return TooManyRequests(
          "Cloud Monitoring's read quota for project {} is used up ({}). The adapter is backing "
          "off; raise the quota or the source's interval",
          project, said);
    case grpc::PERMISSION_DENIED:
      return Forbidden(
          "Cloud Monitoring denied permission ({}). Grant roles/monitoring.viewer on project {} to "
          "the adapter's identity",
          said, project);
    case grpc::UNAUTHENTICATED:
      return Unauthorized("Cloud Monitoring refused the adapter's credentials ({})", said);
    case grpc::NOT_FOUND:
      return NotFound("Cloud Monitoring answered NOT_FOUND ({})", said);
    case grpc::DEADLINE_EXCEEDED:
      return Unavailable("Cloud Monitoring at {} did not answer within the source's timeout of {}",
                         endpoint.address, DescribeDuration(endpoint.timeout));
    case grpc::UNAVAILABLE:
    case grpc::CANCELLED:
      return Unavailable("Cloud Monitoring at {} is unavailable ({})", endpoint.address, said);
    default:
      const auto code = static_cast<absl::StatusCode>(status.error_code());
      return (code == BadRequest.code ? BadRequest : Incomplete)(
          "Cloud Monitoring answered {} ({})", absl::StatusCodeToString(code), said);
  }
}

template <typename Labelled>
SeriesLabels SortedLabels(const Labelled& labelled) {
  SeriesLabels labels(labelled.labels().begin(), labelled.labels().end());
  std::ranges::sort(labels);
  return labels;
}

Point DecodePoint(const google::monitoring::v3::Point& point) {
  if (!point.interval().has_end_time()) return {absl::InfinitePast(), NAN};
  const google::protobuf::Timestamp& end = point.interval().end_time();
  Point decoded{absl::FromUnixSeconds(end.seconds()) + absl::Nanoseconds(end.nanos()), NAN};
  if (point.value().has_int64_value()) {
    decoded.value = static_cast<double>(point.value().int64_value());
  }
  if (point.value().has_double_value()) decoded.value = point.value().double_value();
  return decoded;
}

}  // namespace

absl::Status ReadPage(const api::ListTimeSeriesResponse& page,
                      const MonitoredSeriesHandler& on_series) {
  if (!page.execution_errors().empty()) {
    return Incomplete("Cloud Monitoring says that its reply is incomplete ({})",
                      Excerpt(page.execution_errors(0).message()));
  }
  for (const api::TimeSeries& series : page.time_series()) {
    RETURN_IF_ERROR(on_series(MonitoredSeries::From(series)));
  }
  return absl::OkStatus();
}

MonitoringClient::MonitoringClient(MonitoringEndpoint endpoint, AccessToken token,
                                   Listener listener)
    : endpoint_(std::move(endpoint)),
      token_(std::move(token)),
      listener_(std::move(listener)),
      channel_(OpenChannel(endpoint_)) {}

absl::Status MonitoringClient::ListTimeSeries(const TimeSeriesQuery& query,
                                              const MonitoredSeriesHandler& on_series,
                                              const std::stop_token& stop) const {
  api::MetricService::Stub service(channel_);
  api::ListTimeSeriesRequest request = RequestFor(query);
  const Instant deadline = SystemClock().Now() + endpoint_.timeout;
  size_t bytes = 0;
  absl::Time newest = absl::InfinitePast();
  const auto take = [&](MonitoredSeries series) {
    if (!series.points.empty() && series.points.front().time <= query.until) {
      newest = std::max(newest, series.points.front().time);
    }
    return on_series(std::move(series));
  };
  do {
    api::ListTimeSeriesResponse page;
    const auto rpc = [&](grpc::ClientContext* call) {
      return service.ListTimeSeries(call, request, &page);
    };
    absl::Status called = Call(query.project, request.name(), deadline, rpc, stop);
    // To begin again would spend the quota on pages that are already read, and might never get
    // further.
    for (int refusals = 1; has_read_ && absl::IsResourceExhausted(called); ++refusals) {
      const absl::Duration pause = Backoff(refusals, absl::Milliseconds(500), absl::Seconds(8));
      if (SystemClock().Now() + pause >= deadline || !SleepFor(pause, stop)) break;
      called = Call(query.project, request.name(), deadline, rpc, stop);
    }
    RETURN_IF_ERROR(called);
    has_read_ = true;
    bytes += page.ByteSizeLong();
    if (std::cmp_greater(bytes, endpoint_.max_reply_bytes))
      return TooLarge(endpoint_.max_reply_bytes);
    RETURN_IF_ERROR(ReadPage(page, take));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  // Alignment moves a point's time forward by up to its period.
  listener_.on_time_passed(newest - query.alignment_period);
  return absl::OkStatus();
}

absl::StatusOr<MetricDescriptor> MonitoringClient::FindDescriptor(
    const std::string& project, const std::string& type, const std::stop_token& stop) const {
  api::MetricService::Stub service(channel_);
  const Instant deadline = SystemClock().Now() + endpoint_.timeout;
  api::GetMetricDescriptorRequest get;
  get.set_name(fmt::format("projects/{}/metricDescriptors/{}", project, type));
  google::api::MetricDescriptor exact;
  const auto get_rpc = [&](grpc::ClientContext* call) {
    return service.GetMetricDescriptor(call, get, &exact);
  };
  const absl::Status got = Call(project, get.name(), deadline, get_rpc, stop);
  if (got.ok()) return DecodeDescriptor(exact, type);
  if (!absl::IsNotFound(got)) return got;

  api::ListMetricDescriptorsRequest list;
  list.set_name("projects/" + project);
  list.set_filter(fmt::format("metric.type = starts_with({})",
                              Quoted(Lowercase(type.substr(0, type.find('/'))) + "/")));
  list.set_page_size(kDescriptorsPerPage);
  do {
    api::ListMetricDescriptorsResponse page;
    const auto rpc = [&](grpc::ClientContext* call) {
      return service.ListMetricDescriptors(call, list, &page);
    };
    RETURN_IF_ERROR(Call(project, list.name(), deadline, rpc, stop));
    for (const google::api::MetricDescriptor& other : page.metric_descriptors()) {
      if (EqualsIgnoringCase(other.type(), type)) return DecodeDescriptor(other, other.type());
    }
    list.set_page_token(page.next_page_token());
  } while (!list.page_token().empty());
  return NotFound("project {} has no metric {}, in any case. Check its name in Metrics Explorer",
                  project, Excerpt(type));
}

absl::Status MonitoringClient::Call(const std::string& project, const std::string& resource,
                                    Instant deadline,
                                    const std::function<grpc::Status(grpc::ClientContext*)>& rpc,
                                    const std::stop_token& stop) const {
  const auto attempt = [&] {
    grpc::ClientContext call;
    call.set_deadline(
        gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                     gpr_time_from_nanos(absl::ToInt64Nanoseconds(deadline - SystemClock().Now()),
                                         GPR_TIMESPAN)));
    call.AddMetadata("x-goog-request-params", "name=" + UrlEscape(resource));
    if (!token_.value.empty()) call.AddMetadata("authorization", "Bearer " + token_.value);
    if (!token_.quota_project.empty())
      call.AddMetadata("x-goog-user-project", token_.quota_project);
    const std::stop_callback cancel(stop, [&] { call.TryCancel(); });
    return rpc(&call);
  };
  grpc::Status status = attempt();
  for (int tried = 1; tried < kMostAttempts && status.error_code() == grpc::UNAVAILABLE; ++tried) {
    if (SystemClock().Now() + 2 * kRetryPause > deadline || !SleepFor(kRetryPause, stop)) break;
    status = attempt();
  }
  if (status.error_code() == grpc::UNAUTHENTICATED) listener_.on_refusal();
  return status.ok() ? absl::OkStatus() : Explain(status, endpoint_, project);
}

MonitoredSeries MonitoredSeries::From(const google::monitoring::v3::TimeSeries& series) {
  MonitoredSeries decoded{.type = series.metric().type(),
                          .resource_type = series.resource().type(),
                          .metric_labels = SortedLabels(series.metric()),
                          .resource_labels = SortedLabels(series.resource())};
  if (series.points().empty()) return decoded;
  decoded.points.resize(static_cast<size_t>(series.points_size()));
  std::ranges::transform(series.points(), decoded.points.begin(), DecodePoint);
  const google::monitoring::v3::TypedValue& newest = series.points(0).value();
  if (newest.has_int64_value()) decoded.integer = newest.int64_value();
  if (newest.has_bool_value()) decoded.other_type = "BOOL";
  if (newest.has_string_value()) decoded.other_type = "STRING";
  if (newest.has_distribution_value()) decoded.other_type = "DISTRIBUTION";
  return decoded;
}

SeriesLabels MonitoredSeries::BareLabels() const {
  SeriesLabels labels = metric_labels;
  for (const auto& label : resource_labels) {
    if (FirstLabel(metric_labels, {label.first}).empty()) labels.push_back(label);
  }
  return labels;
}

}  // namespace usage_adapter
