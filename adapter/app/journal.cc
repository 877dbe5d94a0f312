#include "app/journal.h"

#include <algorithm>

#include "model/recorded.h"

namespace usage_adapter {
namespace {

// Passes over many HPAs are far apart.
constexpr absl::Duration kLongestPause = absl::Minutes(2);

void AddHpas(const StatusBoard::Rows& rows, absl::Time now, PollRecord& record) {
  const Hpa* last = nullptr;
  std::map<std::string_view, int> uses;
  for (const StatusBoard::Row& row : rows) {
    const HpaStatus& status = row.status;
    ItemLabels labels = {{"namespace", status.namespace_name},
                         {"hpa", status.hpa->name},
                         {"workload", status.hpa->target.ToString()}};
    const auto add = [&](const Metric& metric, std::optional<double> value) {
      if (value) record.Add({&metric, labels}, now, value);
    };
    if (std::exchange(last, status.hpa.get()) != status.hpa.get()) {
      uses.clear();
      add(kHpaReplicas, status.replicas);
      add(kHpaReady, status.ready);
    }
    // An HPA may list one metric twice, with different selectors.
    const int use = ++uses[status.metric];
    labels["hpa_metric"] = use == 1 ? status.metric : fmt::format("{}#{}", status.metric, use);
    add(kHpaWanted, status.wanted);
    add(kHpaTarget, status.target);
    add(kHpaMeasured, status.measured);
    add(kHpaLoad, status.load);
    if (row.awaits_data) continue;
    labels["hpa_state"] = NameOf(status.state);
    // The reason is that of the spell's start. A later one may differ at each pass, in an age.
    if (IsTrouble(status.state)) labels["hpa_why"] = row.changes->back().why;
    add(kHpaState, 1);
  }
}

}  // namespace

PollRecord Journal::Review(const StatusBoard::Rows& rows, const World& world) {
  const Moment now = world.now;
  PollRecord record{.interval = kInterval, .max_age = kLongestPause};
  AddHpas(rows, now.wall, record);
  const bool in_full = now.instant >= next_in_full_;
  if (in_full) {
    next_in_full_ = now.instant + kInterval;
    silent_.clear();
  }
  if (in_full && std::ranges::all_of(world.sources, &SourceSnapshot::polled)) {
    ForEachSilentPod(world, pod_labels_,
                     [&](UsageSample sample) { silent_.push_back(std::move(sample)); });
  }
  for (const UsageSample& pod : silent_)
    record.Add({pod.metric, pod.labels}, now.wall, pod.point.value);

  Figures ended = std::exchange(written_, {});
  for (PollRecord::Sample& sample : std::exchange(record.samples, {})) {
    const auto figure =
        written_.emplace(std::pair(sample.metric, sample.labels), sample.value.value_or(0)).first;
    const auto before = ended.extract(figure->first);
    if (in_full || !before || before.mapped() != figure->second)
      record.samples.push_back(std::move(sample));
  }
  for (const auto& [series, value] : ended)
    record.samples.push_back({series.first, series.second, absl::ToUnixMillis(now.wall)});
  return record;
}

}  // namespace usage_adapter
