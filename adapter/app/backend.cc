#include "app/backend.h"

#include <algorithm>

#include "app/refill.h"
#include "kube/watch/decode.h"
#include "passthrough/google_fetcher.h"
#include "query/current_usage.h"
#include "telemetry/log.h"

namespace usage_adapter {

namespace {

// The duty cycle and the user's own metrics are read at the start, so that the log shows at once
// whether they can be.
std::map<std::string, Demand::Start> BilledMetrics(const Config& config) {
  std::map<std::string, Demand::Start> metrics;
  for (const ConfiguredSource& source : config.sources) {
    for (const std::string& name : source.billed ? source.metrics : std::vector<std::string>()) {
      const absl::StatusOr<const Metric*> built_in = FindMetric(name);
      metrics[name] = !built_in.ok() || (*built_in)->follows_load ? Demand::Start::kJustAsked
                                                                  : Demand::Start::kResting;
      if (config.history || (built_in.ok() && config.export_usage))
        metrics[name] = Demand::Start::kAlways;
    }
  }
  return metrics;
}

}  // namespace

Backend::Backend(const Clock& clock, Config& config, const std::optional<ClusterAccess>& cluster,
                 bool asks_once)
    : clock_(clock), longest_window_(config.query.longest_window) {
  if (cluster) {
    api_ = std::make_unique<KubeClient>(clock, *cluster);
    watcher_ = std::make_unique<ClusterWatcher>(clock, *api_, config.watch);
    statuses_ = std::make_unique<StatusBoard>(clock, /*waits=*/asks_once);
  }
  if (const auto billed = BilledMetrics(config); !asks_once && !billed.empty()) {
    demand_ = std::make_unique<Demand>(clock, billed, config.idle_metric, [this] {
      for (Poller& poller : pollers_) {
        if (poller.billed()) poller.Wake();
      }
    });
  }
  std::vector<const Published<SourceSnapshot>*> snapshots;
  for (ConfiguredSource& source : std::exchange(config.sources, {})) {
    pollers_.emplace_back(clock, std::move(source), config.query.longest_window, metrics_);
    snapshots.push_back(&pollers_.back().snapshot());
  }
  if (const std::optional<PassThroughOptions>& options = config.pass_through) {
    const auto fetcher = std::make_shared<GoogleFetcher>(clock, *options);
    pass_through_ = std::make_unique<QueryCache>(clock, *options,
                                                 std::bind_front(&GoogleFetcher::Fetch, fetcher));
  }
  router_ = std::make_unique<Router>(clock, config.query, std::move(snapshots),
                                     watcher_ ? &watcher_->view() : nullptr, pass_through_.get(),
                                     statuses_.get(), demand_.get());
}

// Those waits read the pollers, which in turn read the demand.
Backend::~Backend() {
  if (demand_) demand_->EndWaits();
}

PollContext Backend::Context() const {
  return {cluster_view(), api_.get(), std::bind_front(&Backend::FindPods, this)};
}

absl::StatusOr<std::vector<Pod>> Backend::FindPods(const std::string& namespace_name,
                                                   const Selector& selector) const {
  std::vector<Pod> pods;
  if (const auto view = cluster_view(); view->namespaces.contains(namespace_name)) {
    for (const Pod* pod : view->Namespace(namespace_name).PodsMatching(selector))
      pods.push_back(*pod);
    return pods;
  }
  // The watch has not synced yet, or a command watches only another namespace.
  JsonFields keep;
  keep.Add("items.metadata.name");
  for (const std::string_view field : PodFields()) keep.Add(fmt::format("items.{}", field));
  const std::string path = fmt::format("/api/v1/namespaces/{}/pods?labelSelector={}",
                                       namespace_name, UrlEscape(selector.ToString()));
  ASSIGN_OR_RETURN(const JsonDocument list, api_->Get(path, keep, absl::Seconds(10), {}));
  for (const Json pod : list["items"].Items()) pods.push_back(DecodePod(pod, clock_.Read()));
  return pods;
}

bool Backend::HasPolled() const {
  return std::ranges::all_of(pollers_,
                             [](const Poller& poller) { return poller.snapshot().Get()->polled; });
}

void Backend::Resume(Recorder& recorder) {
  recorder_ = &recorder;
  recorder.Restore(
      [this](const std::string& source, const std::string& checkpoint) -> absl::Status {
        for (Poller& poller : pollers_) {
          if (poller.snapshot().Get()->name != source) continue;
          RETURN_IF_ERROR(poller.Restore(checkpoint));
          resumed_.insert(source);
          return absl::OkStatus();
        }
        return NotFound("it is no longer configured");
      });
}

void Backend::Start() {
  if (watcher_) watcher_->Start();
  for (Poller& poller : pollers_) {
    const auto make_context = [this, billed = poller.billed()] {
      PollContext context = Context();
      if (billed && demand_) context.wanted = demand_->Wanted();
      return context;
    };
    if (recorder_ == nullptr) {
      poller.Start(make_context);
      continue;
    }
    const std::shared_ptr<const SourceSnapshot> source = poller.snapshot().Get();
    const Refill refill({recorder_->options().path, source->name, source->interval, longest_window_,
                         resumed_.contains(source->name)},
                        router_->catalogue());
    poller.Start(
        make_context,
        [this, &poller](const PollResult::MakeCheckpoint& checkpoint) {
          recorder_->Submit(RecordOf(poller, checkpoint));
        },
        std::bind_front(&Refill::Amend, refill));
  }
}

PollRecord Backend::RecordOf(const Poller& poller,
                             const PollResult::MakeCheckpoint& checkpoint) const {
  const std::shared_ptr<const SourceSnapshot> source = poller.snapshot().Get();
  PollRecord record{.source = source->name,
                    .interval = source->interval,
                    .max_age = source->MaxAge(),
                    .checkpoint = checkpoint ? std::optional(checkpoint()) : std::nullopt};
  ForEachRecordedSample({clock_.Read(), {source}, cluster_view()}, router_->catalogue(),
                        recorder_->options().labels, [&](UsageSample sample) {
                          record.Add({sample.metric, std::move(sample.labels)}, sample.point.time,
                                     sample.point.value);
                        });
  return record;
}

absl::Status Backend::ListCluster() { return watcher_ ? watcher_->ListOnce() : absl::OkStatus(); }

void Backend::PollOnce(const Metric* metric) {
  PollContext context = Context();
  if (metric != nullptr) context.wanted = std::set{metric->feed, metric->device_feed};
  std::vector<std::jthread> polls;
  for (Poller& poller : pollers_) {
    if (metric != nullptr &&
        (metric->on_demand || poller.snapshot().Get()->Find(metric->feed) == nullptr))
      continue;
    polls.emplace_back([&] {
      const absl::Status outcome = CatchAll([&] { return poller.PollOnce(context); });
      // The answer will have the rest.
      if (const std::string whole = MessageForLog(outcome); whole != MessageOf(outcome))
        LogWarning("polling source {} failed: {}", poller.snapshot().Get()->name, whole);
    });
  }
}

std::shared_ptr<const ClusterView> Backend::cluster_view() const {
  return watcher_ ? watcher_->view().Get() : nullptr;
}

}  // namespace usage_adapter
