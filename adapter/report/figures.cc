#include "report/figures.h"

#include <map>
#include <set>

#include "base/text.h"
#include "report/series_filter.h"

namespace usage_adapter {
namespace {

// Series that name no source join those of the one source that has the same figure.
void AddFigures(const ItemLabels& labels, std::vector<StoredSeries> alike,
                std::vector<Figure>& figures) {
  const auto source_of = [](const StoredSeries& series) {
    return std::string(LabelIn(series.key.labels, "source"));
  };
  std::ranges::stable_sort(alike, {}, [&](const StoredSeries& series) {
    return std::pair(series.key.estimated, source_of(series).empty());
  });
  std::set<std::string> named;
  for (const StoredSeries& series : alike) named.insert(source_of(series));
  named.erase("");
  std::map<std::string, Figure> by_source;
  for (StoredSeries& series : alike) {
    const std::string source = named.size() == 1 ? *named.begin() : source_of(series);
    series.key.labels.clear();
    by_source.try_emplace(source, Figure{series.key.metric, labels})
        .first->second.series.push_back(std::move(series));
  }
  for (auto& [source, figure] : by_source) {
    if (!source.empty()) figure.labels["source"] = source;
    figures.push_back(std::move(figure));
  }
}

void LinkFormerLeaves(std::vector<Figure>& figures) {
  for (Figure& figure : figures) {
    if (!LabelIn(figure.labels, "queue").ends_with(kFormerLeaf)) continue;
    ItemLabels labels = figure.labels;
    labels["queue"] = ParentOf(figure.Label("queue"));
    for (const Figure& other : figures) {
      if (other.metric == figure.metric && other.labels == labels)
        figure.before_split = other.series;
    }
  }
}

absl::StatusOr<Millis> FirstTimeOf(const HistoryReader& history, const Figure& figure,
                                   Millis latest) {
  for (const StoredSeries& series : figure.series) {
    ASSIGN_OR_RETURN(const Timeline timeline, history.Read(series, 0, latest));
    if (!timeline.empty()) latest = timeline.front().from;
  }
  return latest;
}

absl::StatusOr<std::vector<Figure>> AllFigures(const HistoryReader& history,
                                               std::span<const Metric* const> metrics,
                                               bool by_resource) {
  std::vector<Figure> figures;
  std::vector<std::string> wanted;
  bool has_resources = false;
  for (const Metric* metric : metrics) {
    wanted.emplace_back(metric->name);
    std::map<ItemLabels, std::vector<StoredSeries>> alike;
    RETURN_IF_ERROR(history.ForEachSeries(metric, [&](StoredSeries series) {
      const bool of_resource = series.key.labels.contains("resource");
      has_resources = has_resources || of_resource;
      if (of_resource != by_resource) return absl::OkStatus();
      series.key.AddDefaultPartition(/*when_read=*/true);
      ItemLabels labels = std::exchange(series.key.labels, {});
      series.key.labels.insert(labels.extract("source"));
      alike[std::move(labels)].push_back(std::move(series));
      return absl::OkStatus();
    }));
    while (!alike.empty()) {
      auto next = alike.extract(alike.begin());
      AddFigures(next.key(), std::move(next.mapped()), figures);
    }
  }
  LinkFormerLeaves(figures);
  if (!figures.empty()) return figures;
  const char* hint = has_resources ? " of the dominant resource; try -l resource=memory" : "";
  return NotFound("the history holds no {}{}", Join(wanted, " or "),
                  by_resource ? " by resource" : hint);
}

}  // namespace

absl::StatusOr<std::vector<Figure>> SelectFigures(const HistoryReader& history,
                                                  std::span<const Metric* const> metrics,
                                                  const Selector& selector, bool leaves) {
  ASSIGN_OR_RETURN(const std::vector<std::string> by, GroupingOf(selector, {"queue", "cohort"}));
  ASSIGN_OR_RETURN(std::vector<Figure> figures,
                   AllFigures(history, metrics, selector.Mentions("resource")));
  QueuesBySource queues;
  for (const Figure& figure : figures) {
    if (figure.labels.contains("queue"))
      queues[figure.Label("source")][figure.Label("queue")] = true;
  }
  for (auto& [source, tree] : queues) MarkParents(tree);
  for (Figure& figure : figures) {
    if (figure.labels.contains("queue"))
      figure.is_leaf = queues[figure.Label("source")][figure.Label("queue")];
    if (figure.labels.contains("cohort")) figure.is_leaf = false;
  }
  const bool of_cohorts = selector.Mentions("cohort");
  const auto names_none = [](const Requirement& term) {
    return term.key == "cohort" && term.op != Operator::kIn;
  };
  if (of_cohorts &&
      (selector.Mentions("queue") || std::ranges::any_of(selector.requirements(), names_none)))
    return BadRequest(
        "the history has each cohort's own figures, but not which queues it had; write cohort=NAME "
        "or by=cohort, or name the queues");
  if (of_cohorts)
    std::erase_if(figures, [](const Figure& figure) { return !figure.labels.contains("cohort"); });
  if (figures.empty()) return NotFound("the history holds no cohort");
  const bool by_queue = !of_cohorts && (!by.empty() || (leaves && !queues.empty()));
  ASSIGN_OR_RETURN(SeriesFilter filter, SeriesFilter::Make(selector, std::move(queues), by_queue));
  std::erase_if(figures, [&](const Figure& figure) { return !filter.Accepts(figure.labels); });
  RETURN_IF_ERROR(filter.CheckAcceptedAny());
  return figures;
}

absl::StatusOr<FigureData> ReadFigure(const HistoryReader& history, const Figure& figure,
                                      Millis from, Millis to) {
  FigureData data;
  const auto add = [&](std::span<const StoredSeries> all, Millis until) -> absl::Status {
    for (const StoredSeries& series : all) {
      ASSIGN_OR_RETURN(Timeline more, history.Read(series, from, until));
      const size_t before = data.timeline.size();
      data.timeline = before == 0 ? std::move(more)
                                  : FillGaps(std::move(data.timeline), more, figure.metric->unit);
      data.estimated = data.estimated || (series.key.estimated && data.timeline.size() > before);
    }
    return absl::OkStatus();
  };
  if (!figure.before_split.empty()) {
    ASSIGN_OR_RETURN(const Millis split, FirstTimeOf(history, figure, to));
    if (split > from) RETURN_IF_ERROR(add(figure.before_split, split));
  }
  RETURN_IF_ERROR(add(figure.series, to));
  return data;
}

absl::StatusOr<bool> IsGap(const HistoryReader& history, const std::vector<Figure>& figures,
                           Millis from, Millis to, const Period& period) {
  for (const Figure& figure : figures) {
    ASSIGN_OR_RETURN(const FigureData data, ReadFigure(history, figure, from, to));
    if (!data.timeline.empty()) return false;
  }
  HeldTime held;
  for (const Figure& figure : figures) {
    for (const StoredSeries& series : figure.series) RETURN_IF_ERROR(held.Add(history, series));
    if (held.CheckIsGap(from, to, period).ok()) return true;
  }
  return held.CheckIsGap(from, to, period);
}

}  // namespace usage_adapter
