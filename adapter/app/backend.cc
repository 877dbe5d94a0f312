#include "app/backend.h"

#include "passthrough/google_fetcher.h"
#include "query/query.h"

namespace usage_adapter {

Backend::Backend(const Clock& clock, Config& config, const std::optional<ClusterAccess>& cluster,
                 bool asks_once)
    : clock_(clock) {
  if (cluster) {
    api_ = std::make_unique<KubeClient>(clock, *cluster);
    watcher_ = std::make_unique<ClusterWatcher>(clock, *api_, config.watch);
    statuses_ = std::make_unique<StatusBoard>(clock, /*waits=*/asks_once);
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
                                     statuses_.get());
}

void Backend::Start(Recorder* recorder) {
  if (watcher_) watcher_->Start();
  if (recorder != nullptr) {
    recorder->Restore([this](const std::string& source, const std::string& checkpoint) {
      for (Poller& poller : pollers_) {
        if (poller.snapshot().Get()->name == source) return poller.Restore(checkpoint);
      }
      return NotFound("it is no longer configured");
    });
  }
  for (Poller& poller : pollers_) {
    poller.Start([this] { return Context(); },
                 [this, recorder, &poller](const PollResult::MakeCheckpoint& checkpoint) {
                   if (recorder != nullptr) recorder->Submit(RecordOf(poller, checkpoint));
                 });
  }
}

PollRecord Backend::RecordOf(const Poller& poller,
                             const PollResult::MakeCheckpoint& checkpoint) const {
  const std::shared_ptr<const SourceSnapshot> source = poller.snapshot().Get();
  return {.source = source->name,
          .interval = source->interval,
          .max_age = source->max_age,
          .samples = CurrentUsage({clock_.Read(), {source}, cluster_view()}),
          .checkpoint = checkpoint ? std::optional(checkpoint()) : std::nullopt};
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
    polls.emplace_back([&] { CatchAll([&] { return poller.PollOnce(context); }).IgnoreError(); });
  }
}

std::shared_ptr<const ClusterView> Backend::cluster_view() const {
  return watcher_ ? watcher_->view().Get() : nullptr;
}

}  // namespace usage_adapter
