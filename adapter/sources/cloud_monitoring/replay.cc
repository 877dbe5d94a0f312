#include <google/monitoring/v3/metric_service.pb.h>
#include <google/protobuf/util/json_util.h>

#include "base/text.h"
#include "google/monitoring/monitoring_client.h"
#include "os/system.h"
#include "sources/cloud_monitoring/cloud_monitoring.h"
#include "sources/cloud_monitoring/decoder.h"

namespace usage_adapter {
namespace {

using TimeSeriesPage = google::monitoring::v3::ListTimeSeriesResponse;

absl::Status ParsePage(std::string_view text, const SourceLimits& limits, TimeSeriesPage& page) {
  if (std::ssize(text) > limits.reply_bytes) {
    return BadRequest("it is larger than {} bytes (limits.replyBytes)", limits.reply_bytes);
  }
  // This pass bounds the nesting and gives a syntax error's line, which Protobuf does not.
  JsonFields keep;
  keep.Add("error.message");
  ASSIGN_OR_RETURN(const JsonDocument reply, JsonDocument::Parse(text, keep, limits.nesting));
  if (reply["error"].Exists()) {
    return BadRequest("it is a saved error ({})", Excerpt(reply["error"]["message"].String()));
  }
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto parsed =
      google::protobuf::util::JsonStringToMessage({text.data(), text.size()}, &page, options);
  if (!parsed.ok()) {
    return BadRequest("it is not a timeSeries.list reply: {}",
                      Excerpt(std::string(parsed.message())));
  }
  if (!page.next_page_token().empty()) {
    return BadRequest("it is only one page of a reply; add the others and remove nextPageToken");
  }
  return absl::OkStatus();
}

template <typename Visitor>
void ForEachPoint(PerMeasure<SeriesReading>& readings, Visitor visit) {
  for (SeriesReading& reading : readings.values) {
    for (Series& series : reading.series) std::ranges::for_each(series.points, visit);
  }
}

}  // namespace

ReplaySource::ReplaySource(const Clock& clock, std::string path, ClusterIdentity wanted,
                           SourceLimits limits)
    : clock_(clock), path_(std::move(path)), wanted_(std::move(wanted)), limits_(limits) {}

absl::StatusOr<PollResult> ReplaySource::Poll(const PollContext& /*context*/) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path_));
  return WithContext(path_, Decode(WithoutByteOrderMark(text)));
}

absl::StatusOr<PollResult> ReplaySource::Decode(std::string_view text) const {
  TimeSeriesPage page;
  RETURN_IF_ERROR(ParsePage(text, limits_, page));
  TimeSeriesDecoder decoder(wanted_, limits_.series);
  RETURN_IF_ERROR(ReadPage(page, std::bind_front(&TimeSeriesDecoder::Add, &decoder)));
  const ClusterIdentity identity = decoder.identity();
  PerMeasure<SeriesReading> readings = std::move(decoder).Finish();

  absl::Time newest = absl::InfinitePast();
  ForEachPoint(readings, [&](const Point& point) { newest = std::max(newest, point.time); });
  if (newest == absl::InfinitePast()) {
    return BadRequest(
        "none of its {} timeSeries has timed GPU points for the source's project \"{}\", location "
        "\"{}\" and cluster \"{}\"",
        page.time_series_size(), wanted_.project, wanted_.location, wanted_.cluster);
  }
  const absl::Duration shift = clock_.Wall() - newest;
  ForEachPoint(readings, [&](Point& point) { point.time += shift; });
  PollResult result = PollOfGpus(std::move(readings));
  result.identity = identity;
  return result;
}

}  // namespace usage_adapter
