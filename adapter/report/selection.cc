#include <map>
#include <set>

#include "base/text.h"
#include "query/parsed_request.h"
#include "report/reports.h"

namespace usage_adapter {
namespace {

// Each way in which a selector may name the series under `key`.
std::vector<std::string_view> NamesOf(const ItemLabels& labels, const std::string& key) {
  const bool is_workload = key == "deployment" || key == "statefulset";
  const auto label = labels.find(is_workload ? "workload" : key);
  if (label == labels.end()) return {};
  std::string_view name = label->second;
  if (is_workload) {
    if (!Lowercase(name).starts_with(key + "/")) return {};
    return {name.substr(key.size() + 1)};
  }
  std::vector<std::string_view> names = {name};
  while (key == "queue" && name.find('.') != std::string_view::npos) {
    name.remove_prefix(name.find('.') + 1);
    names.push_back(name);
  }
  return names;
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
      ItemLabels labels = series.key.labels;
      labels.erase("source");
      // A poll gives most amounts a partition, which an import may lack.
      if (metric->subject == Subject::kQueues && metric->unit == Unit::kCount) {
        labels.emplace("partition", kDefaultPartition);
      }
      alike[labels].push_back(&series);
    }
    for (const auto& [labels, series] : alike) AddFigures({metric, labels}, series, figures);
  }
  if (figures.empty()) {
    return NotFound("the history holds no {}{}", Join(wanted, " or "),
                    by_resource ? " by resource" : HintOfResources(history));
  }
  for (const Requirement& term : selector.requirements()) {
    std::vector<std::string> existing;
    std::erase_if(figures, [&](const Figure& figure) {
      const std::vector<std::string_view> names = NamesOf(figure.labels, term.key);
      if (!names.empty()) existing.push_back(SelectorSpelling(names.front()));
      return !AcceptsValues(term, names);
    });
    if (!figures.empty()) continue;
    return NotFound("nothing in the history matches {}. It has {}: {}", Excerpt(term.ToString()),
                    term.key, existing.empty() ? "none" : ListSome(existing));
  }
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
