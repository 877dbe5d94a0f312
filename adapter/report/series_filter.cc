#include "report/series_filter.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "query/queues/queues.h"

namespace usage_adapter {
namespace {

constexpr size_t kMostValuesNamed = 8;

// The name, if it has one, by which a selector knows a series under `key`.
std::vector<std::string_view> NamesOf(const ItemLabels& labels, const std::string& key) {
  const bool is_kind =
      key == "deployment" || key == "statefulset" || key == "job" || key == "cronjob";
  const auto label = labels.find(is_kind ? "workload" : key);
  if (label == labels.end()) return {};
  const std::string_view name = label->second;
  if (!is_kind) return {name};
  if (!EqualsIgnoringCase(name.substr(0, key.size() + 1), key + "/")) return {};
  return {name.substr(key.size() + 1)};
}

bool IsAmong(const std::string& key, const std::vector<std::string>& keys) {
  return std::ranges::any_of(keys, [&](const std::string& known) {
    return known.ends_with('.') ? key.starts_with(known) && key != known : key == known;
  });
}

std::string Listed(std::vector<std::string> keys) {
  for (std::string& key : keys) key += key.ends_with('.') ? "KEY" : "";
  return Join(keys);
}

}  // namespace

absl::Status CheckReportKeys(const Selector& selector, const std::vector<std::string>& keys) {
  for (const Requirement& term : selector.requirements()) {
    if (!IsAmong(term.key, keys))
      return BadRequest("there is no selector key \"{}\" here; the keys are {}",
                        Excerpt(term.key, 100), Listed(keys));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> GroupingOf(const Selector& selector,
                                                    const std::vector<std::string>& keys) {
  std::set<std::string> by;
  for (const Requirement& term : selector.requirements()) {
    if (term.key != "by") continue;
    if (term.op != Operator::kIn || !std::ranges::all_of(term.values, [&](const std::string& key) {
          return IsAmong(key, keys);
        }))
      return BadRequest("cannot group as {} asks; write by=KEY or by in (KEY,KEY), with {}",
                        Excerpt(term.ToString(), 100), Listed(keys));
    by.insert(term.values.begin(), term.values.end());
  }
  return std::vector(by.begin(), by.end());
}

absl::StatusOr<QueuesBySource> QueuesHeld(const HistoryReader& history) {
  QueuesBySource queues;
  const OnSeries add = [&](const StoredSeries& series) {
    const ItemLabels& labels = series.key.labels;
    if (labels.contains("queue"))
      queues[std::string(LabelIn(labels, "source"))][labels.at("queue")] = true;
    return absl::OkStatus();
  };
  for (const Metric& metric : AllMetrics()) {
    if (metric.scope == Scope::kQueue) RETURN_IF_ERROR(history.ForEachSeries(&metric, add));
  }
  return queues;
}

absl::StatusOr<SeriesFilter> SeriesFilter::Make(const Selector& selector, QueuesBySource queues,
                                                bool by_queue) {
  std::map<std::string_view, std::vector<Requirement>> by_key;
  for (const Requirement& term : selector.requirements()) by_key[term.key].push_back(term);
  by_key.erase("by");
  SeriesFilter filter;
  if (by_queue || by_key.contains("queue")) {
    std::vector<Requirement> terms = by_key["queue"];
    by_key.erase("queue");
    for (auto& [source, tree] : queues) {
      MarkParents(tree);
      ASSIGN_OR_RETURN(tree, SelectQueues(terms, by_queue, tree));
    }
    filter.queues_ = std::move(queues);
    if (terms.empty()) terms.push_back({"queue", Operator::kExists});
    filter.stages_.push_back(std::move(terms));
  }
  for (auto& [key, terms] : by_key) filter.stages_.push_back(std::move(terms));
  return filter;
}

bool SeriesFilter::Passes(std::span<const Requirement> terms, const ItemLabels& labels) const {
  const std::string& key = terms.front().key;
  if (key == "queue") {
    const auto tree = queues_.find(std::string(LabelIn(labels, "source")));
    return tree != queues_.end() && tree->second.contains(LabelIn(labels, key));
  }
  const std::vector<std::string_view> names = NamesOf(labels, key);
  return std::ranges::all_of(terms, [&](const Requirement& term) { return term.Accepts(names); });
}

bool SeriesFilter::Accepts(const ItemLabels& labels) {
  size_t stage = 0;
  while (stage < stages_.size() && Passes(stages_[stage], labels)) ++stage;
  if (stage > reached_) values_.clear();
  reached_ = std::max(reached_, stage);
  if (stage == stages_.size()) return true;
  if (stage < reached_) return false;
  for (const std::string_view name : NamesOf(labels, stages_[stage].front().key))
    values_.insert(SelectorSpelling(name));
  if (values_.size() > kMostValuesNamed + 1) values_.erase(std::prev(values_.end()));
  return false;
}

absl::Status SeriesFilter::CheckAcceptedAny() const {
  if (reached_ == stages_.size()) return absl::OkStatus();
  std::vector<std::string> values(values_.begin(), values_.end());
  if (values.size() > kMostValuesNamed) values.back() = "and more";
  return NotFound("nothing in the history matches {}. It has {}: {}",
                  Excerpt(Selector(stages_[reached_]).ToString()), stages_[reached_].front().key,
                  values.empty() ? "none" : Excerpt(Join(values), 1000));
}

absl::Status HeldTime::Add(const HistoryReader& history, const StoredSeries& series) {
  return history.ReadParts(series, 0, kEndOfTime, [&](const Timeline& part) {
    first_ = std::min(first_, part.front().from);
    last_ = std::max(last_, part.back().to);
    return absl::OkStatus();
  });
}

absl::Status HeldTime::CheckIsGap(Millis from, Millis to, const Period& period) const {
  if (first_ < to && from < last_) return absl::OkStatus();
  if (last_ == 0) return NotFound("the history has no data for that time");
  return NotFound("the history has no data for that time; it holds {} to {}", period.Exact(first_),
                  period.Exact(last_));
}

}  // namespace usage_adapter
