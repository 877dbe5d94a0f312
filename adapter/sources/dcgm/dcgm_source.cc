#include "sources/dcgm/dcgm_source.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "http/client/http_client.h"
#include "os/system.h"
#include "sources/dcgm/exposition.h"

namespace usage_adapter {
namespace {

std::optional<int64_t> ChoosePort(const std::vector<Json>& ports, const std::string& wanted) {
  for (const Json port : ports) {
    const std::string name = port["name"].String();
    const std::optional<int64_t> number = port["port"].Integer();
    const bool usual =
        ports.size() == 1 || name == "metrics" || name == "gpu-metrics" || number == 9400;
    if (wanted.empty() ? usual : wanted == name || ParseNumber(wanted) == number) return number;
  }
  return std::nullopt;
}

JsonFields SliceFields() {
  JsonFields keep;
  for (const char* field :
       {"addressType", "ports", "endpoints.addresses", "endpoints.conditions.ready",
        "endpoints.nodeName", "endpoints.targetRef.uid"}) {
    keep.Add(fmt::format("items.{}", field));
  }
  return keep;
}

absl::Status Summarise(const std::map<std::string, absl::Status>& failures, size_t exporters) {
  if (failures.empty()) return absl::OkStatus();
  const auto& [url, error] = *failures.begin();
  if (exporters == 1) return Unavailable("{}: {}", url, MessageOf(error));
  return Unavailable("{} of {} exporters failed, such as {}: {}", failures.size(), exporters, url,
                     MessageOf(error));
}

}  // namespace

absl::StatusOr<std::vector<Exporter>> ExporterService::List(KubeApi& api, absl::Duration timeout,
                                                            const std::stop_token& stop) const {
  const std::string service = fmt::format("Service {}/{}", namespace_name, name);
  const std::string slices =
      fmt::format("/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices?labelSelector={}",
                  namespace_name, UrlEscape("kubernetes.io/service-name=" + name));
  ASSIGN_OR_RETURN(const JsonDocument list,
                   WithContext("listing the EndpointSlices of " + service,
                               api.Get(slices, SliceFields(), timeout, stop)));
  std::vector<Exporter> exporters;
  // A pod is in two slices while it moves between them, and always on a dual-stack Service.
  std::set<std::string> seen;
  for (const Json slice : list["items"].Items()) {
    const std::optional<int64_t> number = ChoosePort(slice["ports"].Items(), port);
    for (const Json endpoint : slice["endpoints"].Items()) {
      const Json ready = endpoint["conditions"]["ready"];
      const std::vector<std::string> addresses = endpoint["addresses"].Strings();
      if (addresses.empty() || (ready.Exists() && !ready.IsTrue())) continue;
      if (!number) {
        return BadRequest("{} has no port {}; set the source's port to one of its pods' ports",
                          service, port.empty() ? "named metrics" : port);
      }
      const bool bracketed = slice["addressType"].String() == "IPv6";
      const std::string url =
          fmt::format("{}://{}:{}{}", scheme, bracketed ? "[" + addresses[0] + "]" : addresses[0],
                      *number, path);
      const std::string uid = endpoint["targetRef"]["uid"].String();
      if (seen.insert(uid.empty() ? url : uid).second) {
        exporters.push_back({url, endpoint["nodeName"].String()});
      }
    }
  }
  return exporters;
}

absl::StatusOr<PollResult> DcgmSource::Poll(const PollContext& context) {
  DcgmRows rows(options_.limits.series);
  if (!options_.replay.empty()) {
    RETURN_IF_ERROR(Replay(rows));
    return PollOfGpus(std::move(rows).Finish());
  }

  // While the API server is away, the exporters that it last named are still the best guess.
  absl::Status problem = FindExporters(context);
  if (exporters_.empty()) return problem;
  ASSIGN_OR_RETURN(const ClientTls tls, options_.tls.Load());

  const std::map<std::string, absl::Status> failures = ScrapeAll(tls, rows, context.stop);
  problem.Update(Summarise(failures, exporters_.size()));
  if (failures.size() == exporters_.size()) return problem;
  RETURN_IF_ERROR(rows.status());

  PerMeasure<SeriesReading> readings = std::move(rows).Finish();
  for (SeriesReading& reading : readings.values) reading.partial_failure = problem;
  return PollOfGpus(std::move(readings));
}

absl::Status DcgmSource::Replay(DcgmRows& rows) const {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(options_.replay));
  if (std::ssize(text) > options_.limits.reply_bytes) {
    return BadRequest("{} is larger than {} bytes (limits.replyBytes)", options_.replay,
                      options_.limits.reply_bytes);
  }
  ExpositionReader reader(options_.limits.series);
  // Editors drop the last newline.
  absl::Status read = reader.Read(std::string(WithoutByteOrderMark(text)) + "\n");
  if (read.ok()) read = std::move(reader).Finish(/*open_metrics=*/false, clock_.Wall(), "", rows);
  return WithContext(options_.replay, read);
}

