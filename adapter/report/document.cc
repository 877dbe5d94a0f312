#include "report/document.h"

#include <array>
#include <bit>
#include <cmath>

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

namespace usage_adapter {

namespace {

TextRow WithDashes(TextRow row) {
  std::ranges::replace(row, std::string(), std::string("-"));
  return row;
}

}  // namespace

ReportTable::ReportTable(Layout layout) : layout_(std::move(layout)) {
  widths_.Measure(Joined(layout_.names, layout_.figures));
}

void ReportTable::Add(const TextRow& row, double rank) {
  if (!rows_) rows_ = Spool::Open();
  if (!rows_->ok()) return;
  widths_.Measure(row);
  std::string bytes;
  for (const std::string& cell : row) {
    const size_t size = cell.size();
    bytes.append(BytesOf(std::span(&size, 1))).append(cell);
  }
  // The bits of numbers that are not negative sort as the numbers do.
  const std::string key = fmt::format("{:016x}", ~std::bit_cast<uint64_t>(std::abs(rank)));
  if (const absl::Status added = (*rows_)->Add(key, bytes); !added.ok()) rows_ = added;
}

absl::Status ReportTable::ForEachRow(const std::function<void(const TextRow&)>& visit) {
  if (!rows_) return absl::OkStatus();
  RETURN_IF_ERROR(rows_->status());
  return (*rows_)->ForEach([&](std::string_view /*key*/, std::string_view bytes) {
    TextRow row;
    while (!bytes.empty()) {
      const auto size = TakeValue<size_t>(bytes);
      row.emplace_back(bytes.substr(0, size));
      bytes.remove_prefix(size);
    }
    visit(row);
    return absl::OkStatus();
  });
}

absl::Status ReportTable::WriteText(std::ostream& out) {
  out << Wrap(layout_.title) << widths_.Line(Joined(layout_.names, layout_.figures));
  return ForEachRow([&](const TextRow& row) { out << widths_.Line(WithDashes(row)); });
}

absl::Status WriteText(Document& document, std::ostream& out) {
  out << Wrap(document.title + ", " + document.subtitle);
  for (ReportTable& table : document.tables) {
    if (!table.empty()) RETURN_IF_ERROR(table.WriteText(out << '\n'));
  }
  if (!document.notes.empty()) out << '\n';
  for (const std::string& note : document.notes) out << Wrap(note);
  if (!document.advice.empty()) out << '\n' << Wrap(document.advice);
  if (!document.code.empty()) out << '\n' << document.code;
  return absl::OkStatus();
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

std::string HoursCell(double hours) { return fmt::format("{:.1f}", hours); }

std::string MoneyCell(std::optional<double> money) {
  return money ? fmt::format("{:.2f}", *money) : "";
}

TextRow Joined(TextRow before, const TextRow& middle, const TextRow& after) {
  before.insert(before.end(), middle.begin(), middle.end());
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

TextRow InCapitals(TextRow names) {
  for (std::string& name : names) absl::AsciiStrToUpper(&name);
  return names;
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

}  // namespace usage_adapter
