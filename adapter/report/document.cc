#include "report/document.h"

#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/csv.h"

namespace usage_adapter {

std::string RenderText(const Document& document) {
  std::string text = Wrap(document.title + ", " + document.subtitle);
  for (ReportTable table : document.tables) {
    for (TextRow& row : table.rows) std::ranges::replace(row, std::string(), std::string("-"));
    text +=
        "\n" + (table.title.empty() ? "" : Wrap(table.title)) + AlignColumns(std::move(table.rows));
  }
  if (!document.notes.empty()) text += "\n";
  for (const std::string& note : document.notes) text += Wrap(note);
  return text;
}

std::string RenderCsv(const std::vector<TextRow>& rows) {
  std::string text;
  for (const TextRow& row : rows) text += CsvLine(row);
  return text;
}

std::string Sparkline(const Values& values, double top) {
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  top = std::max({top, LargestOf(values), 1e-300});
  std::string line;
  for (const std::optional<double>& value : values) {
    line +=
        value ? kBars.at(static_cast<size_t>(std::lround(std::max(*value, 0.0) / top * 7))) : "·";
  }
  return line;
}

std::string CoverageCell(double percent, bool has_data) {
  return percent == 0 && has_data ? "<1%" : NumberCell(percent) + "%";
}

double LargestOf(const Values& values) {
  double largest = 0;
  for (const std::optional<double>& value : values) largest = std::max(largest, value.value_or(0));
  return largest;
}

std::string NumberCell(std::optional<double> number) {
  if (!number) return "";
  std::string text = fmt::format("{:.3f}", *number);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

nlohmann::json NumberJson(std::optional<double> number) {
  if (!number) return nullptr;
  if (*number == std::floor(*number) && *number < 1e15) return std::llround(*number);
  return *number;
}

nlohmann::json SeriesJson(const Values& values, const std::vector<Millis>& edges,
                          const Period& period) {
  nlohmann::json series = nlohmann::json::array();
  for (size_t i = 0; i < values.size(); ++i) {
    series.push_back({{"time", period.Exact(edges[i])}, {"value", NumberJson(values[i])}});
  }
  return series;
}

nlohmann::json ReportJson(const Period& period, const std::vector<std::string>& notes) {
  nlohmann::json report = {
      {"timezone", period.ZoneName()}, {"notes", notes}, {"rows", nlohmann::json::array()}};
  if (!period.is_instant) report["from"] = period.Exact(period.from);
  report[period.is_instant ? "at" : "to"] = period.Exact(period.to);
  return report;
}

}  // namespace usage_adapter
