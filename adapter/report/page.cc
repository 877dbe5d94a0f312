#include <array>
#include <cmath>
#include <kainjow/mustache.hpp>

#include "base/text.h"
#include "report/document.h"
#include "report/page_template.h"

namespace usage_adapter {
namespace {

using Fields = kainjow::mustache::object;
using List = kainjow::mustache::list;

// Of each chart's viewBox.
constexpr double kWidth = 1000;
constexpr double kHeight = 100;

List TextList(const std::vector<std::string>& texts) {
  List list;
  for (const std::string& text : texts) list.emplace_back(text.empty() ? "–" : Excerpt(text, 2000));
  return list;
}

Fields TableFields(const ReportTable& table) {
  List rows;
  for (const TextRow& row : std::span(table.rows).subspan(1)) {
    rows.emplace_back(Fields{{"cells", TextList(row)}});
  }
  return {
      {"heading", Excerpt(table.title)}, {"columns", TextList(table.rows.front())}, {"rows", rows}};
}

// An SVG path of a bar for each value that is known.
std::string BarsOf(const Values& values, const std::vector<Millis>& edges, double top) {
  const auto x = [&](size_t i) {
    return kWidth * static_cast<double>(edges[i] - edges.front()) /
           static_cast<double>(edges.back() - edges.front());
  };
  const double margin = values.size() <= 100 ? 1 : 0;
  std::string path;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::optional<double>& value = values[i];
    if (!value) continue;
    path += fmt::format("M{:.1f} {}V{:.1f}H{:.1f}V{}z", x(i), kHeight, kHeight * (1 - *value / top),
                        std::max(x(i), x(i + 1) - margin), kHeight);
  }
  return path;
}

List HeatRows(const Values& heat_map) {
  constexpr std::array kDays = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
  const double top = std::max(LargestOf(heat_map), 1.0);
  List rows;
  for (size_t day = 0; day < heat_map.size() / 24; ++day) {
    List hours;
    for (size_t hour = 0; hour < 24; ++hour) {
      const std::optional<double>& mean = heat_map[day * 24 + hour];
      hours.emplace_back(Fields{{"known", mean.has_value()},
                                {"shade", fmt::format("{:.2f}", mean.value_or(0) / top)},
                                {"tip", fmt::format("{} {:02}:00: {}", kDays.at(day), hour,
                                                    mean ? NumberCell(mean) : "no data")}});
    }
    rows.emplace_back(Fields{{"day", kDays.at(day)}, {"hours", hours}});
  }
  return rows;
}

Fields ChartFields(const Chart& chart, const Period& period) {
  double top = std::max(LargestOf(chart.values), LargestOf(chart.behind));
  top = chart.is_percentage
            ? std::ceil(std::max({top, 100.0, 1.2 * chart.guarantee.value_or(0)}) / 20) * 20
            : std::max(std::ceil(top), 1.0);
  Values gaps;
  for (const std::optional<double>& value : chart.values) {
    gaps.push_back(value ? std::nullopt : std::optional(top));
  }
  std::vector<std::string> times;
  for (const Millis time : period.Parts(4)) times.push_back(period.Brief(time));
  return {{"heading", Excerpt(chart.title)},
          {"caption", Excerpt(chart.caption, 600)},
          {"top", NumberCell(top) + (chart.is_percentage ? "%" : "")},
          {"values", BarsOf(chart.values, chart.edges, top)},
          {"values_name", chart.values_name},
          {"behind", BarsOf(chart.behind, chart.edges, top)},
          {"behind_name", chart.behind_name},
          {"has_behind", !chart.behind.empty()},
          {"gaps", BarsOf(gaps, chart.edges, top)},
          {"has_gaps", LargestOf(gaps) > 0},
          {"has_guarantee", chart.guarantee.has_value()},
          {"guarantee_y", fmt::format("{:.1f}", kHeight * (1 - chart.guarantee.value_or(0) / top))},
          {"times", TextList(times)},
          {"has_heat_map", !chart.heat_map.empty()},
          {"heat_top", NumberCell(LargestOf(chart.heat_map)) + (chart.is_percentage ? "%" : "")},
          {"heat_rows", HeatRows(chart.heat_map)}};
}

}  // namespace

std::string RenderPage(const Document& document, const Period& period) {
  List tables;
  for (const ReportTable& table : document.tables) tables.emplace_back(TableFields(table));
  // The first table is the summary, and the rest are details.
  const List summary(tables.begin(), tables.begin() + (tables.empty() ? 0 : 1));
  tables.erase(tables.begin(), tables.begin() + std::ssize(summary));
  List charts;
  for (const Chart& chart : document.charts) charts.emplace_back(ChartFields(chart, period));
  return kainjow::mustache::mustache(kPageTemplate)
      .render(Fields{{"title", Excerpt(document.title)},
                     {"subtitle", Excerpt(document.subtitle)},
                     {"sections", List{Fields{{"tables", summary}, {"charts", charts}},
                                       Fields{{"tables", tables}}}},
                     {"notes", TextList(document.notes)}});
}

}  // namespace usage_adapter
