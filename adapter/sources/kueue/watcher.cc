#include "sources/kueue/watcher.h"

#include <array>

namespace usage_adapter {
namespace {

// The newest first. The last has only Cohorts.
constexpr auto kKueueVersions = std::to_array<std::string_view>({"v1beta2", "v1beta1", "v1alpha1"});
// A broken watch usually resumes at once.
constexpr absl::Duration kLongestOutage = absl::Seconds(10);

bool IsCohorts(const KueueObjects::Kind& kind) {
  return std::string_view(kind.plural) == "cohorts";
}

absl::Status Explained(const KueueObjects::Kind& kind, const absl::Status& error) {
  if (error.ok()) return error;
  if (absl::IsNotFound(error))
    return Unavailable(
        "the cluster has no resource {}.kueue.x-k8s.io in v1beta2 or v1beta1; install Kueue, or "
        "remove this source",
        kind.plural);
  if (absl::IsPermissionDenied(error))
    return Unavailable(
        "the adapter needs to list and watch {}.kueue.x-k8s.io in all namespaces; grant it that, "
        "as the chart does for a kueue source: {}",
        kind.plural, MessageOf(error));
  return Unavailable("following {}.kueue.x-k8s.io: {}", kind.plural, MessageOf(error));
}

}  // namespace

KueueWatcher::~KueueWatcher() {
  for (auto& [kind, following] : following_) following.thread.request_stop();
}

absl::Status KueueWatcher::Sync(const std::stop_token& stop) {
  for (const KueueObjects::Kind& kind : KueueObjects::Kinds()) {
    const WatchHealth health = HealthOf(kind);
    // An upgrade of Kueue may end a version.
    if (!following_.contains(&kind) || absl::IsNotFound(health.problem)) {
      const absl::Status followed = Follow(kind, stop);
      if (!(absl::IsNotFound(followed) && IsCohorts(kind) && is_old_))
        RETURN_IF_ERROR(Explained(kind, followed));
    } else if (clock_.Now() >= health.usable_until) {
      RETURN_IF_ERROR(Explained(kind, health.problem));
    }
  }
  return absl::OkStatus();
}

absl::Status KueueWatcher::Follow(const KueueObjects::Kind& kind, const std::stop_token& stop) {
  following_.erase(&kind);
  absl::Status failure;
  for (const std::string_view version : std::span(kKueueVersions).first(IsCohorts(kind) ? 3 : 2)) {
    {
      // A new list says nothing of what the last one had.
      const MutexLock lock(mutex_);
      objects_.Clear(kind);
    }
    std::unique_ptr<ListWatch> watch = MakeWatch(kind, version);
    // With Kueue's webhook down, only the version that is stored can be listed.
    if (const absl::Status listed = watch->Step(stop); !listed.ok()) {
      if (failure.ok() || absl::IsNotFound(failure)) failure = listed;
      continue;
    }
    if (&kind == &KueueObjects::Kinds().front()) is_old_ = version != kKueueVersions.front();
    Following& following = following_[&kind] = {std::move(watch)};
    if (stop.stop_possible())
      following.thread = std::jthread(std::bind_front(&ListWatch::Run, following.watch.get()));
    return absl::OkStatus();
  }
  return failure;
}

std::unique_ptr<ListWatch> KueueWatcher::MakeWatch(const KueueObjects::Kind& kind,
                                                   std::string_view version) {
  const auto on_change = [this, &kind](const ObjectKey& key, Json object) {
    const MutexLock lock(mutex_);
    (objects_.*kind.set)(key, object);
  };
  const auto on_health = [this, &kind](const absl::Status& status) {
    const MutexLock lock(mutex_);
    health_[&kind].Note(status, clock_.Now() + kLongestOutage);
  };
  return std::make_unique<ListWatch>(
      clock_, api_,
      WatchedResource{.path = fmt::format("/apis/kueue.x-k8s.io/{}/{}", version, kind.plural),
                      .fields = kind.fields,
                      .on_change = on_change,
                      .on_health = on_health});
}

WatchHealth KueueWatcher::HealthOf(const KueueObjects::Kind& kind) {
  const MutexLock lock(mutex_);
  return health_[&kind];
}

absl::Status KueueWatcher::WithObjects(const std::function<absl::Status(KueueObjects&)>& read) {
  const MutexLock lock(mutex_);
  return read(objects_);
}

}  // namespace usage_adapter
