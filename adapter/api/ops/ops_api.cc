#include "api/ops/ops_api.h"

#include <zlib.h>

#include <array>

#include "base/text.h"
#include "query/current_usage.h"

namespace usage_adapter {

namespace {

bool AcceptsGzip(const HttpRequest& request) {
  for (const std::string& coding : Split(Join(request.HeaderValues("Accept-Encoding")), ',')) {
    if (!Lowercase(Trim(coding)).starts_with("gzip")) continue;
    const size_t weight = coding.find('=');
    return weight == std::string::npos || ParseNumber(Trim(coding.substr(weight + 1))) > 0;
  }
  return false;
}

std::optional<std::string> Gzipped(const std::string& text) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    return std::nullopt;
  std::string packed;
  std::array<Bytef, 1 << 14> chunk{};
  stream.next_in = static_cast<const Bytef*>(static_cast<const void*>(text.data()));
  stream.avail_in = static_cast<uInt>(text.size());
  int outcome = Z_OK;
  while (outcome == Z_OK) {
    stream.next_out = chunk.data();
    stream.avail_out = chunk.size();
    outcome = deflate(&stream, Z_FINISH);
    packed.append(chunk.begin(), chunk.end() - stream.avail_out);
  }
  deflateEnd(&stream);
  return outcome == Z_STREAM_END ? std::optional(std::move(packed)) : std::nullopt;
}

}  // namespace

OpsApi::OpsApi(std::function<absl::Status()> readiness, std::function<std::string()> metrics)
    : readiness_(std::move(readiness)), metrics_(std::move(metrics)) {}

void OpsApi::Handle(const HttpRequest& request, const Responder& respond) {
  if (request.method != "GET") return respond(TextResponse(405, "only GET is served"));
  if (std::optional<HttpResponse> probe = Probe(request)) return respond(*std::move(probe));
  if (request.path.size() != 1 || request.path[0] != "metrics")
    return respond(TextResponse(404, "this port serves /livez, /readyz and /metrics"));
  const auto scrape = [this, respond,
                       gzip = AcceptsGzip(request)](const std::stop_token& /*stop*/) {
    HttpResponse response{.body = metrics_(),
                          .content_type = "text/plain; version=0.0.4; charset=utf-8",
                          .headers = {{"Vary", "Accept-Encoding"}}};
    if (std::optional<std::string> packed = gzip ? Gzipped(response.body) : std::nullopt) {
      response.body = *std::move(packed);
      response.headers.emplace_back("Content-Encoding", "gzip");
    }
    respond(std::move(response));
  };
  if (!scrapes_.TrySubmit(scrape)) respond(TextResponse(429, "too many other scrapes are waiting"));
}

std::optional<HttpResponse> OpsApi::Probe(const HttpRequest& request) const {
  if (request.method != "GET" || request.path.size() != 1) return std::nullopt;
  if (request.path[0] == "livez") return TextResponse(200, "ok");
  if (request.path[0] != "readyz") return std::nullopt;
  const absl::Status readiness = readiness_();
  return readiness.ok() ? TextResponse(200, "ok") : TextResponse(503, MessageOf(readiness));
}

HttpResponse TextResponse(int status, std::string_view line) {
  return {.status = status,
          .body = std::string(line) + "\n",
          .content_type = "text/plain; charset=utf-8"};
}

std::vector<Observation> ObserveSources(const World& world) {
  std::vector<Observation> observations;
  for (const auto& source : world.sources) {
    const auto add = [&](const char* name, std::string_view help, double value) {
      observations.push_back({name, help, value, {{"source", source->name}}});
    };
    add("source_up", "1 if the last poll succeeded in full.", source->Health().ok() ? 1 : 0);
    add("source_series", "Series held.", static_cast<double>(source->SeriesCount()));
    add("source_max_age_seconds", "The age at which a sample stops counting.",
        absl::ToDoubleSeconds(source->MaxAge()));
    if (const Instant newest = source->NewestSample(); newest != Instant::InfinitePast()) {
      add("source_age_seconds", "The age of the newest sample.",
          absl::ToDoubleSeconds(world.now.instant - newest));
    }
  }
  return observations;
}

std::vector<Observation> ObserveUsage(const World& world) {
  constexpr std::string_view kMebibytes = "_mb";
  std::vector<Observation> observations;
  for (UsageSample& sample : CurrentUsage(world)) {
    const Metric& metric = *sample.metric;
    Observation& observed = observations.emplace_back(
        Observation{std::string(metric.name), metric.description, metric.Round(sample.point.value),
                    std::move(sample.labels)});
    if (metric.name.ends_with(kMebibytes)) {
      observed.name.replace(metric.name.size() - kMebibytes.size(), kMebibytes.size(),
                            "_memory_bytes");
      observed.value *= 1 << 20;
    }
    if (metric.IsPercentage()) observed.name += "_percent";
    if (metric.unit == Unit::kTotal) observed.name += "_total";
    if (metric.scope == Scope::kQueue) {
      observed.labels["leaf"] = sample.leaf ? "true" : "false";
    }
  }
  return observations;
}

}  // namespace usage_adapter
