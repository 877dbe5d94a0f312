#include <algorithm>

#include "base/text.h"
#include "model/selector.h"
#include "sources/common/dcgm_rows.h"
#include "sources/common/http_options.h"
#include "sources/dcgm/dcgm_source.h"

namespace usage_adapter {
namespace {

std::vector<std::string> ReadExporterUrls(ConfigSection& section) {
  std::vector<std::string> urls;
  section.Read("urls", urls);
  for (std::string& url : urls) {
    CheckServerUrl(section, "urls", url, "http://node1:9400/metrics");
    if (Split(url, '/').size() == 2) url += url.ends_with('/') ? "metrics" : "/metrics";
  }
  std::ranges::sort(urls);
  urls.erase(std::ranges::unique(urls).begin(), urls.end());
  return urls;
}

std::optional<ExporterService> ReadService(ConfigSection& section) {
  std::string text;
  ExporterService service;
  section.Read("service", text);
  section.Read("port", service.port);
  section.Read("scheme", service.scheme);
  section.Read("path", service.path);
  if (text.empty()) {
    section.RefuseAny({"port", "scheme", "path"}, "has no effect without service; remove it");
    return std::nullopt;
  }

  const std::vector<std::string> names = Split(text, '/');
  if (names.size() == 2 && CheckNamespaceName(names[0]).ok() && CheckNamespaceName(names[1]).ok()) {
    service.namespace_name = names[0];
    service.name = names[1];
  } else {
    section.Refuse("service", fmt::format("expected NAMESPACE/NAME, not \"{}\"", Excerpt(text)));
  }
  if (service.scheme != "http" && service.scheme != "https") {
    section.Refuse("scheme", "expected http or https");
  }
  if (!service.path.starts_with('/')) section.Refuse("path", "expected a path such as /metrics");
  return service;
}

void ConfigureDcgm(ConfigSection& section, const SourceLimits& limits, const Clock& clock,
                   ConfiguredSource& configured) {
  DcgmOptions options{.urls = ReadExporterUrls(section),
                      .service = ReadService(section),
                      .tls = TlsFiles::Read(section.Section("tls")),
                      .auth = HttpAuth::Read(section.Section("auth")),
                      .timing = {.interval = absl::Seconds(15), .timeout = absl::Seconds(5)},
                      .limits = limits};
  options.timing.Read(section);
  // A poll is published when its slowest scrape ends, by when the others must still be fresh.
  options.timing.timeout = std::min(options.timing.timeout, options.timing.interval);
  section.Read("concurrency", options.concurrency);
  section.ReadPath("replay", options.replay);

  if (!options.replay.empty()) {
    section.RefuseAny({"urls", "service", "tls", "auth"}, "has no effect with replay; remove one");
  } else if (options.urls.empty() != options.service.has_value()) {
    section.Refuse("urls", "give either the exporters' urls, or service: NAMESPACE/NAME");
  }
  configured.timing = options.timing;
  configured.source = std::make_unique<DcgmSource>(clock, options);
}

}  // namespace

const SourceType& DcgmType() {
  static const SourceType type{.name = "dcgm",
                               .metrics = {kMeasureMetrics.begin(), kMeasureMetrics.end()},
                               .configure = ConfigureDcgm};
  return type;
}

}  // namespace usage_adapter
