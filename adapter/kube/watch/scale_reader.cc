#include "kube/watch/scale_reader.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "http/client/http_client.h"
#include "kube/watch/decode.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kTimeout = absl::Seconds(5);
constexpr absl::Duration kSlowRead = absl::Seconds(1);
constexpr int kScaleWorkers = 8;

}  // namespace

absl::StatusOr<Scale> ScaleReader::Read(const std::string& namespace_name, const WorkloadRef& ref,
                                        const std::stop_token& stop) {
  const std::pair kind(ref.group, ref.kind);
  if (!resources_.contains(kind)) {
    ASSIGN_OR_RETURN(Resource found, Discover(ref, stop));
    resources_.emplace(kind, std::move(found));
  }
  const Resource& resource = resources_.at(kind);
  const absl::StatusOr<JsonDocument> scale =
      api_.Get(fmt::format("{}/namespaces/{}/{}/{}/scale", resource.version_path,
                           UrlEscape(namespace_name), resource.plural, UrlEscape(ref.name)),
               {}, kTimeout, stop);
  if (scale.ok()) return DecodeScale(scale->root());
  // The version that we found may be the thing that is gone.
  if (absl::IsNotFound(scale.status())) resources_.erase(kind);
  return scale.status();
}

// Like the HPA controller, it ignores the version that the HPA names.
absl::StatusOr<ScaleReader::Resource> ScaleReader::Discover(const WorkloadRef& ref,
                                                            const std::stop_token& stop) {
  std::vector<std::string> version_paths;
  if (ref.group.empty()) {
    version_paths.emplace_back("/api/v1");
  } else {
    const std::string path = "/apis/" + UrlEscape(ref.group);
    ASSIGN_OR_RETURN(const JsonDocument group, api_.Get(path, {}, kTimeout, stop));
    for (const Json version : group["versions"].Items()) {
      version_paths.push_back(path + "/" + UrlEscape(version["version"].String()));
    }
  }
  for (const std::string& path : version_paths) {
    ASSIGN_OR_RETURN(const JsonDocument list, api_.Get(path, {}, kTimeout, stop));
    for (const Json resource : list["resources"].Items()) {
      const std::string name = resource["name"].String();
      const bool is_subresource = name.find('/') != std::string::npos;
      if (!is_subresource && EqualsIgnoringCase(resource["kind"].String(), ref.kind)) {
        return Resource{path, UrlEscape(name)};
      }
    }
  }
  return NotFound("the cluster has no kind {}", ref.kind);
}

void ScalePoller::Tick(const Targets& wanted) {
  for (const auto& [name, targets] : wanted) rounds_.try_emplace(name, api_);
  if (!rounds_.empty() && !workers_)
    workers_ = std::make_unique<WorkerPool>(kScaleWorkers, std::numeric_limits<size_t>::max());
  std::multimap<Instant, decltype(rounds_)::iterator> slow;
  for (auto next = rounds_.begin(); next != rounds_.end();) {
    const auto entry = next++;
    auto& [name, round] = *entry;
    if (round.busy) continue;
    const auto targets = wanted.find(name);
    Begin(name, targets == wanted.end() ? std::set<WorkloadRef>() : targets->second, round);
    if (round.targets.empty()) {
      rounds_.erase(entry);
    } else if (const std::optional<Instant> slow_at = round.slow_at) {
      slow.emplace(*slow_at, entry);
    } else {
      ReadNext(name, round, *workers_);
    }
  }
  // Slow namespaces share half of the workers, the longest waiting first.
  for (const auto& [since, entry] : slow) {
    if (slow_reads_ < kScaleWorkers / 2) ReadNext(entry->first, entry->second, *workers_);
  }
}

void ScalePoller::Begin(const std::string& namespace_name, const std::set<WorkloadRef>& targets,
                        Round& round) {
  for (const WorkloadRef& ref : std::exchange(round.targets, targets)) {
    if (!targets.contains(ref)) on_scale_(namespace_name, ref, std::nullopt);
  }
  std::erase_if(round.left, [&](const WorkloadRef& ref) { return !targets.contains(ref); });
  if (round.left.empty()) round.left.assign(targets.begin(), targets.end());
}

void ScalePoller::ReadNext(const std::string& namespace_name, Round& round, WorkerPool& workers) {
  round.busy = true;
  if (round.slow_at) ++slow_reads_;
  workers.TrySubmit([this, &workers, &namespace_name, &round](const std::stop_token& stop) {
    const Instant began = clock_.Now();
    on_scale_(namespace_name, round.left.back(),
              round.reader.Read(namespace_name, round.left.back(), stop));
    round.left.pop_back();
    if (std::exchange(round.slow_at, std::nullopt)) --slow_reads_;
    if (clock_.Now() - began >= kSlowRead) round.slow_at = clock_.Now();
    if (round.left.empty() || round.slow_at || stop.stop_requested()) {
      round.busy = false;
    } else {
      ReadNext(namespace_name, round, workers);
    }
  });
}

}  // namespace usage_adapter