absl::Status DcgmSource::FindExporters(const PollContext& context) {
  if (!options_.service) {
    exporters_.clear();
    for (const std::string& url : options_.urls) exporters_.push_back({url});
    return absl::OkStatus();
  }
  if (context.api == nullptr) {
    return Unavailable("its `service` needs a cluster; give --kubeconfig, or list `urls` instead");
  }
  absl::StatusOr<std::vector<Exporter>> listed =
      options_.service->List(*context.api, options_.timing.timeout, context.stop);
  // As it is, a NotFound would read as a figure that the source does not publish.
  if (!listed.ok()) return Unavailable("{}", MessageOf(listed.status()));
  exporters_ = *std::move(listed);
  if (exporters_.empty()) {
    return Unavailable(
        "Service {}/{} has no ready endpoint. Check its name, and that dcgm-exporter runs",
        options_.service->namespace_name, options_.service->name);
  }
  return absl::OkStatus();
}

std::map<std::string, absl::Status> DcgmSource::ScrapeAll(const ClientTls& tls, DcgmRows& rows,
                                                          const std::stop_token& stop) {
  // Failing ones take turns with the time that is left, so no number of them can delay the rest.
  const std::map<std::string, Instant> last_tried = std::exchange(failing_, {});
  const auto tried_at = [&](const Exporter& exporter) {
    const auto tried = last_tried.find(exporter.url);
    return tried == last_tried.end() ? Instant::InfinitePast() : tried->second;
  };
  std::ranges::stable_sort(exporters_, {}, tried_at);
  const SourceTiming& timing = options_.timing;
  const Instant last_start =
      clock_.Now() + std::max(timing.interval - timing.timeout, timing.interval / 2);

  std::map<size_t, ExpositionReader> readers;
  const auto make_call = [&](size_t i) -> absl::StatusOr<HttpCall> {
    const Exporter& exporter = exporters_[i];
    if (last_tried.contains(exporter.url) && clock_.Now() > last_start) {
      failing_[exporter.url] = tried_at(exporter);
      return Unavailable("it has been failing, and this poll had no time left to try it");
    }
    ASSIGN_OR_RETURN(HttpCall call, CallTo(exporter, tls));
    ExpositionReader& reader = readers.emplace(i, options_.limits.series).first->second;
    call.on_chunk = std::bind_front(&ExpositionReader::Read, &reader);
    return call;
  };

  std::map<std::string, absl::Status> failures;
  const auto on_end = [&](size_t i, const absl::StatusOr<HttpReply>& reply) {
    const Exporter& exporter = exporters_[i];
    const auto reader = readers.extract(i);
    absl::Status outcome = reply.status();
    if (reply.ok() && reply->status != 200) outcome = Unavailable("it answered {}", reply->status);
    if (outcome.ok()) {
      const bool open_metrics = reply->content_type.starts_with("application/openmetrics-text");
      outcome = std::move(reader.mapped()).Finish(open_metrics, clock_.Wall(), exporter.node, rows);
    }
    if (outcome.ok()) return;
    failing_.emplace(exporter.url, clock_.Now());
    failures[exporter.url] =
        exporter.node.empty() ? outcome : WithContext("node " + exporter.node, outcome);
  };
  http_.SendAll({exporters_.size(), static_cast<size_t>(options_.concurrency), make_call, on_end},
                stop);
  return failures;
}

absl::StatusOr<HttpCall> DcgmSource::CallTo(const Exporter& exporter, const ClientTls& tls) const {
  HttpCall call{.url = exporter.url,
                .headers = {"Accept: text/plain"},
                .timeout = options_.timing.timeout,
                .max_reply_bytes = static_cast<size_t>(options_.limits.reply_bytes),
                .limit_name = "limits.replyBytes",
                .tls = tls};
  if (const std::optional<ExporterService>& service = options_.service) {
    // No proxy reaches a pod's address, and no certificate names it.
    call.proxy = "";
    if (service->scheme == "https") {
      call.tls.server_name = fmt::format("{}.{}.svc", service->name, service->namespace_name);
    }
  }
  RETURN_IF_ERROR(options_.auth.Apply(call));
  return call;
}

}  // namespace usage_adapter
