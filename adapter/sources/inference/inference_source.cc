#include "sources/inference/inference_source.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "hpa/status.h"
#include "sources/inference/search.h"

namespace usage_adapter {
namespace {

// Servers at addresses that the config gives.
class FixedServers final : public Source {
 public:
  FixedServers(const Clock& clock, std::vector<Target> targets, const ScrapeOptions& options)
      : clock_(clock), targets_(std::move(targets)), scraper_(clock, options, SortServerRow) {}

  // As in "host:8000".
  static std::string NameOf(const std::string& url) { return Split(url, '/').at(1); }

  absl::StatusOr<PollResult> Poll(const PollContext& context) override {
    ServerReadings readings(clock_.Wall());
    std::vector<std::string> failing;
    const auto add = [&](const Target& target, const Scrape& scrape) {
      const Series server{.pod = NameOf(target.url)};
      const absl::Status checked = CheckPage(scrape);
      if (checked.ok()) {
        readings.Add(server, ReadFigures(*scrape.page), clock_.Wall());
      } else {
        readings.Fail(server, checked);
        failing.push_back(fmt::format("{}: {}", target.url, MessageOf(checked)));
      }
      return Scraper::Verdict{.failed = !checked.ok()};
    };
    RETURN_IF_ERROR(scraper_.ScrapeAll(targets_, add, context.stop));
    if (failing.empty()) return std::move(readings).Finish();
    return std::move(readings).Finish(Unavailable("{} of {} servers failed, such as {}",
                                                  failing.size(), targets_.size(),
                                                  std::ranges::min(failing)));
  }

 private:
  const Clock& clock_;
  const std::vector<Target> targets_;
  Scraper scraper_;
};

struct PodChoice {
  // Empty for all.
  std::string namespace_name{};
  // These pods are scraped whether or not an HPA asks. An empty one adds none.
  Selector selector{};
  Place place{};
};

// The pods that HPAs ask about, and those that the config adds.
class ServerPods final : public Source {
 public:
  ServerPods(const Clock& clock, PodChoice choice, const ScrapeOptions& options)
      : clock_(clock), choice_(std::move(choice)), scraper_(clock, options, SortServerRow) {}

  absl::StatusOr<PollResult> Poll(const PollContext& context) override {
    if (context.cluster == nullptr)
      return Unavailable("it finds its pods in a cluster; give --kubeconfig, or list `urls`");
    const World world{.now = clock_.Read(), .cluster = context.cluster};
    ServerReadings readings(clock_.Wall());
    // An address from an old view may by now be another pod's. The watch reports its own trouble.
    if (!world.cluster->workloads_health.At(world.now.instant).ok())
      return std::move(readings).Finish();

    std::map<PodKey, Whereabouts> before = std::exchange(whereabouts_, {});
    std::vector<Search> searches;
    std::vector<Target> targets;
    for (const auto& [name, view] : world.cluster->namespaces) {
      for (const Pod* pod : WantedIn(name, world)) {
        const Series server{.namespace_name = name,
                            .pod = pod->name,
                            .container = ContainerOf(*pod),
                            .node = pod->node};
        std::vector<Place> places = PlacesOf(*pod, choice_.place);
        if (const absl::Status may = CheckMayScrape(name, *pod, places); !may.ok()) {
          readings.Fail(server, may);
          continue;
        }
        const PodKey key{name, pod->name, pod->uid_hash, places.front().port + places.front().path};
        searches.emplace_back(server, pod->ip, std::move(places), whereabouts_[key] = before[key]);
        targets.push_back(searches.back().TargetOf(targets.size()));
      }
    }
    const auto take = [&](const Target& target, const Scrape& scrape) {
      return searches[target.id].Take(target, scrape, clock_.Wall(), readings);
    };
    // One tenant's slow pod must not hold back the others' samples.
    const auto meanwhile = [&] {
      if (context.publish_early) context.publish_early(readings.SoFar(last_));
    };
    RETURN_IF_ERROR(scraper_.ScrapeAll(std::move(targets), take, context.stop, meanwhile));
    last_ = readings.FailuresAlone();
    return std::move(readings).Finish();
  }

 private:
  // Other annotations give other places.
  using PodKey = std::tuple<std::string, SharedString, size_t, std::string>;

  static SharedString ContainerOf(const Pod& pod) {
    const std::string_view all = pod.containers;
    return pod.gpu_container.empty() ? SharedString(all.substr(0, all.find(',')))
                                     : pod.gpu_container;
  }

  bool IsSelected(const Pod& pod) const {
    return !choice_.selector.requirements().empty() && choice_.selector.Matches(pod.labels);
  }
  bool Covers(const std::string& namespace_name) const {
    return choice_.namespace_name.empty() || choice_.namespace_name == namespace_name;
  }

