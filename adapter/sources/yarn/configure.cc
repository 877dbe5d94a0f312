#include "base/text.h"
#include "os/system.h"
#include "sources/common/http_options.h"
#include "sources/yarn/fetcher.h"
#include "sources/yarn/yarn_source.h"

namespace usage_adapter {
namespace {

std::vector<std::string> ReadUrls(ConfigSection& section) {
  std::vector<std::string> urls;
  section.Read("urls", urls);
  for (std::string& url : urls) {
    CheckServerUrl(section, "urls", url, "http://rm1:8088");
    // As pasted from the REST documentation, or from a browser on the ResourceManager's front page.
    url.erase(url.find_last_not_of('/') + 1);
    for (const std::string_view page : {"/ws/v1/cluster", "/v1/cluster", "/cluster"}) {
      const bool in_path = Split(url, '/').size() > 2;
      if (in_path && url.ends_with(page)) url.erase(url.size() - page.size());
    }
  }
  return urls;
}

std::optional<CountedResources> ReadCounted(ConfigSection& section) {
  std::string resources;
  section.Read("resources", resources);
  if (!section.Has("resources")) return std::nullopt;
  if (resources != "all" && resources != "memory") {
    section.Refuse("resources",
                   fmt::format("expected all or memory, not \"{}\"", Excerpt(resources)));
  }
  return resources == "memory" ? CountedResources::kMemory : CountedResources::kAll;
}

void ConfigureYarn(ConfigSection& section, const SourceLimits& limits, const Clock& clock,
                   ConfiguredSource& configured) {
  SourceTiming timing{.interval = absl::Seconds(15), .timeout = absl::Seconds(10)};
  timing.Read(section);
  ResourceManagerOptions options{.urls = ReadUrls(section),
                                 .tls = TlsFiles::Read(section.Section("tls")),
                                 .auth = HttpAuth::Read(section.Section("auth")),
                                 .timeout = timing.timeout,
                                 .limits = limits};
  std::string replay;
  section.ReadPath("replay", replay);

  std::unique_ptr<YarnFetcher> fetcher;
  if (replay.empty()) {
    if (options.urls.empty()) section.Refuse("urls", "list the ResourceManagers, or set replay");
    fetcher = std::make_unique<ResourceManagers>(std::move(options));
  } else {
    if (FileExists(replay) && !FileExists(replay + "/.")) {
      section.Refuse("replay", "expected the folder that holds scheduler.json");
    }
    section.RefuseAny({"urls", "tls", "auth"}, "has no effect with replay; remove one");
    fetcher = std::make_unique<SavedReplies>(replay, limits.reply_bytes);
  }
  configured.timing = timing;
  configured.source =
      std::make_unique<YarnSource>(clock, std::move(fetcher), ReadCounted(section), limits);
}

std::vector<std::string_view> YarnMetrics() {
  std::vector<std::string_view> metrics = {"queue_usage", "queue_usage_of_partition",
                                           "queue_usage_of_guarantee"};
  for (const PreemptionTotal& total : PreemptionTotals()) metrics.emplace_back(total.metric);
  for (const JmxFigure& figure : JmxFigures()) metrics.emplace_back(figure.metric);
  return metrics;
}

}  // namespace

const SourceType& YarnType() {
  static const SourceType type{
      .name = "yarn", .metrics = YarnMetrics(), .configure = ConfigureYarn, .knows_past = true};
  return type;
}

}  // namespace usage_adapter
