#pragma once

#include <functional>
#include <list>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "base/text.h"
#include "history/spool.h"
#include "report/period.h"

namespace usage_adapter {

// One for each part of a period. Absent is unknown.
using Values = std::vector<std::optional<double>>;

// Into how many parts a chart and a sparkline divide a period.
inline constexpr int kChartParts = 360;
inline constexpr int kTrendParts = 30;

// A table for people. Its rows wait in a Spool, since none can be set until all are known.
class ReportTable {
 public:
  struct Layout {
    std::string title{};
    // The headers of the columns that say what a row is of. A page has them as one.
    TextRow names{};
    TextRow figures{};
    // The figures that answer the report's question. A page puts them first, where a phone shows
    // them.
    TextRow answers{};
  };

  explicit ReportTable(Layout layout);

  // An empty cell is unknown. Rows of a higher `rank` come first, and others as they were added.
  void Add(const TextRow& row, double rank = 0);
  absl::Status ForEachRow(const std::function<void(const TextRow&)>& visit);
  absl::Status WriteText(std::ostream& out);

  const Layout& layout() const { return layout_; }
  bool empty() const { return !rows_; }

 private:
  Layout layout_;
  ColumnWidths widths_;
  std::optional<absl::StatusOr<Spool>> rows_;
};

struct Chart {
  struct Layer {
    Values values{};
    // For the legend.
    std::string name{};
  };

  // With none, it goes on from the chart before it.
  std::string title{};
  std::string caption{};
  // Charts that name the same scale have the same axis and shading, so that they can be compared.
  std::string scale{};
  // One more than each layer has values.
  std::vector<Millis> edges{};
  Layer bars{};
  // These may be empty. The first is drawn paler, and the last as a tick wherever it is above 0.
  Layer behind{};
  Layer line{};
  Layer marks{};
  bool is_percentage = false;
  // A line across the chart.
  std::optional<double> guarantee{};
  std::string gaps_name = "no data";
  // 7 x 24, from Monday at midnight; may be empty.
  Values heat_map{};
  bool heat_is_percentage = is_percentage;
};

// Points on two axes, each of which starts at 0.
struct Scatter {
  struct Dot {
    double x = 0;
    double y = 0;
    std::string name{};
    bool is_chosen = false;
  };

  std::string title{};
  std::string x_name{};
  // It is a percentage.
  std::string y_name{};
  // A line across the chart, and what the legend calls it.
  double limit = 0;
  std::string limit_name{};
  std::vector<Dot> dots{};
};

// What a report shows people, before it is set for a terminal or a browser.
struct Document {
  std::string title{};
  std::string subtitle{};
  // A table with no rows is left out. A page has its charts after the first.
  std::list<ReportTable> tables{};
  std::vector<Chart> charts{};
  std::optional<Scatter> scatter{};
  std::vector<std::string> notes{};
  // It ends with these, if it has any: what to do, and the text to do it with.
  std::string advice{};
  std::string code{};
};

absl::Status WriteText(Document& document, std::ostream& out);
// One HTML file, which has no script and fetches nothing.
absl::Status WritePage(Document& document, const Period& period, std::ostream& out);

// A character for each value, at full height for `top` or the largest. A gap is a dot.
std::string Sparkline(const Values& values, double top = 0);

// "97%", or "<1%" for a little, which must not look like none.
std::string CoverageCell(double percent, bool has_data);
double LargestOf(const Values& values);
// In plain digits, with at most three decimals; "" if unknown.
std::string NumberCell(std::optional<double> number);
// With one decimal.
std::string HoursCell(double hours);
// With two decimals; "" if unknown.
std::string MoneyCell(std::optional<double> money);
TextRow Joined(TextRow before, const TextRow& middle, const TextRow& after = {});
// "ml / Deployment/web", for a page.
std::string NameOfRow(std::span<const std::string> names);
// The headers of these labels' columns.
TextRow InCapitals(TextRow names);

// Null if unknown, and with no ".0" if whole.
nlohmann::json NumberJson(std::optional<double> number);
// [{time, value}], each at the start of its step.
nlohmann::json SeriesJson(const Values& values, const std::vector<Millis>& edges,
                          const Period& period);

}  // namespace usage_adapter
