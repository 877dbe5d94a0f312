#include <array>
#include <cmath>
#include <kainjow/mustache.hpp>
#include <map>
#include <numeric>

#include "base/text.h"
#include "report/document.h"
#include "report/page_template.h"

namespace usage_adapter {
namespace {

using Slots = kainjow::mustache::object;
using List = kainjow::mustache::list;

// Of each chart's viewBox.
constexpr double kWidth = 1000;
constexpr double kHeight = 100;
// It stands for a table's rows, which may be too many to hold. Excerpt() lets no text have it.
constexpr char kRowsGoHere = '\1';

std::string Shown(const std::string& text) { return text.empty() ? "–" : Excerpt(text, 2000); }

List TextList(const std::vector<std::string>& texts) {
  List list;
  for (const std::string& text : texts) list.emplace_back(Shown(text));
  return list;
}

// Puts a table's cells in the order of a page.
class PageColumns {
 public:
  explicit PageColumns(const ReportTable::Layout& layout)
      : names_(layout.names.size()), order_(layout.figures.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(
        order_, {}, [&](size_t i) { return std::ranges::find(layout.answers, layout.figures[i]); });
  }

  TextRow Of(const TextRow& row) const {
    TextRow cells = {NameOfRow({row.data(), names_})};
    for (const size_t i : order_) cells.push_back(row[names_ + i]);
    return cells;
  }

 private:
  size_t names_;
  std::vector<size_t> order_;
};

Slots TableSlots(const ReportTable& table) {
  const ReportTable::Layout& layout = table.layout();
  return {{"heading", Excerpt(layout.title)},
          {"columns", TextList(PageColumns(layout).Of(Joined(layout.names, layout.figures)))},
          {"rows", std::string(1, kRowsGoHere)}};
}

absl::Status WriteRows(ReportTable& table, std::ostream& out) {
  const PageColumns columns(table.layout());
  return table.ForEachRow([&](const TextRow& row) {
    std::string line = "<tr>";
    for (const std::string& cell : columns.Of(row))
      line += "<td>" + kainjow::mustache::html_escape(Shown(cell)) + "</td>";
    out << line << "</tr>\n";
  });
}

// The value at the top of a chart, and that of a heat map's darkest cell.
struct Extent {
  void Fit(const Chart& chart) {
    const double largest = std::max({LargestOf(chart.bars.values), LargestOf(chart.behind.values),
                                     LargestOf(chart.line.values)});
    top = std::max(
        top,
        chart.is_percentage
            ? std::ceil(std::max({largest, 100.0, 1.2 * chart.guarantee.value_or(0)}) / 20) * 20
            : std::ceil(largest));
    darkest = std::max({darkest, LargestOf(chart.heat_map), chart.heat_is_percentage ? 100.0 : 0});
  }

  double top = 1;
  double darkest = 1;
};

// Draws a chart's layers as SVG paths, leaving out the values that are unknown.
class Pen {
 public:
  Pen(const std::vector<Millis>& edges, double top) : edges_(edges), top_(top) {}

  std::string Bars(const Values& values) const {
    const double margin = values.size() <= 100 ? 1 : 0;
    return Path(values, [&](size_t i, double y, std::string& path) {
      fmt::format_to(std::back_inserter(path), "M{:.1f} {}V{:.1f}H{:.1f}V{}z", X(i), kHeight, y,
                     std::max(X(i), X(i + 1) - margin), kHeight);
    });
  }

  std::string Line(const Values& values) const {
    return Path(values, [&](size_t i, double y, std::string& path) {
      fmt::format_to(std::back_inserter(path), "{}{:.1f} {:.1f}H{:.1f}",
                     i > 0 && values[i - 1] ? 'L' : 'M', X(i), y, X(i + 1));
    });
  }

  std::string Marks(const Values& values) const {
    return Path(values, [&](size_t i, double /*y*/, std::string& path) {
      if (values[i] > 0)
        fmt::format_to(std::back_inserter(path), "M{:.1f} -1V-6H{:.1f}V-1z", X(i), X(i + 1));
    });
  }

  double Y(double value) const { return kHeight * (1 - value / top_); }

 private:
  double X(size_t i) const {
    return kWidth * static_cast<double>(edges_[i] - edges_.front()) /
           static_cast<double>(edges_.back() - edges_.front());
  }

  template <typename Draw>
  std::string Path(const Values& values, Draw draw) const {
    std::string path;
    for (size_t i = 0; i < values.size(); ++i) {
      if (const std::optional<double>& value = values[i]) draw(i, Y(*value), path);
    }
    return path;
  }

