#include <map>
#include <set>

#include "base/text.h"
#include "query/queues/queues.h"
#include "report/reports.h"

namespace usage_adapter {
namespace {

// The name, if it has one, by which a selector knows a figure under `key`.
std::vector<std::string_view> NamesOf(const ItemLabels& labels, const std::string& key) {
  const bool is_workload = key == "deployment" || key == "statefulset";
  const auto label = labels.find(is_workload ? "workload" : key);
  if (label == labels.end()) return {};
  const std::string_view name = label->second;
  if (!is_workload) return {name};
  if (!Lowercase(name).starts_with(key + "/")) return {};
  return {name.substr(key.size() + 1)};
}

// Keeps the figures of the queues that a live answer of their source would select.
absl::Status KeepQueues(std::span<const Requirement> terms, std::vector<Figure>& figures) {
  std::map<std::string, QueueTree> by_source;
  for (const Figure& figure : figures) {
    if (figure.labels.contains("queue"))
      by_source[figure.Label("source")][figure.Label("queue")] = true;
  }
  for (auto& [source, tree] : by_source) {
    MarkParents(tree);
    ASSIGN_OR_RETURN(tree, SelectQueues(terms, /*by_queue=*/false, tree));
  }
  std::erase_if(figures, [&](const Figure& figure) {
    return !by_source[figure.Label("source")].contains(figure.Label("queue"));
  });
  return absl::OkStatus();
}

// Keeps the figures that satisfy `terms`, which are all on one key.
absl::Status Narrow(std::span<const Requirement> terms, std::vector<Figure>& figures) {
  const std::string& key = terms.front().key;
  std::vector<std::string> existing;
  for (const Figure& figure : figures) {
    for (const std::string_view name : NamesOf(figure.labels, key))
      existing.push_back(SelectorSpelling(name));
  }
  if (key == "queue") {
    RETURN_IF_ERROR(KeepQueues(terms, figures));
  } else {
    for (const Requirement& term : terms) {
      std::erase_if(figures, [&](const Figure& figure) {
        return !term.Accepts(NamesOf(figure.labels, key));
      });
    }
  }
  if (!figures.empty()) return absl::OkStatus();
  return NotFound("nothing in the history matches {}. It has {}: {}",
                  Excerpt(Selector({terms.begin(), terms.end()}).ToString()), key,
                  existing.empty() ? "none" : ListSome(existing));
}

const char* HintOfResources(const HistoryReader& history) {
  const auto of_one = [](const StoredSeries& series) {
    return series.key.labels.contains("resource");
  };
  return std::ranges::any_of(history.series(), of_one)
             ? " of the dominant resource; try -l resource=memory"
             : "";
}

// Series that name no source join those of the one source that has the same figure.
void AddFigures(const Figure& shape, const std::vector<const StoredSeries*>& alike,
                std::vector<Figure>& figures) {
  const auto source_of = [](const StoredSeries* series) {
    return Figure{.labels = series->key.labels}.Label("source");
  };
  std::set<std::string> named;
  for (const StoredSeries* series : alike) named.insert(source_of(series));
  named.erase("");
  std::map<std::string, Figure> by_source;
  for (const StoredSeries* series : alike) {
    const std::string source = named.size() == 1 ? *named.begin() : source_of(series);
    by_source.try_emplace(source, shape).first->second.series.push_back(series);
  }
  for (auto& [source, figure] : by_source) {
    if (!source.empty()) figure.labels["source"] = source;
    std::ranges::stable_sort(figure.series, {}, [&](const StoredSeries* series) {
      return std::pair(series->key.estimated, source_of(series).empty());
    });
    figures.push_back(std::move(figure));
  }
}

}  // namespace

std::string Figure::Label(const std::string& name) const {
  const auto label = labels.find(name);
  return label == labels.end() ? "" : label->second;
}

absl::Status CheckReportKeys(const Selector& selector, const std::vector<std::string>& keys) {
  for (const Requirement& term : selector.requirements()) {
    if (std::ranges::count(keys, term.key) > 0) continue;
    return BadRequest("this report has no selector key \"{}\"; its keys are {}",
                      Excerpt(term.key, 100), Join(keys));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Figure>> SelectFigures(const HistoryReader& history,
                                                  const std::vector<const Metric*>& metrics,
                                                  const Selector& selector) {
  const bool by_resource =
      std::ranges::count(selector.requirements(), "resource", &Requirement::key) > 0;
  std::vector<Figure> figures;
  std::vector<std::string> wanted;
  for (const Metric* metric : metrics) {
    wanted.emplace_back(metric->name);
    std::map<ItemLabels, std::vector<const StoredSeries*>> alike;
    for (const StoredSeries& series : history.series()) {
      if (series.key.metric != metric || series.key.labels.contains("resource") != by_resource) {
        continue;
      }
      SeriesKey key = series.key;
      key.labels.erase("source");
      key.AddDefaultPartition(/*when_read=*/true);
      alike[key.labels].push_back(&series);
    }
    for (const auto& [labels, series] : alike) AddFigures({metric, labels}, series, figures);
  }
  if (figures.empty()) {
    return NotFound("the history holds no {}{}", Join(wanted, " or "),
                    by_resource ? " by resource" : HintOfResources(history));
  }
  // The queues come first, while the figures of other partitions still show the whole tree.
  std::map<std::pair<bool, std::string_view>, std::vector<Requirement>> by_key;
  for (const Requirement& term : selector.requirements())
    by_key[{term.key != "queue", term.key}].push_back(term);
  for (const auto& [key, terms] : by_key) RETURN_IF_ERROR(Narrow(terms, figures));
  return figures;
}

absl::StatusOr<FigureData> ReadFigure(const HistoryReader& history, const Figure& figure,
                                      Millis from, Millis to) {
  FigureData data;
  for (const StoredSeries* series : figure.series) {
    ASSIGN_OR_RETURN(Timeline more, history.Read(*series, from, to));
    const size_t before = data.timeline.size();
    data.timeline = before == 0 ? std::move(more)
                                : FillGaps(std::move(data.timeline), more, figure.metric->unit);
    data.estimated = data.estimated || (series->key.estimated && data.timeline.size() > before);
  }
  return data;
}

absl::Status CheckIsGap(const HistoryReader& history, const std::vector<Figure>& figures,
                        Millis from, Millis to, const Period& period) {
  Millis first = kEndOfTime;
  Millis last = 0;
  for (const Figure& figure : figures) {
    ASSIGN_OR_RETURN(const FigureData data, ReadFigure(history, figure, 0, kEndOfTime));
    if (data.timeline.empty()) continue;
    first = std::min(first, data.timeline.front().from);
    last = std::max(last, data.timeline.back().to);
    if (first < to && from < last) return absl::OkStatus();
  }
  return NotFound("the history has no data for that time; it holds {} to {}", period.Exact(first),
                  period.Exact(last));
}

}  // namespace usage_adapter
