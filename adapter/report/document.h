#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "base/text.h"
#include "report/period.h"

// What a report shows people, before it is set for a terminal or a browser.

namespace usage_adapter {

enum class ReportFormat { kTable, kCsv, kJson, kHtml };

// One for each part of a period. Absent is unknown.
using Values = std::vector<std::optional<double>>;

struct ReportTable {
  std::string title{};
  // The first is the header. An empty cell is unknown.
  std::vector<TextRow> rows{};
};

struct Chart {
  std::string title{};
  std::string caption{};
  // One more than there are values.
  std::vector<Millis> edges{};
  Values values{};
  std::string values_name{};
  // Drawn paler, behind them; may be empty.
  Values behind{};
  std::string behind_name{};
  bool is_percentage = false;
  // A line across the chart.
  std::optional<double> guarantee{};
  // 7 x 24, from Monday at midnight; may be empty.
  Values heat_map{};
};

struct Document {
  std::string title{};
  std::string subtitle{};
  std::vector<ReportTable> tables{};
  // For the page alone.
  std::vector<Chart> charts{};
  std::vector<std::string> notes{};
};

std::string RenderText(const Document& document);
std::string RenderCsv(const std::vector<TextRow>& rows);

// A character for each value, at full height for `top` or the largest. A gap is a dot.
std::string Sparkline(const Values& values, double top = 0);

// "97%", or "<1%" for a little, which must not look like none.
std::string CoverageCell(double percent, bool has_data);
double LargestOf(const Values& values);
// In plain digits, with at most three decimals; "" if unknown.
std::string NumberCell(std::optional<double> number);

// One HTML file, which has no script and fetches nothing.
std::string RenderPage(const Document& document, const Period& period);

// Null if unknown, and with no ".0" if whole.
nlohmann::json NumberJson(std::optional<double> number);
// [{time, value}], each at the start of its step.
nlohmann::json SeriesJson(const Values& values, const std::vector<Millis>& edges,
                          const Period& period);
// What every report has beside its rows.
nlohmann::json ReportJson(const Period& period, const std::vector<std::string>& notes);

}  // namespace usage_adapter