  const std::vector<Millis>& edges_;
  double top_;
};

List HeatRows(const Values& heat_map, double darkest) {
  constexpr std::array kDays = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
  List rows;
  for (size_t day = 0; day < heat_map.size() / 24; ++day) {
    // The template would take longer over these cells than the report does over its samples. None
    // has a user's text.
    std::string cells;
    for (size_t hour = 0; hour < 24; ++hour) {
      const std::optional<double>& mean = heat_map[day * 24 + hour];
      cells += fmt::format(
          R"(<td title="{} {:02}:00: {}" {}></td>)", kDays.at(day), hour,
          mean ? NumberCell(mean) : "no data",
          mean ? fmt::format(R"x(style="background: rgba(var(--bar), {:.2f})")x", *mean / darkest)
               : R"(class="gaps")");
    }
    rows.emplace_back(Slots{{"day", kDays.at(day)}, {"cells", cells}});
  }
  return rows;
}

Slots ChartSlots(const Chart& chart, Extent scale, const Period& period) {
  const Pen pen(chart.edges, scale.top);
  Values gaps;
  for (size_t i = 0; i < chart.bars.values.size(); ++i) {
    const bool is_known =
        chart.bars.values[i] || (!chart.behind.values.empty() && chart.behind.values[i]);
    gaps.push_back(is_known ? std::nullopt : std::optional(scale.top));
  }
  List layers;
  List legend;
  const auto add = [&](const char* kind, const std::string& name, const std::string& path) {
    if (path.empty()) return;
    layers.emplace_back(Slots{{"kind", kind}, {"path", path}});
    legend.emplace_back(Slots{{"kind", kind}, {"name", Excerpt(name)}});
  };
  add("gaps", chart.gaps_name, pen.Bars(gaps));
  add("behind", chart.behind.name, pen.Bars(chart.behind.values));
  add("values", chart.bars.name, pen.Bars(chart.bars.values));
  add("line", chart.line.name, pen.Line(chart.line.values));
  const std::string marks = pen.Marks(chart.marks.values);
  if (!marks.empty()) legend.emplace_back(Slots{{"kind", "marks"}, {"name", chart.marks.name}});
  std::vector<std::string> times;
  for (const Millis time : period.Parts(4)) times.push_back(period.Brief(time));
  return {{"heading", Excerpt(chart.title)},
          {"caption", Excerpt(chart.caption, 600)},
          {"top", NumberCell(scale.top) + (chart.is_percentage ? "%" : "")},
          {"layers", layers},
          {"legend", legend},
          {"marks", marks},
          {"has_guarantee", chart.guarantee.has_value()},
          {"guarantee_y", fmt::format("{:.1f}", pen.Y(chart.guarantee.value_or(0)))},
          {"times", TextList(times)},
          {"has_heat_map", !chart.heat_map.empty()},
          {"heat_top", NumberCell(scale.darkest) + (chart.heat_is_percentage ? "%" : "")},
          {"heat_rows", HeatRows(chart.heat_map, scale.darkest)}};
}

List ChartList(const std::vector<Chart>& charts, const Period& period) {
  std::map<std::string_view, Extent> shared;
  for (const Chart& chart : charts) shared[chart.scale].Fit(chart);
  List list;
  for (const Chart& chart : charts) {
    Extent scale = chart.scale.empty() ? Extent() : shared[chart.scale];
    scale.Fit(chart);
    list.emplace_back(ChartSlots(chart, scale, period));
  }
  return list;
}

Slots ScatterSlots(const Scatter& scatter) {
  double right = 0;
  double top = scatter.limit;
  for (const Scatter::Dot& dot : scatter.dots) {
    right = std::max(right, dot.x);
    top = std::max(top, dot.y);
  }
  right = std::max(1.0, std::ceil(1.05 * right));
  top = top < 1 ? std::max(0.01, std::ceil(110 * top) / 100) : std::ceil(1.1 * top);
  const auto share = [](double part, double whole) {
    return fmt::format("{:.1f}", 100 * part / whole);
  };
  List dots;
  for (const Scatter::Dot& dot : scatter.dots) {
    dots.emplace_back(Slots{{"x", share(dot.x, right)},
                            {"y", share(dot.y, top)},
                            {"name", Excerpt(dot.name)},
                            {"values", NumberCell(dot.x) + ", " + NumberCell(dot.y) + "%"},
                            {"is_chosen", dot.is_chosen}});
  }
  return {{"heading", scatter.title},         {"x_name", scatter.x_name},
          {"y_name", scatter.y_name},         {"right", NumberCell(right)},
          {"top", NumberCell(top)},           {"limit", share(scatter.limit, top)},
          {"limit_name", scatter.limit_name}, {"dots", dots}};
}

}  // namespace

std::string NameOfRow(std::span<const std::string> names) {
  TextRow shown;
  for (const std::string& name : names) {
    if (!name.empty()) shown.push_back(name);
  }
  return Join(shown, " / ");
}

absl::Status WritePage(Document& document, const Period& period, std::ostream& out) {
  std::erase_if(document.tables, std::mem_fn(&ReportTable::empty));
  List summary;
  List details;
  for (const ReportTable& table : document.tables)
    (summary.empty() ? summary : details).emplace_back(TableSlots(table));
  const std::string page =
      kainjow::mustache::mustache(kPageTemplate)
          .render(Slots{
              {"title", Excerpt(document.title)},
              {"subtitle", Excerpt(document.subtitle)},
              {"sections",
               List{Slots{{"tables", summary}, {"charts", ChartList(document.charts, period)}},
                    Slots{{"tables", details}}}},
              {"scatter", document.scatter ? List{ScatterSlots(*document.scatter)} : List()},
              {"notes", TextList(document.notes)},
              {"has_advice", !document.advice.empty()},
              {"advice", Excerpt(document.advice, 2000)},
              {"has_code", !document.code.empty()},
              {"code", document.code}});
  std::string_view rest = page;
  for (ReportTable& table : document.tables) {
    const size_t rows = rest.find(kRowsGoHere);
    RETURN_IF_ERROR(WriteRows(table, out << rest.substr(0, rows)));
    rest.remove_prefix(rows + 1);
  }
  out << rest;
  return absl::OkStatus();
}

}  // namespace usage_adapter
