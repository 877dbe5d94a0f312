#include "report/hpa_record.h"

#include <algorithm>

#include "model/recorded.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

Timeline Within(const Timeline& timeline, Millis from, Millis to) {
  Timeline part(std::ranges::upper_bound(timeline, from, {}, &Span::to),
                std::ranges::lower_bound(timeline, to, {}, &Span::from));
  Clip(part, from, to, Unit::kCount);
  return part;
}

std::optional<double> LastValueIn(const Timeline& timeline, const HpaSpell& spell) {
  const Timeline part = Within(timeline, spell.from, spell.to);
  return part.empty() ? std::nullopt : std::optional(part.back().value);
}

}  // namespace

std::string HpaSpell::Describe() const {
  std::string text(NameOf(state));
  // A starved HPA's other pods do no work.
  if (const std::optional<double> count = state == HpaState::kStarved && ready ? ready : replicas)
    text += " at " + NumberCell(count);
  if (measured) text += ", measured " + NumberCell(measured);
  return why.empty() ? text : text + ": " + why;
}

void HpaRecord::Add(const SeriesKey& key, const Timeline& timeline) {
  if (timeline.empty()) return;
  const auto label = [&](const char* label_name) {
    return std::string(LabelIn(key.labels, label_name));
  };
  namespace_name = label("namespace");
  name = label("hpa");
  if (timeline.back().to > known_until && key.labels.contains("workload"))
    workload = label("workload");
  known_until = std::max(known_until, timeline.back().to);
  const auto add_to = [&](Timeline& held) {
    held = Overlay(held, JoinEqual(timeline), Unit::kCount);
  };
  if (key.metric == &kHpaReplicas) return add_to(replicas);
  if (key.metric == &kHpaReady) return add_to(ready);
  OfMetric& metric = metrics[label("hpa_metric")];
  if (key.metric == &kHpaWanted) return add_to(metric.wanted);
  if (key.metric == &kHpaTarget) return add_to(metric.target);
  if (key.metric == &kHpaMeasured) return add_to(metric.measured);
  if (key.metric == &kHpaLoad) return add_to(metric.load);
  const auto* state = std::ranges::find(kHpaStateNames, label("hpa_state"));
  if (state == kHpaStateNames.end()) return;
  for (const Span& span : JoinEqual(timeline)) {
    if (span.value > 0)
      stretches.push_back({span.from, span.to, label("hpa_metric"),
                           static_cast<HpaState>(state - kHpaStateNames.begin()),
                           label("hpa_why")});
  }
}

Timeline HpaRecord::WorstStates() const {
  std::map<Millis, std::array<int, kHpaStateNames.size()>> changes;
  for (const HpaSpell& stretch : stretches) {
    ++changes[stretch.from].at(static_cast<size_t>(stretch.state));
    --changes[stretch.to].at(static_cast<size_t>(stretch.state));
  }
  Timeline worst;
  std::array<int, kHpaStateNames.size()> counts{};
  Millis since = 0;
  for (const auto& [time, change] : changes) {
    const auto found =
        std::find_if(counts.rbegin(), counts.rend(), [](int count) { return count > 0; });
    if (found != counts.rend())
      worst.push_back(Span::Sample(since, time, static_cast<double>(counts.rend() - found - 1)));
    std::ranges::transform(counts, change, counts.begin(), std::plus());
    since = time;
  }
  return worst;
}

std::vector<HpaSpell> HpaRecord::Spells() const {
  std::vector<HpaSpell> trouble;
  std::ranges::copy_if(stretches, std::back_inserter(trouble), IsTrouble, &HpaSpell::state);
  std::ranges::sort(trouble, {}, [](const HpaSpell& spell) {
    return std::tie(spell.metric, spell.state, spell.from);
  });
  std::vector<HpaSpell> spells;
  // A spell gets the reason that held longest.
  Millis longest = 0;
  for (HpaSpell& next : trouble) {
    const Millis length = next.to - next.from;
    const bool goes_on = !spells.empty() && spells.back().metric == next.metric &&
                         spells.back().state == next.state && next.from <= spells.back().to;
    if (goes_on) {
      spells.back().to = std::max(spells.back().to, next.to);
      if (length > longest) spells.back().why = next.why;
    } else {
      spells.push_back(std::move(next));
    }
    longest = goes_on ? std::max(longest, length) : length;
  }
  for (HpaSpell& spell : spells) {
    spell.replicas = LastValueIn(replicas, spell);
    spell.ready = LastValueIn(ready, spell);
    spell.measured = MeansOver(Within(metrics.at(spell.metric).measured, spell.from, spell.to),
                               std::array{spell.from, spell.to}, UnitOf(spell.metric))
                         .front();
  }
  std::ranges::stable_sort(spells, {}, &HpaSpell::from);
  return spells;
}

HpaRecord::Scalings HpaRecord::CountScalings() const {
  Scalings scalings;
  std::optional<bool> last_rose;
  for (size_t i = 1; i < replicas.size(); ++i) {
    if (replicas[i].value == replicas[i - 1].value) continue;
    const bool rose = replicas[i].value > replicas[i - 1].value;
    ++scalings.events;
    if (std::exchange(last_rose, rose) == !rose) ++scalings.reversals;
  }
  return scalings;
}

const Metric& HpaRecord::UnitOf(std::string_view metric) {
  const absl::StatusOr<const Metric*> built_in =
      Catalogue().Find(metric.substr(0, metric.find('#')), Subject::EachPod({}));
  const absl::StatusOr<const Metric*> any =
      built_in.ok() ? built_in : FindMetric(metric.substr(0, metric.find('#')));
  return any.ok() && (*any)->IsPercentage() ? **any : kHpaMeasured;
}

}  // namespace usage_adapter
