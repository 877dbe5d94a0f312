#include "sources/prometheus/reply.h"

#include <cmath>

#include "base/text.h"

namespace usage_adapter {
namespace {

Series DecodeResult(Json result) {
  Series series;
  for (const auto& [key, value] : result["metric"].Members()) {
    if (key != "__name__") series.labels.emplace_back(key, value.String());
  }
  for (const Json sample :
       result["values"].Exists() ? result["values"].Items() : std::vector{result["value"]}) {
    const std::vector<Json> pair = sample.Items();
    const std::optional<double> seconds = pair.size() == 2 ? pair[0].Number() : std::nullopt;
    if (seconds)
      series.points.push_back({PrometheusTime(*seconds), pair[1].Number().value_or(NAN)});
  }
  return series;
}

}  // namespace

// Prometheus counts in milliseconds, which a double's fraction only comes close to.
absl::Time PrometheusTime(double seconds) {
  return absl::UnixEpoch() + absl::Milliseconds(1) * std::round(seconds * 1000);
}

absl::Status ReadQueryReply(std::string_view body, int64_t max_nesting,
                            const SeriesHandler& on_series) {
  JsonFields keep;
  for (const char* field : {"status", "error", "warnings", "isPartial", "data.resultType",
                            "data.result.metric", "data.result.value", "data.result.values"}) {
    keep.Add(field);
  }
  const auto on_result = [&](Json result) {
    const bool is_empty_range = result["values"].Exists() && result["values"].Items().empty();
    return is_empty_range ? absl::OkStatus() : on_series(DecodeResult(result));
  };
  ASSIGN_OR_RETURN(const JsonDocument reply,
                   JsonDocument::Parse(body, keep, max_nesting, {3, on_result}));

  if (reply["status"].String() != "success") {
    // Google's front end words its errors in its own way.
    const std::string error = reply["error"].String() + reply["error"]["message"].String();
    if (error.empty()) return BadRequest("it is not a reply to a query");
    return WithWordsForLog(
        Unavailable("the query failed, in words that only the adapter's log has"), Excerpt(error));
  }
  // Thanos, Mimir and VictoriaMetrics answer so while part of their data is out of reach.
  for (const std::string& warning : reply["warnings"].Strings()) {
    if (!warning.starts_with("PromQL ")) {
      return WithWordsForLog(
          Unavailable(
              "the results may be incomplete, for a reason that only the adapter's log has"),
          Excerpt(warning));
    }
  }
  if (reply["isPartial"].IsTrue()) return Unavailable("the results are incomplete");
  const std::string type = reply["data"]["resultType"].String();
  if (type == "vector" || type == "matrix") return absl::OkStatus();
  return BadRequest("the query gives a {}, not series; wrap a number in vector()",
                    type.empty() ? "reply with no resultType" : Excerpt(type, 20));
}

absl::StatusOr<bool> ClusterGuard::Admits(const SeriesLabels& labels) {
  for (const auto& [key, wanted] : match_) {
    const std::string_view value = FirstLabel(labels, {key});
    if (!value.empty() && !EqualsIgnoringCase(value, wanted)) return false;
  }
  // Outside Managed Prometheus, a location may be a rack and a project a team.
  const bool managed =
      !FirstLabel(labels, {"location"}).empty() && !FirstLabel(labels, {"project_id"}).empty();
  for (const std::string_view key : {"cluster", "location", "project_id"}) {
    const std::string_view value = FirstLabel(labels, {key});
    if (value.empty() || (key != "cluster" && !managed)) continue;
    const std::string& first = seen_.emplace(key, value).first->second;
    if (EqualsIgnoringCase(first, value)) continue;
    return BadRequest(
        "it holds several clusters ({0} is {1} and {2}); set the source's matchLabels, as in "
        "{{{0}: {1}}}",
        key, Excerpt(first, 100), Excerpt(value, 100));
  }
  return true;
}

}  // namespace usage_adapter