  std::vector<const Pod*> WantedIn(const std::string& namespace_name, const World& world) const {
    const NamespaceView& view = world.cluster->Namespace(namespace_name);
    std::vector<const Pod*> pods;
    if (Covers(namespace_name) && !choice_.selector.requirements().empty())
      pods = view.PodsMatching(choice_.selector);
    for (const std::shared_ptr<const Hpa>& hpa : view.hpas())
      std::ranges::copy(PodsAskedAbout(namespace_name, *hpa, kInferenceMetrics, world),
                        std::back_inserter(pods));
    // One that has never been Ready is still loading its model.
    std::erase_if(pods, [](const Pod* pod) { return !pod->IsLive() || !pod->first_ready; });
    std::ranges::sort(pods, {}, &Pod::name);
    pods.erase(std::ranges::unique(pods).begin(), pods.end());
    return pods;
  }

  absl::Status CheckMayScrape(const std::string& namespace_name, const Pod& pod,
                              const std::vector<Place>& places) const {
    if (!Covers(namespace_name))
      return Forbidden("the inference source does not scrape this namespace");
    if (pod.host_network && !IsSelected(pod))
      return Forbidden(
          "it has hostNetwork, so its ports are its node's, and it is scraped only if the source's "
          "selector matches it");
    if (!IsOrdinaryIp(pod.ip)) return Unavailable("it has no IP address that can be scraped");
    if (places.empty()) return Unavailable("it declares no port {}", choice_.place.port);
    return absl::OkStatus();
  }

  const Clock& clock_;
  const PodChoice choice_;
  Scraper scraper_;
  std::map<PodKey, Whereabouts> whereabouts_;
  ServerReadings last_{absl::InfiniteFuture()};
};

PodChoice ReadPodChoice(ConfigSection& section) {
  PodChoice choice;
  std::string selector;
  section.Read("namespace", choice.namespace_name);
  section.Read("selector", selector);
  section.Read("scheme", choice.place.scheme);
  section.Read("port", choice.place.port);
  section.Read("path", choice.place.path);
  if (section.Has("namespace") && !CheckNamespaceName(choice.namespace_name).ok())
    section.Refuse("namespace", "expected the name of one namespace");
  const absl::StatusOr<Selector> parsed = Selector::Parse(selector);
  if (!parsed.ok()) section.Refuse("selector", MessageOf(parsed.status()));
  choice.selector = parsed.value_or(Selector());
  const auto& [scheme, port, path, is_second_path] = choice.place;
  if (!scheme.empty() && scheme != "http" && scheme != "https")
    section.Refuse("scheme", "expected http or https");
  if (!port.empty() && !CheckNamespaceName(port).ok())
    section.Refuse("port", "expected one port's number or name");
  if (!path.empty() && !IsPagePath(path))
    section.Refuse("path", "expected a path such as /metrics");
  return choice;
}

void ConfigureInference(ConfigSection& section, const SourceLimits& limits, const Clock& clock,
                        ConfiguredSource& configured) {
  ScrapeOptions options{.timing = {.interval = absl::Seconds(5), .timeout = absl::Seconds(4)},
                        .limits = limits,
                        .distrusts = true};
  options.Read(section);
  configured.timing = options.timing;
  PodChoice choice = ReadPodChoice(section);
  std::vector<Target> fixed;
  std::set<std::string> names;
  for (const std::string& url : ReadPageUrls(section, "http://127.0.0.1:8000/metrics")) {
    fixed.push_back({url});
    if (Split(url, '/').size() > 1 && !names.insert(FixedServers::NameOf(url)).second)
      section.Refuse("urls", "two have the same host and port, so that server would count twice");
  }
  configured.is_outside = !fixed.empty();
  if (fixed.empty()) {
    if (choice.namespace_name.empty()) {
      section.RefuseAny({"auth", "headers"},
                        "needs namespace, or any tenant's pod could collect what it sends; list "
                        "one source for each namespace");
    }
    configured.source = std::make_unique<ServerPods>(clock, std::move(choice), options);
    return;
  }
  section.RefuseAny({"namespace", "selector", "scheme", "port", "path"},
                    "has no effect with urls; remove one");
  configured.source = std::make_unique<FixedServers>(clock, std::move(fixed), options);
}

}  // namespace

const SourceType& InferenceType() {
  static const SourceType type{.name = "inference",
                               .metrics = {kInferenceMetrics.begin(), kInferenceMetrics.end()},
                               .configure = ConfigureInference};
  return type;
}

}  // namespace usage_adapter
