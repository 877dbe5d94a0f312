// What exporters, model servers, Prometheus, Cloud Monitoring and the API server reply.

#include "fuzz/targets.h"
#include "google/auth/token_source.h"
#include "kube/watch/decode.h"
#include "snapshots/series_table.h"
#include "sources/cloud_monitoring/cloud_monitoring.h"
#include "sources/common/dcgm_rows.h"
#include "sources/common/discovery.h"
#include "sources/dcgm/dcgm_source.h"
#include "sources/inference/places.h"
#include "sources/inference/servers.h"
#include "sources/prometheus/reply.h"
#include "support/fake_clock.h"
#include "support/fleet.h"

namespace usage_adapter {
namespace {

constexpr int64_t kMostSeries = 100;

// Takes the series the rest of the way, to an answer.
void CheckSeries(const std::vector<Series>& series) {
  if (series.empty()) return;
  Fleet fleet;
  fleet.has_cluster = false;
  fleet.asking_namespace = series.front().namespace_name;
  fleet.series["gke"][Measure::kDutyCycle] = series;
  const absl::StatusOr<Answer> answer = fleet.Ask("by=gpu");
  if (!answer.ok()) return;
  for (const Item& item : answer->items) {
    Require(item.value >= 0 && item.value <= 100, "a percentage is from 0 to 100");
  }
}

std::optional<std::vector<Series>> Scrape(std::string_view input, size_t piece) {
  PageReader reader(SortDcgmRow, kMostSeries);
  for (size_t at = 0; at < input.size(); at += piece) {
    if (!reader.Read(input.substr(at, piece)).ok()) return std::nullopt;
  }
  DcgmRows rows(kMostSeries);
  const bool open_metrics = input.ends_with("# EOF\n");
  const absl::StatusOr<Page> page = std::move(reader).Finish(open_metrics, Fleet::kStart);
  if (!page.ok() || !AddDcgmPage(*page, {}, rows).ok()) return std::nullopt;
  return std::move(rows).Finish()[Measure::kDutyCycle].series;
}

void ReadServerPage(std::string_view input) {
  PageReader reader(SortServerRow, kMostSeries);
  if (!reader.Read(input).ok()) return;
  const absl::StatusOr<Page> page = std::move(reader).Finish(/*open_metrics=*/false, Fleet::kStart);
  if (!page.ok()) return;
  for (const absl::StatusOr<ModelValues>& figure : ReadFigures(*page)) {
    for (const auto& [model, value] : figure.value_or(ModelValues()))
      Require(value >= 0, "a server's figure is a number, and not negative");
  }
}

void ReadPrometheusReply(std::string_view input) {
  const std::map<std::string, std::string> match = {{"cluster", "prod"}};
  ClusterGuard guard(match);
  DcgmRows rows(kMostSeries);
  const absl::Status read =
      ReadQueryReply(input, SourceLimits().nesting, [&](const Series& series) {
        if (!guard.Admits(series.labels).value_or(false)) return absl::OkStatus();
        return rows.Add(DcgmField::kGpuUtil, series.labels, series.points);
      });
  if (read.ok()) CheckSeries(std::move(rows).Finish()[Measure::kDutyCycle].series);
}

void ReadKubernetesObject(Json object) {
  for (const Place& place : PlacesOf(DecodePod(object, kTestStart), {})) {
    Require(IsPortNumber(place.port) && IsPagePath(place.path) &&
                (place.scheme == "http" || place.scheme == "https"),
            "a pod is scraped only at its own address");
  }
  DecodeService(object);
  DecodeScaledObject(object);
  DecodeNode(object);
  DecodeHpa(object, kTestStart);
  DecodeWorkload(object);
  DecodeScale(object).IgnoreError();
}

}  // namespace

void FuzzExposition(std::string_view input) {
  const auto whole = Scrape(input, input.size());
  Require(Scrape(input, 7) == whole, "a scrape reads the same however it arrives");
  if (whole) CheckSeries(*whole);
}

void FuzzReplies(std::string_view input) {
  ReadServerPage(input);
  FuzzSlotLimits(input);
  ReadPrometheusReply(input);
  const absl::StatusOr<JsonDocument> document = JsonDocument::Parse(input);
  if (!document.ok()) return;
  ReadKubernetesObject(document->root());
  FuzzKueue(document->root());
  FuzzNodeLabels(document->root());
  TokenRequestFor(std::string(input), Fleet::kStart).IgnoreError();
  if (!document->root().Has("timeSeries")) return;
  const FakeClock clock;
  const auto duty = ReadingOf(ReplaySource(clock, AsFile(input), {}, {}).Poll({}));
  if (duty.ok()) CheckSeries(duty->series);
}

}  // namespace usage_adapter
